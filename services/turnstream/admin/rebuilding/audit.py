"""Comparing one partition with what its records add up to, while commits go on.

While the journal exists, each commit notes there how it moved counters, and where each stream
stood before. So the counters can be compared as of the instant at which the journal began.
"""

from collections.abc import Sequence
from itertools import chain

from turnstream.admin.rebuilding.recount import counter_errors, index_errors
from turnstream.admin.rebuilding.replay import Replay, entries_of
from turnstream.admin.rebuilding.tally import Tally, tally_of
from turnstream.admin.stored import (
    STREAMS_AT_ONCE,
    Stored,
    name_in_oldest,
    read_one,
    read_stored,
    readable_summary,
    stream_named,
)
from turnstream.contract.log import Stream
from turnstream.insight import counting, index, summary
from turnstream.log import Log
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.maintenance.lock import LAPSE_MS, Lock
from turnstream.log.ownership import OWNED_TABLES
from turnstream.log.projections import SNAPSHOT_EVERY, Projection
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.streams import position


class Audit:
    def __init__(self, log: Log, specs: Sequence[Spec], *, mend: bool, summaries: bool = True):
        """Without `summaries`, the stored ones are taken to be right."""
        self._log, self._store, self._specs = log, log.store, specs
        self._mend, self._summaries = mend, summaries
        self.streams = self.records = 0
        self.differences: dict[str, None] = {}
        self.unread: set[str] = set()
        """Services with records that this process cannot read."""
        self.left: set[str] = set()
        """Tables that no known service owns."""

    async def partition(self, lock: Lock) -> None:
        keys, self._lock = lock.keys, lock
        self._tally, self._members, self._unread = Tally(), set[bytes](), set[str]()
        self._all_counted = True
        journal = Change()
        journal.add("HSET", keys.journal, "", "")
        journal.add("PEXPIRE", keys.journal, LAPSE_MS)
        await lock.apply(journal)

        names = {key async for key in self._store.scan(keys.prefix)}
        for some in batches(sorted(await self._streams(names)), STREAMS_AT_ONCE):
            for stored in await read_stored(self._store, keys, some):
                await self._stream(stored)
        found = (
            key.removeprefix(keys.counter("")) for key in names if key.startswith(keys.counter(""))
        )
        tables = self._owned(set(found))
        errors = (counter_errors(lock, tables, self._tally), index_errors(lock, self._members))
        for each in errors:
            async for key, remedy in each:
                await self._note([key], remedy)
        # Only a lock that never lapsed vouches for the journal.
        await lock.confirm()
        self.unread |= self._unread

    async def _streams(self, names: set[str]) -> set[Stream]:
        """Those with records, and those of which anything else is left."""
        keys = self._lock.keys
        streams = {stream for key in names if (stream := keys.stream_at(key))}
        for kind in ("session", "agent"):
            for start in admin_keys.derived(keys, Stream(kind, "")):
                streams |= {
                    Stream(kind, key[len(start) :]) for key in names if key.startswith(start)
                }
        for key, kind_of in ((keys.sessions, b"session:"), (keys.oldest, b"")):
            place = 0
            while page := await self._store.call("ZRANGE", key, place, place + 999):
                streams |= {stream_named(kind_of + name) for name in page}
                place += len(page)
        return {stream for stream in streams if stream.kind != "throwaway"}

    def _owned(self, found: set[str]) -> list[str]:
        """A table is named after its service. One that is not is known by what counts into it."""
        counted = {table for table, _ in self._tally}
        known = {spec.name for spec in self._specs} - self._unread
        if self._all_counted:
            known |= {prefix.rstrip(":") for prefix in (counting.REPORT_TABLES, OWNED_TABLES)}
        owned = {
            table
            for table in found | counted
            if table.partition(":")[0] in known or (table in counted and not self._unread)
        }
        self.left |= found - owned
        return sorted(owned)

    async def _stream(self, stored: Stored) -> None:
        replay = Replay(self._log, self._specs, stored, stored.zone if self._summaries else "")
        first_new, _, summary_then = (stored.journal or b"").partition(b" ")
        async for page in entries_of(self._store, stored):
            for entry in page:
                replay.add(entry, counted=not first_new or position(entry[0]) < position(first_new))
            await replay.tally()
        self._tally.update(await replay.tally())
        then = readable_summary(summary_then if first_new else stored.summary)
        self._tally.update(tally_of(counting.share(then)))
        self._unread |= replay.unread
        self._all_counted &= replay.complete
        self.streams += stored.exists
        self.records += stored.length

        while not await self._settle(stored, replay):
            stored = await read_one(self._store, stored.stream)
            await replay.catch_up(stored)
        if stored.has_snapshots:
            await self._snapshots(stored, replay)

    async def _settle(self, stored: Stored, replay: Replay) -> bool:
        """False if a commit came before the remedy."""
        keys, stream, change, wrong = stored.keys, stored.stream, stored.unchanged(), []
        if _places(stored.heads, stored) != _places(replay.heads, stored):
            wrong.append(keys.heads(stream))
            change.add("UNLINK", keys.heads(stream))
            if replay.heads:
                change.add("HSET", keys.heads(stream), *chain.from_iterable(replay.heads.items()))

        first = replay.oldest
        if not stored.exists and stored.oldest is not None:
            wrong.append(keys.oldest)
            change.add("ZREM", keys.oldest, name_in_oldest(stream))
        elif stored.exists and stored.oldest is None:
            wrong.append(keys.oldest)
            change.add("ZADD", keys.oldest, first or 0, name_in_oldest(stream))
        elif first and self._mend and first < (stored.oldest or 0):
            # It is only a hint of when to look, so being late is no difference to report.
            change.add("ZADD", keys.oldest, first, name_in_oldest(stream))

        moves, now = Tally(), readable_summary(stored.summary)
        if stream.kind == "session":
            trusted = now.zone and (replay.unread or not self._summaries)
            right = (now if trusted else replay.summary) if stored.exists else None
            if right != (now if stored.summary else None):
                wrong.append(keys.summary(stream.id))
            elif stored.listed != stored.exists:
                wrong.append(keys.sessions)
            if wrong:
                moves = stored.swap_summary(change, right)
            now = (right or summary.EMPTY) if self._mend else now
        if change and not await self._note(wrong, change):
            return False
        if self._mend:
            self._tally.update(moves)
        self._members.update(index.members(now, stream.id))
        return True

    async def _snapshots(self, stored: Stored, replay: Replay) -> None:
        projections, stream, right = self._log.projections, stored.stream, []
        for spec in self._specs:
            state, head = await projections.read(spec, stream)
            # A service that has committed since the replay is compared next time.
            if head and replay.heads.get(spec.name.encode(), b"").split()[:1] == head.split()[:1]:
                if state != replay.state(spec):
                    self.differences[f"{stored.keys.snapshots(stream)} ({spec.name})"] = None
                right.append((spec, Projection(replay.state(spec), head)))
        if self._mend:
            change = Change()
            change.add("UNLINK", stored.keys.snapshots(stream))
            await self._lock.apply(change)
            for spec, projection in right if replay.length >= SNAPSHOT_EVERY else ():
                await projections.save(spec, stream, projection)

    async def _note(self, keys: list[str], remedy: Change) -> bool:
        self.differences.update(dict.fromkeys(keys))
        return not self._mend or await self._lock.apply(remedy)


def _places(heads: dict[bytes, bytes], stored: Stored) -> dict[bytes, list[bytes]]:
    """Each head's id and token; nothing for one whose record retention has removed."""
    cut = position(stored.base.cut or b"0-0")
    parts = {service: head.split()[:2] for service, head in heads.items()}
    return {service: [] if _within(part, cut) else part for service, part in parts.items()}


def _within(head: list[bytes], cut: tuple[int, int]) -> bool:
    try:
        return position(head[0]) <= cut
    except (IndexError, ValueError):
        return False
