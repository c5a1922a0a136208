"""The report's periods and zone, and the lists behind its rows."""

import asyncio
import random
from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from tests.support.given_scores import GivenScores
from tests.support.maintenance import sound
from tests.support.notes import drained
from tests.support.running import command, eventually, gateway, working
from turnstream import Client
from turnstream.contract.calls import Call
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.ratings import Rate
from turnstream.insight import directory, summariser, summary

MARCH = {"since": "2025-03-01", "until": "2025-03-08"}


def at(text):
    return int(datetime.fromisoformat(f"2025-{text}+00:00").timestamp() * 1000)


@pytest.fixture
def settings(settings):
    return replace(settings, timezone="Asia/Shanghai")


async def say(client, session_id, text, when, **fields):
    fields = {"role": "user", "occurred": at(when), **fields}
    await client.publish(TurnStopped(session_id=session_id, text=text, **fields))


async def scored(client):
    async with working(GivenScores, client.settings):
        await eventually(lambda: drained(client))


def by_day(report):
    return {d.day: (d.sessions, d.requests, d.pushback) for d in report.days if d.turns}


async def test_days_are_the_zones_and_a_later_message_leaves_the_past_as_it_was(client):
    await say(client, "before", "plain", "02-28T15:59")
    await say(client, "s", "plain", "02-28T16:00")
    await say(client, "s", "complaint", "03-01T16:00")
    await scored(client)
    report = await client.report(**MARCH)
    assert by_day(report) == {"2025-03-01": (1, 1, 1), "2025-03-02": (0, 1, 0)}
    assert (report.timezone, report.previous.since) == ("Asia/Shanghai", "2025-02-22")
    assert (report.previous.sessions, report.totals.rate) == (1, 0.5)
    assert (await client.report()).earlier == "2025-03-02"

    await client.publish_turn("s", "plain", role="user")
    await scored(client)
    assert await client.report(**MARCH) == report
    today = await client.report(1)
    assert (today.totals.sessions, today.totals.requests, today.earlier) == (0, 1, None)
    assert await sound(client)


async def test_a_namespace_keeps_its_zone_until_it_is_rebuilt_in_another(client, settings):
    await say(client, "s", "plain", "03-01T20:00")
    await scored(client)
    async with Client(settings=replace(settings, timezone="America/New_York")) as moved:
        await say(moved, "t", "plain", "03-01T20:00")
        await scored(moved)
        assert by_day(await moved.report(**MARCH)) == {"2025-03-02": (2, 2, 0)}
        assert "timezone" in (await moved.rebuild(verify=True)).skipped[0]
        await moved.rebuild()
    report = await client.report(**MARCH)
    assert (report.timezone, by_day(report)) == ("America/New_York", {"2025-03-01": (2, 2, 0)})
    for session_id in "st":
        await client.erase(session_id)
    assert await client.log.counters.tables() == []


async def test_each_row_opens_exactly_the_sessions_that_it_counted(client, monkeypatch):
    monkeypatch.setattr(directory, "MOST_EXAMINED", 8)
    chance, sessions = random.Random(2), {}
    for number in range(40):
        days = sorted(chance.sample(range(-6, 14), 2))
        first, second = (f"{date(2025, 3, 1) + timedelta(day):%m-%d}T01:00" for day in days)
        tag, text = chance.choice("xy"), chance.choice(["plain", "giving_up"])
        await say(client, f"s{number}", "plain", first, tags=(tag,))
        await say(client, f"s{number}", "", first, role="assistant", calls=(Call(tag, "error"),))
        await say(client, f"s{number}", text, second)
        if days[0] in range(7):
            sessions[f"s{number}"] = tag, text == "giving_up"
    await scored(client)

    async def opened(**filters):
        found, after = [], None
        while True:
            page = await client.find_sessions(period=report.period, after=after, limit=3, **filters)
            found += page.sessions
            if not (after := page.next):
                return [row.session_id for row in found]

    report = await client.report(**MARCH)
    for row, tool in zip(report.tags, report.tools, strict=True):
        own = {name for name, (tag, _) in sessions.items() if tag == row.tag}
        bad = {name for name in own if sessions[name][1]}
        assert (row.sessions, row.pushback, tool.errors) == (len(own), len(bad), len(own))
        assert (
            sorted(await opened(tag=row.tag)) == sorted(await opened(tool=row.tag)) == sorted(own)
        )
        assert set(await opened(tag=row.tag, pushback=True)) == bad != set()
        assert set((await opened(tag=row.tag, order="trouble"))[: len(bad)]) == bad
    (reason,) = (row for row in report.reasons if row.reason == "giving_up")
    assert len(await opened(reason="giving_up")) == reason.troubled == report.totals.troubled
    assert set(await opened(no_intent=True)) >= sessions.keys()


