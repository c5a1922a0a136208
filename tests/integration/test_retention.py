"""Old records leave, and everything that was derived from them stays right."""

import asyncio
from dataclasses import replace

import pytest

from tests.conftest import EXAMPLES
from tests.support.maintenance import (
    NotesClient,
    commit,
    days_ago,
    restored,
    sound,
    state,
    total,
    traces,
)
from tests.support.notes import Note, NotesService, drained, note
from tests.support.router import keys, router, settled
from tests.support.running import eventually, working
from turnstream import Client
from turnstream.contract.errors import NotFound
from turnstream.contract.log import Stream
from turnstream.emotion.worker import EmotionService

OLD = [("active", number) for number in range(1, 251)]
OLD_SUM, A_MOMENT = sum(range(1, 251)), 1e-9


@pytest.fixture
async def client(settings):
    async with NotesClient(settings=replace(settings, retention_days=7)) as client:
        for session_id, number in [*OLD, ("finished", 1000)]:
            await note(client, session_id, number, occurred=days_ago(10), user_id="ann")
        await commit(client, ("active", 50_000))
        yield client


async def numbers(client, session_id):
    return [record["number"] for record in (await client.records(session_id)).records]


async def tidy_with(client, **changes):
    async with type(client)(settings=replace(client.settings, **changes)) as other:
        await other.tidy()


async def test_old_records_leave_only_when_asked_and_change_no_state_total_or_report(client):
    before = await state(client, "active"), await total(client), await client.report(30)
    await tidy_with(client, retention_days=None)
    assert len(await client.sessions()) == 2

    await asyncio.gather(client.tidy(), client.tidy())
    assert await numbers(client, "active") == [50_000]
    assert (await state(client, "active"), await total(client), await client.report(30)) == before
    assert [each.session_id for each in (await client.find_sessions(user_id="ann")).sessions] == [
        "active"
    ]
    with pytest.raises(NotFound):
        await client.records("finished")
    assert await sound(client)
    assert (await client.rebuild()).differences == []
    await commit(client, ("active", 1))
    assert (await client.records("active")).records[-1]["before"] == 251


async def test_erasing_a_trimmed_session_takes_out_what_its_old_records_counted(
    client, redis_server
):
    await client.tidy()
    await client.erase("active")
    assert await total(client) == 1000
    assert traces(redis_server, client.settings, "active") == []
    assert await sound(client)


async def test_an_erase_finds_in_the_feed_what_retention_has_removed(client, redis_server):
    await client.tidy()
    await commit(client, ("finished", 1))
    await client.erase("finished")
    assert traces(redis_server, client.settings, "finished") == []


async def test_a_trimmed_session_is_forked_and_exported_whole(client, tmp_path):
    await client.tidy()
    report = await client.report(30)
    await client.fork("active", "child")
    assert await client.report(30) == report
    assert await state(client, "child") == await state(client, "active")
    async with restored(client, tmp_path, partitions=3) as (empty, backup):
        for _ in range(2):
            assert (await empty.import_from(backup)).differing == []
        assert await state(empty, "child") == await state(client, "active")
        assert await empty.report(30) == await client.report(30)
        assert await total(empty) == OLD_SUM + 51_000
        assert await sound(empty)
        await empty.erase("active")
        assert await total(empty) == 1000


@pytest.mark.parametrize("retention_days", [7, A_MOMENT])
async def test_a_backup_from_before_retention_counts_nothing_twice(
    client, tmp_path, retention_days
):
    async with restored(client, tmp_path) as (_, backup):
        before = await total(client), await client.report(30)
        for _ in range(2):
            await tidy_with(client, retention_days=retention_days)
            assert (await client.import_from(backup)).differing == []
            assert await numbers(client, "finished") == [1000]
            assert (await total(client), await client.report(30)) == before
            assert await sound(client)


