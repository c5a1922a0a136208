"""The session list, the report and the feed: what the commit keeps across sessions."""

import asyncio
import json
import random
import time
from dataclasses import replace

import pytest

from tests.support.given_scores import GivenScores
from tests.support.notes import drained
from tests.support.running import command, eventually, gateway, working
from turnstream import Client
from turnstream.contract.errors import Gone, InvalidInput
from turnstream.insight import directory
from turnstream.intent.worker import IntentService

DAY_MS, THEN = 86_400_000, 10**12
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture
async def say(settings, client):
    async def say(session_id, text="plain", **more):
        return await client.score_turn(session_id, text, role="user", **more)

    async with working(GivenScores, settings):
        yield say


async def every_page(client, **filters):
    found, after = [], None
    while True:
        page = await client.find_sessions(after=after, **filters)
        found += [each.session_id for each in page.sessions]
        if not (after := page.next):
            return found


async def test_records_keep_what_the_event_said_of_itself(say, client):
    told = {"turn": "t1", "user_id": "u", "agent_id": "a", "traceparent": TRACE, "occurred": THEN}
    await say("s", tags=("beta",), **told)
    await say("s")
    first, second = (await client.records("s")).records
    assert first | told == first and first["tags"] == ["beta"]
    assert abs(second["occurred"] - second["time"]) < 60_000 and "user_id" not in second
    assert second["signal"] is None and "apology" not in second


async def test_every_filter_pages_through_exactly_its_sessions(say, client, monkeypatch):
    monkeypatch.setattr(directory, "MOST_EXAMINED", 16)
    chance, sessions = random.Random(1), []
    for number in range(90):
        # Few distinct times, so that pages end among sessions of one millisecond.
        fields = {"user_id": chance.choice(["u", "u:1", "用户"]), "agent_id": chance.choice("ab")}
        fields |= {"tags": tuple(chance.sample("xyz", 2)), "occurred": THEN + chance.randrange(6)}
        sessions.append({"id": f"Chat/{number}", "bad": chance.random() < 0.3, **fields})
        await say(f"Chat/{number}", "wants_human" if sessions[-1]["bad"] else "plain", **fields)
    sessions.sort(key=lambda each: (each["occurred"], each["id"]), reverse=True)
    for filters, passes in [
        ({}, lambda each: True),
        ({"troubled": True}, lambda each: each["bad"]),
        ({"user_id": "u"}, lambda each: each["user_id"] == "u"),
        ({"containing": "chat/7"}, lambda each: "/7" in each["id"]),
        ({"since": THEN + 2, "until": THEN + 4}, lambda each: each["occurred"] - THEN in (2, 3)),
        (
            {"tag": "x", "since": THEN + 4},
            lambda each: "x" in each["tags"] and each["occurred"] > THEN + 3,
        ),
        (
            {"troubled": True, "agent_id": "a", "user_id": "用户"},
            lambda each: each["bad"] and (each["agent_id"], each["user_id"]) == ("a", "用户"),
        ),
    ]:
        expected = [each["id"] for each in sessions if passes(each)]
        assert expected and await every_page(client, limit=7, **filters) == expected


async def test_a_session_counts_once_in_the_report_however_its_services_interleave(
    say, settings, client
):
    now = int(time.time() * 1000)
    await say("old", "giving_up", occurred=now - 30 * DAY_MS)
    await say("good", agent_id="b")
    await say("bad", occurred=now - 2 * DAY_MS, agent_id="a")
    async with working(IntentService, settings):
        for text in ("complaint", "complaint", "thanks"):
            asked = client.intent("send an email", session_id="bad", timeout=60)
            await asyncio.gather(say("bad", text, agent_id="a"), asked)

    report = await client.report()
    assert [sum(getattr(day, n) for day in report.days) for n in ("sessions", "troubled")] == [2, 1]
    assert (len(report.days), sum(day.turns for day in report.days)) == (7, 5)
    rows = [(row.intent, row.sessions, row.troubled) for row in report.intents]
    assert rows == [(None, 2, 1), ("mail", 1, 1)]
    assert [(row.agent_id, row.troubled) for row in report.agents] == [("a", 1), ("b", 0)]
    assert [row.intent for row in (await client.report(agent_id="b")).intents] == [None]
    assert sum(day.troubled for day in (await client.report(40)).days) == 2
    (row,) = (await client.find_sessions(intent="mail", troubled=True)).sessions
    assert (row.session_id, row.resolved, row.user_emotion) == ("bad", False, "neutral")
    assert (await client.rebuild(verify=True)).differences == []

    await client.erase("bad")
    assert [row.intent for row in (await client.report()).intents] == [None]
    assert await every_page(client, troubled=True) == ["old"]


