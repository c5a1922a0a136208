"""What the tests of erasing, retention, rebuilding and importing share."""

import time
from contextlib import asynccontextmanager
from dataclasses import replace

from tests.support.notes import SPEC, NotesService, drained, note
from tests.support.running import eventually, working
from turnstream import Client
from turnstream.contract.log import Stream
from turnstream.log.commit import DAY_MS


class NotesClient(Client):
    specs = (SPEC,)


def days_ago(days):
    return int(time.time() * 1000 - days * DAY_MS)


async def commit(client, *notes, **fields):
    """Each note is a session's id and a number."""
    for session_id, number in notes:
        await note(client, session_id, number, **fields)
    async with working(NotesService, client.settings):
        await eventually(lambda: drained(client))


async def total(client):
    return (await client.log.counters.read("notes"))[b"sum"]


async def state(client, session_id):
    return await client.log.projections.state(SPEC, Stream("session", session_id))


async def sound(client):
    return (await client.rebuild(verify=True)).differences == []


def traces(server, settings, text):
    """The keys that hold `text` in their name or in anything that can be read from them."""
    redis, found = server.redis, []
    reads = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"zset": lambda key: redis.zrange(key, 0, -1),
        b"stream": redis.xrange,
    }
    for key in redis.scan_iter(f"{settings.namespace}:*", count=10_000):
        if text in repr((key, reads.get(redis.type(key), str)(key))):
            found.append(key.decode())
    return found


@asynccontextmanager
async def restored(client, folder, *, kind=None, **changes):
    """A client of an empty namespace, and a backup of the given client's."""
    file = folder / "backup.jsonl"
    with file.open("wb") as output:
        await client.export_to(output)
    settings = replace(client.settings, namespace=f"{client.settings.namespace}-new", **changes)
    async with (kind or type(client))(settings=settings) as empty:
        yield empty, file
