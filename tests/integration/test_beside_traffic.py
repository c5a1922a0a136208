"""Rebuilds and imports while workers commit, and from processes that know other services."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.maintenance import NotesClient, commit, days_ago, restored, sound, state, total
from tests.support.notes import SPEC, Note, NotesService, drained, note, noted
from tests.support.running import command, working
from turnstream import Client
from turnstream.admin.rebuilding import audit
from turnstream.contract.errors import Conflict, Unavailable
from turnstream.contract.log import Health, Replica

ADDED = replace(SPEC, inbox="notes", known_everywhere=False)


class AddedService(NotesService):
    spec = ADDED


class AddedClient(Client):
    specs = (ADDED,)


@pytest.fixture
async def client(settings):
    async with NotesClient(settings=settings) as client:
        yield client


def before_each_batch(monkeypatch, act):
    read_stored = audit.read_stored

    async def interrupted(log, keys, streams):
        if streams:
            await act(keys, streams)
        async for stored in read_stored(log, keys, streams):
            yield stored

    monkeypatch.setattr(audit, "read_stored", interrupted)


async def test_overlapping_rebuilds_under_traffic_mend_nothing(client):
    for number in range(1200):
        await note(client, f"s{number % 20}", number, tags=(f"t{number % 7}",))
    async with working(NotesService, client.settings):
        while not await drained(client):
            results = await asyncio.gather(client.rebuild(), client.rebuild())
            assert [each.differences for each in results] == [[], []]
    assert await total(client) == sum(range(1200))


async def test_commits_go_through_in_the_middle_of_a_rebuild_that_mends(client, monkeypatch):
    await commit(client, ("s", 1), ("s", 2), occurred=days_ago(3), tags=("vip",))
    keys = client.log.store.partition_for("s")
    await client.log.store.call("HINCRBY", keys.counter("notes"), "sum", 40)
    await client.log.store.call("DEL", keys.summary("s"), keys.oldest)

    async def commit_one(*_):
        await client.log.publisher.request("turns", Note(session_id="s", number=100))

    async with working(NotesService, client.settings):
        with monkeypatch.context() as patch:
            before_each_batch(patch, commit_one)
            assert keys.counter("notes") in (await client.rebuild()).differences
    assert await total(client) == 103
    assert [day.sessions for day in (await client.report(5)).days if day.sessions] == [1]
    assert len((await client.find_sessions(tag="vip")).sessions) == 1
    assert await sound(client)


async def test_a_rebuild_whose_lock_has_lapsed_changes_nothing(client, monkeypatch):
    await commit(client, ("s", 1))

    async def lapse(keys, _):
        await client.log.store.call("DEL", keys.lock, keys.journal)
        await client.log.store.call("HINCRBY", keys.counter("notes"), "sum", 5)

    before_each_batch(monkeypatch, lapse)
    with pytest.raises(Unavailable, match="lapsed"):
        await client.rebuild()
    assert await total(client) == 6


async def test_a_rebuild_waits_until_no_worker_of_the_first_release_runs(client):
    await client.log.leases.beat(Replica("old", "notes", Health()), "serving")
    with pytest.raises(Conflict, match="earlier release"):
        await client.rebuild()


async def test_a_rebuild_with_other_fold_settings_leaves_summaries_alone(client):
    async with (
        working(NotesService, client.settings),
        NotesClient(settings=replace(client.settings, trouble_fade=0.123)) as other,
    ):
        assert "fold settings" in (await other.rebuild()).skipped[0]


async def test_a_process_that_does_not_know_a_service_harms_none_of_its_data(settings, tmp_path):
    async with AddedClient(settings=settings) as added, Client(settings=settings) as stranger:
        async with working(AddedService, settings):
            for session_id, number in (("a", 1), ("b", 10)):
                await added.request(Note(session_id=session_id, number=number))
        await added.publish(Note(session_id="a", text="waiting"))
        await added.publish(Note(session_id="b", text="waiting"))

        rebuilt = await stranger.rebuild()
        assert (rebuilt.differences, await total(added)) == ([], 11)
        assert "`notes`" in rebuilt.skipped[0]
        assert (await stranger.erase("a")).waiting_events == 1
        assert await total(added) == 10
        async with restored(stranger, tmp_path) as (empty, backup):
            assert (await empty.import_from(backup)).waiting_events == 1
            assert (await empty.status()).backlog["notes"] == 1
            assert await total(empty) == 10
        assert await sound(added)


async def test_an_import_after_a_loss_merges_a_session_that_began_anew(client, tmp_path):
    await commit(client, ("s", 1), ("s", 2), (None, 500), (None, 500))
    await commit(client, ("s", 3), event_id="sent twice")
    async with restored(client, tmp_path) as (empty, backup), working(NotesService, empty.settings):
        request = empty.log.publisher.request
        await request("turns", Note(session_id="s", number=3, event_id="sent twice"))
        await request("turns", Note(session_id="s", number=4))
        await request("turns", Note(number=1))
        imported = await empty.import_from(backup)
        assert (imported.merged, imported.records) == (["session s"], 2)
        assert (await empty.import_from(backup)).merged == []

        # The worker, which knew the session before the merge, folds it again.
        answer = await request("turns", Note(session_id="s", number=5))
        assert answer.record_as(dict)["before"] == 4
        assert [r["number"] for r in (await empty.records("s")).records] == [1, 2, 3, 4, 5]
        assert (await state(empty, "s")).count == 5
        assert await total(empty) == 1015
        assert sum(day.sessions for day in (await empty.report()).days) == 1
        assert await sound(empty)


async def test_an_import_that_cannot_merge_names_the_session_and_fails(client, tmp_path):
    await commit(client, ("s", 1))
    async with restored(client, tmp_path, retention_days=1) as (empty, backup):
        await note(empty, "s", 2, occurred=days_ago(5))
        await commit(empty, ("s", 3))
        await empty.tidy()
        done = await asyncio.to_thread(command, empty.settings, "import", backup)
        assert (done.returncode, "session s" in done.stdout) == (1, True)
    assert await noted(client, "s") == [1]