async def test_the_feed_has_each_record_once_and_in_its_sessions_order(say, client):
    empty = await client.feed()
    assert empty.records == [] and empty.next
    for number in range(120):
        await client.publish_turn(f"s{number % 5}", "plain", turn=number, event_id=str(number))
        await client.publish_turn(f"s{number % 5}", "plain", event_id=str(number))
    read, after = [], empty.next
    while len(read) < 120:
        page = await client.feed(after, limit=17, wait=30)
        assert 0 < len(page.records) <= 17
        read, after = read + page.records, page.next
    await eventually(lambda: drained(client))
    assert (await client.feed(after)).records == []
    for number in range(5):
        own = [record for record in read if record["session_id"] == f"s{number}"]
        kept = (await client.records(f"s{number}")).records
        assert own == [{"session_id": f"s{number}", **record} for record in kept]

    await client.erase("s0")
    assert len((await client.feed(limit=1000)).records) == 96
    assert len((await client.feed(empty.next, limit=1000)).records) == 96


async def test_the_feed_marks_the_record_that_made_a_session_troubled(say, client):
    for turn in range(4):
        await client.publish_turn("s", "complaint", role="user", turn=turn)
    await eventually(lambda: drained(client))
    marked = [record for record in (await client.feed()).records if "trouble" in record]
    assert [(each["turn"], each["trouble"]["reasons"]) for each in marked] == [(1, ["complaint"])]


async def test_a_cursor_that_has_fallen_off_the_feed_says_so(say, settings, client):
    behind = (await client.feed()).next
    await say("s")
    current = (await client.feed()).next
    await asyncio.sleep(0.01)
    async with Client(settings=replace(settings, feed_hours=1e-9)) as forgetful:
        await forgetful.log.feed.trim()
    with pytest.raises(Gone, match="fallen off"):
        await client.feed(behind)
    await say("s")
    for after in (current, None):
        assert len((await client.feed(after)).records) == 1
    with pytest.raises(InvalidInput, match="`after`"):
        await client.feed("1-0")


async def test_routes_and_commands_show_trouble(say, settings):
    await say("fine")
    await say("bad", "wants_human", turn=7, user_id="u")
    async with gateway(settings) as http:
        trouble = (await http.get("/v1/sessions/bad")).json()["trouble"]
        listed = (await http.get("/v1/sessions?troubled=true&user_id=u")).json()
        report = (await http.get("/v1/report?days=2")).json()
        newest = (await http.get("/v1/sessions/bad/records?order=desc&limit=1")).json()
        wrong = (await http.get("/v1/sessions/bad/records?order=up")).json()
    assert (trouble["score"], trouble["reasons"], trouble["turn"]) == (0.8, ["wants_human"], 7)
    assert ([row["trouble"] for row in listed["sessions"]], listed["next"]) == ([0.8], None)
    assert sum(day["troubled"] for day in report["days"]) == 1
    assert newest["records"][0]["signal"] == "wants_human"
    assert wrong["error"]["message"] == "`order` must be `asc` or `desc`"

    def run(*arguments):
        return asyncio.to_thread(lambda: command(settings, *arguments).stdout)

    printed = json.loads(await run("session", "list", "--troubled", "--since", "1d", "--json"))
    assert [row["session_id"] for row in printed["sessions"]] == ["bad"]
    assert "troubled: 1 (50%)" in await run("report")
