"""Following a session by server-sent events."""

import json
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import pytest

from tests.support.redis_server import RedisServer
from tests.support.running import eventually, gateway, working
from turnstream import Client
from turnstream.contract.log import Stream
from turnstream.emotion.worker import EmotionService

EVENTS = "/v1/sessions/s/events"


class Listener:
    def __init__(self, response):
        self._lines = response.aiter_lines()
        self.position = None
        self.records, self.events = [], []

    async def until(self, kind=None):
        """The data of the next event of that kind; with no kind, wait for the stream to end."""
        event = None
        async for line in self._lines:
            field, _, value = line.partition(": ")
            if field == "event":
                self.events.append(event := value)
            elif field == "id":
                self.position = value
            elif field == "data":
                if event == "record":
                    self.records.append(json.loads(value)["event_id"])
                if event == kind:
                    return json.loads(value)
        assert kind is None, "the stream ended"
        return None

    async def through(self, event_id):
        while event_id not in self.records:
            await self.until("record")
        return self.records


@asynccontextmanager
async def listening(http, position=None, **query):
    headers = {"Last-Event-ID": position} if position else {}
    async with http.stream("GET", EVENTS, headers=headers, params=query) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield Listener(response)


async def say(client, *event_ids):
    for event_id in event_ids:
        await client.score_turn("s", "I am so sad.", event_id=event_id)


@pytest.fixture
async def http(settings):
    async with gateway(settings) as http:
        yield http


@pytest.fixture
async def worker(settings):
    async with working(EmotionService, settings):
        yield


async def test_a_session_is_followed_from_before_its_first_record_and_resumed(http, client, worker):
    async with listening(http, last=0) as early:
        assert await early.until("widget") == {"visible": True}
        assert await early.until("session") is None
        start = early.position
        await say(client, "a")
        assert (await early.until("session"))["emotion"]["dominant"] == "sad"
    await say(client, "b", "c")

    async with (
        listening(http, early.position, last=0, after="0") as resumed,
        listening(http, start, last=0) as from_the_start,
        listening(http, last=1) as late,
        listening(http, last=0) as only_new,
    ):
        await late.until("session")
        assert (await only_new.until("session"))["emotion"]["turns"] == 3
        await say(client, "d")
        assert await resumed.through("d") == list("bcd")
        assert await from_the_start.through("d") == list("abcd")
        assert await late.through("d") == list("cd")
        assert await only_new.through("d") == list("d")


async def test_an_erase_resets_those_who_listen_and_those_who_resume(http, client, worker):
    await say(client, "old")
    async with listening(http) as live:
        await live.through("old")
        position = live.position
        await client.erase("s")
        await say(client, "new")
        await live.until("reset")
        assert await live.through("new") == ["old", "new"]
    async with listening(http, position) as resumed:
        await resumed.until("reset")
        assert await resumed.through("new") == ["new"]


@pytest.mark.parametrize("kept", [1, 0])
async def test_trimming_old_records_resets_nobody(http, client, worker, kept):
    await say(client, "a")
    async with listening(http) as live:
        await live.through("a")
        position = live.position
        await say(client, "b")
        await live.through("b")
        key = client.log.store.partition_for("s").records(Stream("session", "s"))
        await client.log.store.call("XTRIM", key, "MAXLEN", kept)
        await say(client, "c")
        assert await live.through("c") == list("abc")
    async with listening(http, position) as resumed:
        assert await resumed.through("c") == list("bc" if kept else "c")
    assert "reset" not in live.events + resumed.events


async def test_a_stream_outlasts_a_restart_of_redis(settings, tmp_path):
    with RedisServer(tmp_path, durable=True) as redis:
        settings = replace(settings, redis_url=redis.url)
        async with (
            Client(settings=settings) as client,
            working(EmotionService, settings),
            gateway(settings) as http,
            listening(http) as live,
        ):
            await say(client, "a")
            await live.through("a")
            redis.kill()
            assert (await live.until("outage"))["code"] == "unavailable"
            redis.start()
            await eventually(lambda: client.publish_turn("s", "Done.", event_id="b"))
            assert await live.through("b") == ["a", "b"]


async def test_a_shutdown_ends_streams_and_need_not_cut_them_off(settings, caplog):
    async with gateway(settings) as other, AsyncExitStack() as streams:
        async with gateway(settings) as stopping:
            other.base_url = stopping.base_url
            live = await streams.enter_async_context(listening(other))
            await live.until("session")
        # A stream that was cut off would raise, for want of its last chunk.
        await live.until()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_a_stream_ends_when_its_token_expires(http, client):
    async def opened_and_ended():
        token = (await client.session_token("s", seconds=1)).token
        response = await http.get(EVENTS, params={"token": token})
        return response.text.endswith("event: expired\ndata: null\n\n")

    await eventually(opened_and_ended)


async def test_followers_are_limited_and_one_who_leaves_frees_everything(settings, redis_server):
    async def admitted():
        async with http.stream("GET", EVENTS) as response:
            return response.is_success

    def reading():
        return sum(each["cmd"] == "xread" for each in redis_server.redis.client_list())

    async with gateway(replace(settings, max_followers=1)) as http:
        async with listening(http) as first:
            await first.until("session")
            await eventually(reading)
            assert (await http.get(EVENTS)).json()["error"]["code"] == "too_many_followers"
        await eventually(lambda: not reading())
        await eventually(admitted)


@pytest.mark.parametrize("query", [{"after": "yesterday"}, {"last": -1}, {"last": 1000}])
async def test_a_bad_position_is_refused_by_name(http, query):
    response = await http.get(EVENTS, params=query)
    assert response.status_code == 400
    assert f"`{next(iter(query))}`" in response.json()["error"]["message"]
