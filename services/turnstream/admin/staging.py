"""Copying records into a stream, where they appear all together or not at all."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain

from msgspec.structs import replace

from turnstream.admin.rebuilding.replay import Replay, common_fields
from turnstream.admin.rebuilding.tally import Tally, move_counters
from turnstream.admin.stored import Base, Stored, name_in_oldest
from turnstream.contract.errors import Unavailable
from turnstream.insight import summary
from turnstream.log import Log
from turnstream.log.commit import REMEMBER_MS, event_digest
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.lock import Lock
from turnstream.log.script import Key, script
from turnstream.log.service import Spec
from turnstream.log.streams import Entry

_ABANDONED_MS = 10 * 60 * 1000


@script
def _stage_records(
    *, staging: Key, seen: Key, lifetime_ms: int, records: list[tuple[bytes, list[bytes], bytes]]
) -> None:
    """Adds records, each an id, its fields and its event's digest, to a hidden stream."""


class Staged:
    def __init__(self, log: Log, specs: Sequence[Spec], target: Stored, base: Base) -> None:
        self._store, self._base = log.store, base
        self.staging = [target.keys.staging(secrets.token_hex(12)) for _ in ("records", "seen")]
        self.replay = Replay(log, specs, replace(target, base=base))

    async def add(self, page: Sequence[Entry]) -> None:
        # New tokens make every worker and every snapshot give up what it knew of the stream.
        token = secrets.token_hex(6).encode()
        page = [(entry_id, {**fields, b"token": token}) for entry_id, fields in page]
        (key, seen), records = self.staging, list(map(_for_lua, page))
        stage = _stage_records(staging=key, seen=seen, lifetime_ms=_ABANDONED_MS, records=records)
        await self._store.eval(stage)
        for entry in page:
            self.replay.add(entry)

    async def install(self, lock: Lock, target: Stored, counted: Tally) -> bool:
        """In place of `target`, which had `counted`. False if it has changed since it was read."""
        keys, stream, replay, change = target.keys, target.stream, self.replay, target.unchanged()
        records, seen = self.staging
        change.expect(replay.length, "XLEN", records)
        for key in admin_keys.derived(keys, stream):
            change.add("UNLINK", key)
        if replay.length:
            change.rename(records, keys.records(stream))
            change.add("PERSIST", keys.records(stream))
            change.rename(seen, keys.seen(stream))
            change.add("PEXPIRE", keys.seen(stream), REMEMBER_MS)
        if self._base.cut:
            self._base.write(change, admin_keys.base(keys, stream))
        change.add("HSET", keys.heads(stream), *chain.from_iterable(replay.heads.items()))
        change.add("ZADD", keys.oldest, replay.oldest or 0, name_in_oldest(stream))
        moves = Tally(await replay.tally())
        moves.subtract(counted)
        move_counters(change, keys.counter, moves)
        target.swap_summary(change, replay.summary)
        if await lock.apply(change):
            return True
        if await self._store.call("XLEN", records) != replay.length:
            raise Unavailable("Redis lost part of the copy, so none of it was kept; try again")
        return False


@asynccontextmanager
async def staged(
    log: Log, specs: Sequence[Spec], target: Stored, base: Base
) -> AsyncIterator[Staged]:
    copy = Staged(log, specs, target, base)
    try:
        yield copy
    finally:
        with suppress(Unavailable):
            await log.store.call("UNLINK", *copy.staging)


def uncounted(base: Base) -> Base:
    """For a copy of a stream that has been counted elsewhere."""
    return replace(base, counts=[], summary=summary.copied(base.summary))


def _for_lua(entry: Entry) -> tuple[bytes, list[bytes], bytes]:
    entry_id, fields = entry
    digest = event_digest(fields[b"service"].decode(), common_fields(entry).event_id)
    return entry_id, list(chain.from_iterable(fields.items())), digest
