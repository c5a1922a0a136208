"""What a release stored opens, whole, in this one. An export in tests/data is never rewritten."""

import io
from pathlib import Path

import pytest

from tests.support.router import keys, router, settled
from tests.support.running import eventually, working
from turnstream.emotion.worker import EmotionService
from turnstream.intent.worker import IntentService

FORMAT_1 = Path(__file__).parents[1] / "data" / "export-format-1.jsonl"
SESSION = "会话/1"


@pytest.fixture(autouse=True)
async def imported(client):
    assert (await client.import_from(FORMAT_1)).records == 19


async def test_its_sessions_fold_as_they_did(client):
    for session_id in (SESSION, "child"):
        view = await client.session(session_id)
        assert (view.emotion.dominant, view.emotion.scores.sad) == ("sad", 0.25)
        assert view.user_emotion.trend[0].scores.angry == 0.9712
        assert (view.skills.totals.loads_from_search, view.skills.items["deploy"].uses) == (1, 1)
        assert view.intent.counts == {"refund": 1}
    assert (await client.catalog_items()).totals.loads == 1
    assert (await client.rebuild(verify=True)).differences == []


async def test_nothing_of_it_is_missing_from_a_new_export(client):
    again = io.BytesIO()
    await client.export_to(again)
    assert sorted(again.getvalue().splitlines()) == sorted(FORMAT_1.read_bytes().splitlines())


async def test_its_waiting_turn_is_scored_and_its_event_ids_are_remembered(client, settings):
    async with working(EmotionService, settings):
        assert (await client.score_turn(SESSION, "again", event_id="first")).scores.sad == 0.944
    trend = (await client.session(SESSION)).emotion.trend
    assert [point.dominant for point in trend] == ["sad", "pleasant"]


async def test_its_catalogue_and_its_agent_serve(client, settings):
    async with router(settings) as service:
        await settled(client, service)
        assert keys(await client.search("open a ticket"))[0] == "mcp__tracker__open_ticket"
        assert (await client.load("deploy", ref="ship.sh")).text.endswith("make ship\n")
        assert [(item.key, item.warm) for item in (await client.listing("ops")).items] == [
            ("deploy", True)
        ]


async def test_its_intents_serve(client, settings):
    async def routed():
        return (await client.intent("请退款")).llm_skipped == "mode_off"

    async with working(IntentService, settings):
        await eventually(routed)
        assert (await client.intent("请退款")).intent == "refund"
