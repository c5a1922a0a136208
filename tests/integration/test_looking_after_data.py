"""Forks, erasure, expiry, export and import."""

import asyncio
import io
import os
from dataclasses import replace

import pytest

from tests.support.maintenance import NotesClient
from tests.support.notes import SPEC, Note, NotesService, drained, note, noted
from tests.support.running import command, eventually, working
from turnstream.admin import staging
from turnstream.admin.erasure import erase
from turnstream.contract.errors import Conflict, InvalidInput, NotFound, Unavailable
from turnstream.contract.log import Stream
from turnstream.log.inboxes import register

ODD_ID = "a/b:{3}*[中]\n"


@pytest.fixture
async def client(settings):
    async with NotesClient(settings=settings) as client:
        for number in range(1, 601):
            await note(client, ODD_ID, number, event_id=f"e{number}")
        await note(client, "other", 1000)
        await note(client, ODD_ID, 0, do="refuse", text="dead text")
        async with working(NotesService, settings):
            await eventually(lambda: drained(client))
        yield client


async def total(client):
    return (await client.log.counters.read("notes"))[b"sum"]


async def state(client, session_id):
    return await client.log.projections.state(SPEC, Stream("session", session_id))


def keys_of(redis_server, settings):
    return {key.decode() for key in redis_server.redis.keys(f"{settings.namespace}:*")}


async def test_a_fork_has_the_same_projection_moves_no_counter_and_goes_its_own_way(
    settings, client
):
    before = await total(client)
    assert (await client.fork(ODD_ID, "child")).records == 600
    assert await state(client, "child") == await state(client, ODD_ID)
    assert await total(client) == before
    async with working(NotesService, settings):
        await client.log.publisher.request("turns", Note(session_id="child", number=7))
    assert (await noted(client, "child"))[-2:] == [600, 7]
    assert (await noted(client, ODD_ID))[-1] == 600

    assert (await client.rebuild(verify=True)).differences == []
    await client.erase("child")
    assert await total(client) == before


async def test_a_fork_stops_at_the_record_named(client):
    third = (await client.records(ODD_ID, limit=3)).records[-1]["id"]
    child = (await client.fork(ODD_ID, at=third)).session_id
    assert await noted(client, child) == [1, 2, 3]


async def test_a_fork_that_cannot_be_made_leaves_nothing(settings, client, redis_server):
    keys = keys_of(redis_server, settings)
    for arguments, at, error in [
        (("nobody", "child"), None, NotFound),
        ((ODD_ID, "other"), None, Conflict),
        ((ODD_ID, "child"), "99999999999999-0", NotFound),
        ((ODD_ID, "child"), "third", InvalidInput),
        ((ODD_ID, ""), None, InvalidInput),
    ]:
        with pytest.raises(error):
            await client.fork(*arguments, at=at)
    assert keys_of(redis_server, settings) == keys


async def test_a_child_is_unseen_until_it_is_whole(client, monkeypatch):
    add, lengths = staging.Staged.add, []

    async def watched(self, page):
        await add(self, page)
        lengths.append(await client.log.streams.length(Stream("session", "child")))

    monkeypatch.setattr(staging.Staged, "add", watched)
    await client.fork(ODD_ID, "child")
    assert lengths == [0, 0]


async def test_erasing_leaves_no_trace_of_a_session_and_all_of_the_others(
    settings, client, redis_server
):
    await note(client, ODD_ID, 1)
    await note(client, "other", 1)
    erased = await client.erase(ODD_ID)
    assert (erased.records, erased.waiting_events, erased.dead_letters) == (600, 1, 1)
    assert not [key for key in keys_of(redis_server, settings) if ODD_ID in key]
    assert await client.log.counters.read("notes") == {b"\xff\x00all": 1, b"sum": 1000}
    assert [each.session_id for each in await client.sessions()] == ["other"]
    assert (await client.status()).backlog["turns"] == 1


@pytest.mark.parametrize("step", ["dead.letters", "remove_stream", "erase_from_feed"])
async def test_an_erasure_that_was_cut_short_is_finished_by_tidying(client, monkeypatch, step):
    def cut_short(*_):
        raise Unavailable("lost")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(f"{erase.__name__}.{step}", cut_short)
        await client.erase(ODD_ID)
    await asyncio.gather(client.tidy(), client.tidy(), client.tidy())
    assert (await noted(client, ODD_ID), await client.dead_letters()) == ([], [])
    assert [record["session_id"] for record in (await client.feed()).records] == ["other"]
    assert await total(client) == 1000
    assert (await client.rebuild(verify=True)).differences == []


