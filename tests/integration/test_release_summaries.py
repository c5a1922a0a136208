"""What release 6b29e71 stored or exported opens whole. `release_summaries.py` made it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.given_scores import GivenScores
from tests.support.maintenance import sound
from tests.support.redis_server import RedisServer
from tests.support.running import working
from turnstream import Client

RELEASE = Path(__file__).parents[1] / "data" / "release-6b29e71"
ANSWERS = json.loads((RELEASE / "answers.json").read_bytes())
PERIOD = {"since": "2026-11-01", "until": "2027-01-01"}
# Sessions, troubled and turns. Retention had removed the first session, and half of the second.
DAYS = {
    "2026-11-11": (1, 1, 1),
    "2026-11-21": (1, 1, 2),
    "2026-12-25": (1, 0, 1),
    "2026-12-27": (1, 1, 3),
    "2026-12-29": (0, 0, 2),
}


@pytest.fixture
def settings(settings, tmp_path):
    shutil.copy(RELEASE / "dump.rdb", tmp_path)
    with RedisServer(tmp_path) as server:
        yield replace(settings, redis_url=server.url, namespace="ts", partitions=None)


async def days(client):
    report = await client.report(**PERIOD)
    return {day.day: (day.sessions, day.troubled, day.turns) for day in report.days if day.turns}


async def is_whole(client):
    assert await days(client) == DAYS
    turns = {day["day"]: day["turns"] for day in ANSWERS["report"]["days"] if day["turns"]}
    assert turns == {day: figures[2] for day, figures in DAYS.items()}
    report = await client.report(**PERIOD)
    assert (report.timezone, report.totals.sessions, report.totals.pushback) == ("UTC", 4, 1)
    assert (report.intents[0].intent, report.intents[0].sessions) == ("mail", 2)
    same = ("session_id", "records", "last_time", "trouble", "agent_id")
    listed = await client.sessions()
    assert [[getattr(row, name) for name in same] for row in listed] == [
        [row[name] for name in same] for row in ANSWERS["sessions"]
    ]
    assert not any(row.resolved for row in listed)
    assert await sound(client)


async def test_its_data_is_counted_anew_in_utc_whatever_the_setting(settings):
    async with Client(settings=replace(settings, timezone="Asia/Shanghai")) as client:
        assert (await client.session("trimmed")).trouble.reasons == ("wants_human",)
        await client.tidy()
        await is_whole(client)
        await client.rebuild()
        moved = await days(client)
    assert moved["2026-12-28"] == DAYS["2026-12-27"] and len(moved) == len(DAYS)


async def test_its_export_is_counted_the_same(settings):
    async with Client(settings=replace(settings, namespace="new", timezone="UTC")) as client:
        await client.import_from(RELEASE / "export.jsonl")
        await is_whole(client)


async def test_its_sessions_can_go_on_and_be_erased_before_they_are_counted_anew(client):
    async with working(GivenScores, client.settings):
        await client.score_turn("resumed", "giving_up", role="user", occurred=1798563700000)
    await client.erase("trimmed")
    await client.tidy()
    changed = {"2026-12-25": (1, 1, 1), "2026-12-29": (0, 0, 2)}
    assert await days(client) == {day: DAYS[day] for day in ("2026-11-11", "2026-12-27")} | changed
    assert await sound(client)
