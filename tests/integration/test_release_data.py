"""A Redis folder that release 923c72a wrote opens whole. tests/support/release_data.py made it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from tests.support.redis_server import RedisServer
from tests.support.release_data import SESSION, TAUGHT_QUERY, TAUGHT_SKILL, TEACHER
from tests.support.router import keys, router, settled
from tests.support.running import eventually, working
from turnstream.emotion.worker import EmotionService
from turnstream.insight.counting import report_table
from turnstream.intent.worker import IntentService
from turnstream.log.commit import DAY_MS

RELEASE = Path(__file__).parents[1] / "data" / "release-923c72a"
# Vectors leave Redis only in an export.
ANSWERS = json.loads(
    (RELEASE / "answers.json").read_bytes(),
    object_hook=lambda fields: {name: fields[name] for name in fields if name != "vector"},
)


@pytest.fixture
def server(tmp_path):
    shutil.copytree(RELEASE / "appendonlydir", tmp_path / "appendonlydir")
    with RedisServer(tmp_path, "--appendonly", "yes") as server:
        yield server


@pytest.fixture
def settings(settings, server):
    return replace(settings, redis_url=server.url, namespace="ts", partitions=None)


def still_says(now, then):
    """Everything that the release answered is answered still; there may be more."""
    now = json.loads(msgspec.json.encode(now))

    def as_then(now, then):
        if isinstance(then, dict) and isinstance(now, dict):
            return {name: as_then(now[name], then[name]) for name in then if name in now}
        if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
            return list(map(as_then, now, then))
        return now

    assert as_then(now, then) == then


async def test_its_sessions_records_counts_and_dead_letter_read_as_they_did(client):
    still_says(await client.dead_letters(), ANSWERS["dead_letters"])
    for _ in ("as found", "after the first tidy"):
        still_says(await client.sessions(), ANSWERS["sessions"])
        for session_id, view in ANSWERS["views"].items():
            still_says(await client.session(session_id), view)
        for session_id, page in ANSWERS["records"].items():
            still_says(await client.records(session_id), page)
        still_says((await client.catalog_items()).totals, ANSWERS["totals"])
        await client.tidy()
    assert (await client.rebuild(verify=True)).differences == []


async def test_its_sessions_get_into_the_lists_and_the_report_by_themselves(client):
    await client.tidy()
    found = (await client.find_sessions(skill="slow-query", intent="refund")).sessions
    assert {each.session_id: each.emotion for each in found} == {"child": "sad", SESSION: "sad"}
    # The day on which it was written, which the report's own window will leave behind.
    written = await client.log.counters.read(report_table(found[0].last_time // DAY_MS))
    assert (written[b"sessions"], written[b"turns"], written[b"skill:slow-query"]) == (3, 2, 1)


async def test_its_catalogue_agent_and_learned_queries_serve_until_erased(client, settings):
    async def first():
        return keys(await client.search(TAUGHT_QUERY, trial=True))[:1]

    async def forgotten():
        return await first() != [TAUGHT_SKILL]

    async with router(settings) as service:
        await settled(client, service)
        assert await first() == [TAUGHT_SKILL]
        assert keys(await client.search("my postgres query is slow"))[0] == "slow-query"
        assert "slow-query" in [item.key for item in (await client.listing("ops")).items]
        assert (await client.erase(TEACHER)).records == 6
        await eventually(forgotten)
    assert (await client.catalog_items()).totals.loads == ANSWERS["totals"]["loads"] - 3
    await client.tidy()
    assert (await client.rebuild(verify=True)).differences == []


async def test_its_intents_serve_and_its_waiting_turn_is_scored_once(client, settings):
    async def routed():
        return (await client.intent("请退款")).llm_skipped == "mode_off"

    async with working(IntentService, settings):
        await eventually(routed)
        assert (await client.intent("请退款", session_id="long")).intent == "refund"
    async with working(EmotionService, settings):
        await client.score_turn(SESSION, "sent again", event_id="first")
    trend = (await client.session(SESSION)).emotion.trend
    assert [point.dominant for point in trend] == ["sad", "pleasant"]
    assert (await client.session("long")).intent.counts == {"refund": 71}
    await client.tidy()
    assert (await client.rebuild(verify=True)).differences == []


async def test_erasing_one_of_its_sessions_leaves_no_trace_and_spares_the_fork(client, server):
    erased = await client.erase(SESSION)
    assert (erased.records, erased.waiting_events, erased.dead_letters) == (6, 1, 1)
    assert [key for key in server.redis.scan_iter() if SESSION.encode() in key] == []
    still_says(await client.session("child"), ANSWERS["views"]["child"])
    await client.tidy()
    assert (await client.rebuild(verify=True)).differences == []
