"""A counter that was emptied on purpose stays so, whatever is done afterwards."""

import pytest

from tests.support.maintenance import NotesClient, commit, restored, sound

ALL = b"\xff\x00all"


@pytest.fixture
async def client(settings):
    async with NotesClient(settings=settings) as client:
        await commit(client, ("a", 1), ("b", 10), (None, 100))
        yield client


async def test_neither_rebuild_nor_erase_counts_a_forgotten_record_again(client):
    counters = client.log.counters
    assert await counters.tables("not") == ["notes"]
    await counters.forget(["notes"])
    assert await counters.tables("not") == []
    await commit(client, ("a", 1000), ("b", 10_000))
    assert (await client.rebuild()).differences == []
    await client.erase("a")
    assert await counters.read("notes") == {ALL: 1, b"sum": 10_000}


async def test_one_field_can_be_forgotten(client):
    await client.log.counters.forget_fields("notes", [b"sum"])
    await client.erase("a")
    assert (await client.rebuild()).differences == []
    assert await client.log.counters.read("notes") == {ALL: 2}


async def test_what_no_session_counted_can_be_forgotten_alone(client):
    await client.log.counters.forget(["notes"], loose_only=True)
    assert (await client.rebuild()).differences == []
    assert await client.log.counters.read("notes") == {ALL: 2, b"sum": 11}


async def test_an_import_does_not_count_forgotten_records_again(client, tmp_path):
    await client.log.counters.forget(["notes"])
    await commit(client, ("a", 1000))
    async with restored(client, tmp_path, partitions=3) as (empty, backup):
        await empty.import_from(backup)
        assert await empty.log.counters.read("notes") == {ALL: 1, b"sum": 1000}
        assert await sound(empty)
