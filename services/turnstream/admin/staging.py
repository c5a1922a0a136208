"""Copying records into a stream, where they appear all together or not at all."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Self

from turnstream.admin.rebuilding.replay import Replay
from turnstream.admin.stored import Base, Stored, common_fields, service_of
from turnstream.contract.errors import Unavailable
from turnstream.log.commit import REMEMBER_MS, event_digest
from turnstream.log.maintenance import Lock
from turnstream.log.script import Key, script
from turnstream.log.service import Tally
from turnstream.log.streams import Entry

_ABANDONED_MS = 10 * 60 * 1000


@script
def _stage_records(
    *, staging: Key, seen: Key, lifetime_ms: int, records: list[tuple[bytes, list[bytes], bytes]]
) -> None:
    """Adds records, each an id, its fields and its event's digest, to a hidden stream."""


class Staged:
    """A hidden copy. Use it with `async with`, which removes it unless it has been installed."""

    def __init__(self, target: Stored, base: Base) -> None:
        self._store, self.replay = target.log.store, Replay(target, base)
        self._records, self._seen = (target.keys.staging(secrets.token_hex(12)) for _ in range(2))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(Unavailable):
            await self._store.call("UNLINK", self._records, self._seen)

    async def add(self, page: Sequence[Entry]) -> None:
        # New tokens make every worker and every snapshot give up what it knew of the stream.
        token, records = secrets.token_hex(6).encode(), []
        for entry_id, fields in page:
            self.replay.add(entry := (entry_id, fields | {b"token": token}))
            digest = event_digest(service_of(entry), common_fields(entry).event_id)
            records.append((entry_id, list(chain.from_iterable(entry[1].items())), digest))
        key, seen = self._records, self._seen
        stage = _stage_records(staging=key, seen=seen, lifetime_ms=_ABANDONED_MS, records=records)
        await self._store.eval(stage)

    async def install(self, lock: Lock, target: Stored, counted: Tally) -> bool:
        """In place of `target`, which had `counted`. False if it has changed since it was read."""
        keys, stream, replay, change = target.keys, target.stream, self.replay, target.unchanged()
        change.expect(replay.length, "XLEN", self._records).unlink(*keys.derived(stream))
        if replay.length:
            change.rename(self._records, keys.records(stream))
            change.add("PERSIST", keys.records(stream))
            change.rename(self._seen, keys.seen(stream))
            change.add("PEXPIRE", keys.seen(stream), REMEMBER_MS)
        if replay.base.cut:
            replay.base.write(change, keys.base(stream))
        target.set_heads(change, replay.heads)
        target.set_oldest(change, replay.oldest or 0)
        moves = Tally(await replay.tally())
        moves.subtract(counted)
        change.count(keys.counter, moves)
        target.swap_summary(change, replay.summary)
        if await lock.apply(change):
            return True
        if await self._store.call("XLEN", self._records) != replay.length:
            raise Unavailable("Redis lost part of the copy, so none of it was kept; try again")
        return False
