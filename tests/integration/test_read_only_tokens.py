"""What a read-only token cannot see or take."""

import asyncio
import json
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from tests.integration.test_session_events import EVENTS, listening
from tests.support.running import eventually, gateway
from turnstream.contract.log import Stream

RECORD = {
    "type": "noted",
    "event_id": "a",
    "text_hash": 7,
    "query_hash": "ab",
    "vector": "AAAA",
    "steps": [{"vectors": ["AAAA"], "key": "vector"}],
    "length": 6,
}
SHOWN = {"type": "noted", "event_id": "a", "steps": [{"key": "vector"}], "length": 6}
ADMINS = {name: value for name, value in RECORD.items() if name != "vector"}


@pytest.fixture
async def token(client):
    return (await client.session_token("s")).token


async def test_hashes_and_vectors_are_hidden_in_pages_and_streams(settings, client, token):
    key = client.log.store.partition_for("s").records(Stream("session", "s"))
    await client.log.store.call("XADD", key, "1-1", "service", "notes", "data", json.dumps(RECORD))
    async with gateway(settings) as http:
        for query, expected in (({"token": token}, SHOWN), ({}, ADMINS)):
            page = await http.get("/v1/sessions/s/records", params=query)
            assert page.json()["records"] == [{"id": "1-1", **expected}]
            async with listening(http, **query) as live:
                assert await live.until("record") == {"id": "1-1", **expected}


@pytest.mark.parametrize("path", ["feed", "report", "sessions", "feedback", "catalog/item"])
async def test_it_reaches_nothing_that_spans_sessions(settings, token, path):
    async with gateway(settings) as http:
        assert (await http.get(f"/v1/{path}", params={"token": token})).status_code == 403


@pytest.mark.parametrize(("limits", "share"), [((4, 16), 2), ((256, 3), 3)])
async def test_one_session_cannot_take_every_stream(settings, client, token, limits, share):
    settings = replace(settings, max_followers=limits[0], max_followers_per_session=limits[1])
    async with gateway(settings) as http:

        async def opened(path, token):
            stream = http.stream("GET", path, params={"token": token})
            return (await streams.enter_async_context(stream)).status_code

        async with AsyncExitStack() as streams:
            at_once = await asyncio.gather(*(opened(EVENTS, token) for _ in range(8)))
            assert sorted(at_once) == [200] * share + [503] * (8 - share)
            assert await opened(EVENTS, (await client.session_token("s", seconds=60)).token) == 503
            other = (await client.session_token("other")).token
            assert await opened("/v1/sessions/other/events", other) == 200
            assert await opened(EVENTS, "") == 200

        async def admitted():
            return await opened(EVENTS, token) == 200

        async with AsyncExitStack() as streams:
            await eventually(admitted)