async def test_ratings_move_a_session_into_the_troubled_and_out_again(client):
    async def after(rating, by):
        await client.publish(Rate(session_id="s", rating=rating, by=by))
        await scored(client)
        totals, listed = (await client.report(**MARCH)).totals, await client.find_sessions(**bad)
        return totals.troubled, totals.pushback, len(listed.sessions)

    bad = {"troubled": True, "reason": "bad_rating"}
    await say(client, "s", "plain", "03-02T01:00")
    assert await after("bad", "user") == (1, 1, 1)
    assert await after("good", "reviewer") == (0, 1, 0)
    assert await after("good", "user") == (0, 0, 0)
    assert await sound(client)


async def test_a_long_session_is_counted_whole_and_erased_whole(client, monkeypatch):
    monkeypatch.setattr(summary, "MOST_NOTES", 40)
    for turn in range(150):
        await say(client, "s", ("plain", "plain", "complaint")[turn % 3], "03-02T01:00", turn=turn)
    await scored(client)
    assert by_day(await client.report(**MARCH)) == {"2025-03-02": (1, 150, 50)}
    assert [(row.requests, row.pushback) for row in await client.sessions()] == [(150, 50)]
    assert await sound(client)
    await client.erase("s")
    assert await client.log.counters.tables() == []


async def test_history_moves_no_counter_that_an_alert_reads(client):
    def counted():
        return [each.collect()[0].samples[0].value for each in summariser.COUNTERS.values()]

    for past, moves in ((True, [0, 0, 0, 0]), (False, [1, 1, 2, 1])):
        before = counted()
        for text in ("plain", "giving_up"):
            await say(client, str(past), text, "03-02T01:00", past=past)
        await scored(client)
        assert [now - then for now, then in zip(counted(), before, strict=True)] == moves


async def test_a_session_leads_to_its_conversation_and_is_found_by_the_start_of_its_id(settings):
    linked = replace(settings, session_url="https://desk.example.com/chats/{session_id}?a=1")
    async with Client(settings=linked) as client:
        for session_id in ("ab", "ab/c d;#会话", "abd"):
            await say(client, session_id, "", "03-02T01:00", host="codex", tags=("project:shop",))
        await scored(client)
        view = await client.session(await client.session_starting("ab/"))
        assert view.url == "https://desk.example.com/chats/ab%2Fc%20d%3B%23%E4%BC%9A%E8%AF%9D?a=1"
        assert (view.project, view.resume) == ("shop", "codex resume 'ab/c d;#会话'")
        assert view.url in [row.url for row in await client.sessions()]
        assert await client.session_starting("ab") == "ab"
        with pytest.raises(InvalidInput, match="several"):
            await client.session_starting("a")
        with pytest.raises(NotFound):
            await client.session_starting("b")


async def test_a_query_that_cannot_be_answered_as_asked_is_refused(client, settings, tmp_path):
    await say(client, "s", "plain", "03-02T01:00")
    await scored(client)
    async with gateway(settings) as http:
        for query, cause in {
            "report?tag=v1": "tag",
            "report?since=last+week": "`since` must be a date",
            "report?since=2025-03-08&until=2025-03-08": "not included",
            "report?since=1970-01-01": "days apart",
            "report?days=367": "`days`",
            "report?days=3&since=2025-03-01&until=2025-03-08": "two of",
            "sessions?period=2025-03-01": "two dates",
            "sessions?order=worst": "`order`",
        }.items():
            reply = await http.get(f"/v1/{query}")
            assert reply.is_client_error and cause in reply.json()["error"]["message"]
        assert (await http.get("/v1/report", params=MARCH)).json()["totals"]["requests"] == 1
    printed = await asyncio.to_thread(command, settings, "report")
    assert "(Asia/Shanghai)" in printed.stdout and "--until 2025-03-03" in printed.stdout
    page = ("--since", "2025-03-01", "--days", 7, "--out", tmp_path / "page.html")
    printed = await asyncio.to_thread(command, settings, "report", *page)
    assert "1 request;" in printed.stdout and "Asia/Shanghai" in page[-1].read_text()
    with pytest.raises(InvalidInput, match="IANA"):
        replace(settings, timezone="Shanghai")
