"""A counter that was emptied on purpose stays so, whatever is done afterwards."""

import asyncio

import pytest

from tests.integration.test_looking_after_data import NotesClient
from tests.support.notes import NotesService, drained, note
from tests.support.running import eventually, working

ALL = b"\xff\x00all"


async def commit(client, *notes):
    for session_id, number in notes:
        await note(client, session_id, number)
    async with working(NotesService, client.settings):
        await eventually(lambda: drained(client))
    await asyncio.sleep(0.002)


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
