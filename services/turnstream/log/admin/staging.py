"""Copying records into a new stream, which appears whole or not at all."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Stream
from turnstream.log.commit import REMEMBER_MS, event_digest, lua_string
from turnstream.log.script import lua
from turnstream.log.store import Store
from turnstream.log.streams import Entry, time_of

_STAGE, _INSTALL = lua("stage_records"), lua("install_stream")
_ABANDONED_MS = 10 * 60 * 1000


class _Identified(msgspec.Struct):
    event_id: str = ""


class Heads(dict[bytes, bytes]):
    """Each service's last record, as the commit script writes it."""

    length = 0

    def advance(self, page: list[Entry]) -> None:
        for entry_id, fields in page:
            self.length += 1
            self[fields[b"service"]] = b"%s %s %d" % (entry_id, fields[b"token"], self.length)


class Staged:
    def __init__(self, store: Store, stream: Stream) -> None:
        self._store, self._stream = store, stream
        self._keys = store.partition_for(stream.id)
        self.staging = [self._keys.staging(secrets.token_hex(12)) for _ in ("records", "seen")]
        self.heads = Heads()
        self.last_id = b""

    async def add(self, page: list[Entry]) -> None:
        packed = msgspec.msgpack.encode(list(map(_for_lua, page)))
        await self._store.run(_STAGE, self.staging, _ABANDONED_MS, packed)
        self.heads.advance(page)
        self.last_id = page[-1][0]

    async def install(self, active_ms: int = 0) -> bool:
        """False when the stream exists already."""
        keys, stream = self._keys, self._stream
        names = [keys.records(stream), keys.seen(stream), keys.heads(stream)]
        verdict = await self._store.run(
            _INSTALL,
            [*self.staging, *names, keys.sessions, keys.paused],
            self.heads.length,
            REMEMBER_MS,
            stream.id if stream.kind == "session" else "",
            active_ms or time_of(self.last_id),
            *(part for pair in self.heads.items() for part in pair),
        )
        if verdict == b"lost":
            raise Unavailable("Redis lost part of the copy, so none of it was kept; try again")
        return bool(verdict == b"installed")


@asynccontextmanager
async def staged(store: Store, stream: Stream) -> AsyncIterator[Staged]:
    await store.connect()
    copy = Staged(store, stream)
    try:
        yield copy
    finally:
        with suppress(Unavailable):
            await store.call("UNLINK", *copy.staging)


def _for_lua(entry: Entry) -> tuple[Any, ...]:
    entry_id, fields = entry
    event_id = msgspec.json.decode(fields[b"data"], type=_Identified).event_id
    digest = event_digest(fields[b"service"].decode(), event_id)
    flat = [lua_string(part) for pair in fields.items() for part in pair]
    return entry_id.decode(), flat, lua_string(digest)