async def test_an_old_record_behind_a_newer_one_leaves_too(client, tmp_path):
    async with working(NotesService, client.settings):

        async def add(number, days):
            event = Note(session_id="late", number=number, occurred=days_ago(days))
            return (await client.log.publisher.request("turns", event)).record_as(dict)

        for number, days in ((1, 0), (2, 10), (3, 5), (4, 9)):
            await add(number, days)
        before = await total(client), await client.report(30)
        async with restored(client, tmp_path) as (_, backup):
            await client.tidy()
            assert (await client.import_from(backup)).differing == []
        assert await numbers(client, "late") == [1, 3]
        await tidy_with(client, retention_days=4)
        assert await numbers(client, "late") == [1]
        assert (await total(client), await client.report(30)) == before
        assert (await add(5, 0))["before"] == 4
    assert await sound(client)
    await client.erase("late")
    assert await total(client) == OLD_SUM + 51_000


async def test_what_was_forgotten_is_not_counted_by_trimming(client):
    await client.log.counters.forget(["notes"])
    await client.tidy()
    await commit(client, ("active", 7))
    await client.tidy()
    assert await total(client) == 7
    assert await sound(client)


async def test_in_the_end_only_the_totals_are_left(client, redis_server):
    await client.log.counters.forget_fields("notes", [b"\xff\x00all"])
    await asyncio.sleep(0.005)
    await tidy_with(client, retention_days=A_MOMENT)
    left = {
        key.split(":")[2] for key in traces(redis_server, client.settings, "}") if "{s" not in key
    }
    assert left <= {"loose", "feed", "feed-trimmed", "inbox", "upgraded"}
    assert (await client.feed()).records == []
    assert await total(client) == OLD_SUM + 51_000


async def test_an_old_event_that_is_sent_again_after_its_record_left_counts_once(client):
    for _ in range(2):
        await commit(client, ("late", 1), event_id="same", occurred=days_ago(10))
        await client.tidy()
    assert await total(client) == OLD_SUM + 51_001


async def test_trimming_beside_commits_and_reads_miscounts_nothing(client):
    async with working(NotesService, client.settings):
        for number in range(300):
            await note(client, "active", 1, occurred=days_ago(8))
            await note(client, f"s{number % 3}", 1, occurred=days_ago(8))
            if number % 50 == 0:
                await client.tidy()
        await eventually(lambda: drained(client))
    await client.tidy()
    assert (await state(client, "active")).count == 551
    assert await total(client) == OLD_SUM + 51_600
    assert await sound(client)


async def test_records_of_a_service_that_the_process_does_not_know_stay(client):
    async with Client(settings=client.settings) as stranger:
        await stranger.tidy()
    assert len(await client.sessions()) == 2
    assert await client.log.streams.length(Stream("session", "active")) == 251


async def test_moods_trouble_learning_and_an_agent_outlive_their_records(settings):
    query, old = "do the usual Friday zorblat", {"occurred": days_ago(10)}
    async with (
        Client(settings=replace(settings, retention_days=7)) as client,
        working(EmotionService, settings),
        router(settings) as service,
    ):
        await client.sync_catalog(EXAMPLES / "skills")
        await settled(client, service)
        await client.score_turn("s", "You broke it. I am furious!", role="user", **old)
        found = await client.search(query, session_id="s", agent_id="ops", **old)
        await client.load("release-notes", session_id="s", search_id=found.search_id, **old)
        await client.score_turn("s", "Here are the notes.")
        plan = await client.plan("ops", profile="tunes slow databases")
        await client.acknowledge("ops", plan.plan_id)
        agent = Stream("agent", "ops")

        async def lasting():
            folded = await client.log.projections.state(client.specs[1], agent)
            return folded, await client.report(30), (await client.catalog_items()).totals

        view, before = await client.session("s"), await lasting()
        await client.tidy()
        assert len((await client.records("s")).records) == 1
        assert await client.session("s") == view
        await tidy_with(client, retention_days=A_MOMENT)
        assert (await client.sessions(), await client.log.streams.length(agent)) == ([], 0)
        assert await lasting() == before
        assert await sound(client)

    async with Client(settings=settings) as client, router(settings) as service:
        await settled(client, service)
        assert keys(await client.search(query, trial=True))[0] == "release-notes"
        await client.erase_agent("ops")
        assert (await client.log.projections.state(client.specs[1], agent)).profile == ""
        assert await sound(client)
