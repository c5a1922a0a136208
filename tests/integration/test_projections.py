from dataclasses import replace

import pytest

from tests.support.maintenance import NotesClient
from tests.support.notes import SPEC, Note, Noted, Notes, NotesService, drained, fold, note
from tests.support.running import eventually, working
from turnstream.contract.log import Stream
from turnstream.log.projections import SNAPSHOT_EVERY
from turnstream.log.service import Fold

SESSION = Stream("session", "s")
COUNT = 300


def folded(numbers):
    notes = Notes()
    for number in numbers:
        notes = fold(notes, Noted(number=number, before=0))
    return notes


@pytest.fixture
async def client(settings):
    async with NotesClient(settings=settings) as client:
        yield client


@pytest.fixture
async def keys(settings, client):
    for number in range(COUNT):
        await note(client, "s", number)
    async with working(NotesService, settings):
        await eventually(lambda: drained(client))
    return client.log.store.partition_for("s")


def counting(steps, version=1, parameters=None):
    def step(notes, noted):
        steps.append(noted.number)
        return fold(notes, noted)

    return replace(SPEC, session=Fold(version, Notes(), step, parameters))


async def test_a_fold_from_a_snapshot_equals_a_fold_from_nothing(client, keys):
    steps = []
    assert await client.log.projections.state(counting(steps), SESSION) == folded(range(COUNT))
    assert len(steps) < SNAPSHOT_EVERY

    await client.log.store.call("DEL", keys.snapshots(SESSION))
    steps.clear()
    assert await client.log.projections.state(counting(steps), SESSION) == folded(range(COUNT))
    assert len(steps) == COUNT


@pytest.mark.parametrize("change", [{"version": 2}, {"parameters": [0.5]}])
async def test_a_snapshot_of_another_fold_is_not_used(client, keys, change):
    steps = []
    await client.log.projections.state(counting(steps, **change), SESSION)
    assert len(steps) == COUNT


async def test_a_snapshot_counts_only_while_its_last_record_exists(settings, client, keys):
    call = client.log.store.call
    ((name, snapshot),) = (await call("HGETALL", keys.snapshots(SESSION))).items()
    await client.erase("s")
    async with working(NotesService, settings):
        await client.log.publisher.request("turns", Note(session_id="s", number=9))
    await call("HSET", keys.snapshots(SESSION), name, snapshot)
    assert await client.log.projections.state(SPEC, SESSION) == folded([9])


async def test_a_damaged_snapshot_is_passed_over(client, keys):
    call = client.log.store.call
    ((name, snapshot),) = (await call("HGETALL", keys.snapshots(SESSION))).items()
    await call("HSET", keys.snapshots(SESSION), name, snapshot[:-5])
    assert await client.log.projections.state(SPEC, SESSION) == folded(range(COUNT))


async def test_a_fold_skips_types_and_versions_that_it_does_not_know(client, keys):
    for data in (b'{"type":"later"}', b'{"type":"noted","v":2}'):
        fields = ("service", "notes", "token", "aa", "data", data)
        await client.log.store.call("XADD", keys.records(SESSION), "*", *fields)
    await client.rebuild(verify=False)
    assert await client.log.projections.state(SPEC, SESSION) == folded(range(COUNT))


async def test_verify_finds_what_is_wrong_and_rebuild_mends_it(client, keys):
    log, call = client.log, client.log.store.call
    counts = await log.counters.read("notes")
    assert (await client.rebuild(verify=True)).differences == []

    ((name, snapshot),) = (await call("HGETALL", keys.snapshots(SESSION))).items()
    await call("HSET", keys.snapshots(SESSION), name, snapshot.replace(b'"count":', b'"count":1'))
    await call("HINCRBY", keys.counter("notes"), "sum", 1)
    await call("HSET", keys.counter("notes:stray"), "field", 1)
    await call("DEL", keys.sessions)
    for verify in (True, True, False):
        assert len((await client.rebuild(verify=verify)).differences) == 4

    assert (await client.rebuild(verify=True)).differences == []
    assert await log.counters.read("notes") == counts
    assert await log.projections.state(SPEC, SESSION) == folded(range(COUNT))
    assert [each.session_id for each in await client.sessions()] == ["s"]


async def test_verify_finds_nothing_wrong_while_workers_commit(settings, client):
    for number in range(1500):
        await note(client, f"s{number % 7}", number)
    async with working(NotesService, settings):
        while not await drained(client):
            assert (await client.rebuild(verify=True)).differences == []
            await eventually(lambda: drained(client))
    assert (await client.log.counters.read("notes"))[b"sum"] == sum(range(1500))