async def test_only_idle_sessions_expire_and_only_when_asked(settings, client):
    await client.log.store.call("ZADD", client.log.store.partition_for(ODD_ID).sessions, 1, ODD_ID)
    await client.tidy()
    assert len(await client.sessions()) == 2
    async with NotesClient(settings=replace(settings, session_idle_days=1)) as expiring:
        await expiring.tidy()
    assert [each.session_id for each in await client.sessions()] == ["other"]
    assert await total(client) == 1000


async def test_dead_letters_go_after_seven_days(client):
    keys = client.log.store.partition_for(ODD_ID)
    await register(client.log.store, ["intents"])
    await client.log.store.call("XADD", keys.dead("intents"), "1-1", "data", "x", "reason", "old")
    assert len(await client.dead_letters()) == 2
    await client.tidy()
    assert [letter.inbox for letter in await client.dead_letters()] == ["turns"]


async def exported(client):
    output = io.BytesIO()
    await client.export_to(output)
    return output.getvalue()


async def test_an_export_moves_everything_to_another_partition_count(settings, client, tmp_path):
    await client.fork(ODD_ID, "child")
    await note(client, "other", 1001)
    await note(client, ODD_ID, 600, event_id="e600")
    await client.log.shared.put("routing", b"native")
    await client.log.blobs.put({"vector": b"\x00\xff"})
    file = tmp_path / "backup.jsonl"
    file.write_bytes(await exported(client))

    settings = replace(settings, namespace=f"{settings.namespace}-new", partitions=7)
    async with NotesClient(settings=settings) as moved:
        assert (await moved.import_from(file)).records == 1201
        assert (await moved.import_from(file)).records == 0
        assert await total(moved) == await total(client)
        for session_id in (ODD_ID, "child"):
            assert await moved.records(session_id) == await client.records(session_id)
        assert await moved.log.shared.get("routing") == await client.log.shared.get("routing")
        assert await moved.log.blobs.get(["vector"]) == [b"\x00\xff"]
        assert [letter.session_id for letter in await moved.dead_letters()] == [ODD_ID]
        async with working(NotesService, settings):
            await eventually(lambda: drained(moved))
        assert await noted(moved, "other") == [1000, 1001]
        assert len(await noted(moved, ODD_ID)) == 600


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:5] + lines[6:], "missing"),
        (lambda lines: [*lines[:5], lines[6], lines[5], *lines[7:]], "out of order"),
        (lambda lines: [*lines[:5], b"{", *lines[6:]], "line 6"),
        (lambda lines: [line.replace(b'"before":', b'"b":') for line in lines], "damaged"),
        (lambda lines: [lines[0].replace(b"1", b"2"), *lines[1:]], "upgrade"),
        (lambda lines: [], "header"),
    ],
)
async def test_a_damaged_export_is_refused_before_anything_is_written(
    settings, client, tmp_path, redis_server, damage, message
):
    file = tmp_path / "backup.jsonl"
    file.write_bytes(b"\n".join(damage((await exported(client)).splitlines())))
    settings = replace(settings, namespace=f"{settings.namespace}-new")
    async with NotesClient(settings=settings) as empty:
        with pytest.raises(InvalidInput, match=message):
            await empty.import_from(file)
    assert keys_of(redis_server, settings) == set()


async def test_a_backup_goes_through_a_pipe_which_stays_a_pipe(settings, client, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    empty = replace(settings, namespace=f"{settings.namespace}-new")
    exporting, importing = await asyncio.gather(
        asyncio.to_thread(command, settings, "export", pipe),
        asyncio.to_thread(command, empty, "import", pipe),
    )
    assert "imported 601 records" in importing.stdout
    assert (exporting.stdout, pipe.is_fifo()) == ("", True)


async def test_an_export_to_a_link_replaces_the_file_that_it_names(settings, client, tmp_path):
    (link := tmp_path / "latest").symlink_to(backup := tmp_path / "backup.jsonl")
    assert "exported 601 records" in command(settings, "export", link).stdout
    assert link.is_symlink() and backup.read_bytes() == await exported(client)
