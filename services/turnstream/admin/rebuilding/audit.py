"""Comparing one partition with what its records add up to, while commits go on.

While the journal exists, each commit notes there how it moved counters, and where each stream
stood before. So the counters can be compared as of the instant at which the journal began.
"""

from msgspec.structs import astuple

from turnstream.admin.rebuilding.recount import counter_errors, index_errors
from turnstream.admin.rebuilding.replay import Replay
from turnstream.admin.stored import Stored, read_stored, readable_summary
from turnstream.contract.log import Stream
from turnstream.insight import counting, index, summary
from turnstream.log import Log
from turnstream.log.keys import stream_named
from turnstream.log.maintenance import LAPSE_MS, Change, Lock
from turnstream.log.ownership import OWNED_TABLES
from turnstream.log.projections import SNAPSHOT_EVERY, Projection
from turnstream.log.service import Tally, tally_of
from turnstream.log.streams import position


class Audit:
    def __init__(self, log: Log, *, mend: bool, summaries: bool = True) -> None:
        """Without `summaries`, the stored ones are taken to be right."""
        self._log, self._store, self._specs = log, log.store, log.specs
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
        journal = Change().add("HSET", keys.journal, "", "")
        await lock.apply(journal.add("PEXPIRE", keys.journal, LAPSE_MS))

        names = {key async for key in self._store.scan(keys.prefix)}
        # Those with records, and those of which anything else is left.
        streams = set(filter(None, map(keys.stream_at, names)))
        streams |= {Stream("session", name) async for name in self._store.members(keys.sessions)}
        streams |= {stream_named(name) async for name in self._store.members(keys.oldest)}
        async for stored in read_stored(self._log, keys, streams):
            await self._stream(stored)
        start = keys.counter("")
        tables = self._owned({key.removeprefix(start) for key in names if key.startswith(start)})
        errors = (counter_errors(lock, tables, self._tally), index_errors(lock, self._members))
        for each in errors:
            async for key, remedy in each:
                await self._note([key], remedy)
        # Only a lock that never lapsed vouches for the journal.
        await lock.confirm()
        self.unread |= self._unread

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
        replay = Replay(stored, zone=stored.zone if self._summaries else "")
        first_new, _, summary_then = (stored.journal or b"").partition(b" ")
        async for page in stored.pages():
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
            stored = await stored.again()
            await replay.catch_up(stored)
        if stored.has_snapshots:
            await self._snapshots(stored, replay)

    async def _settle(self, stored: Stored, replay: Replay) -> bool:
        """False if a commit came before the remedy."""
        keys, stream, change, wrong = stored.keys, stored.stream, stored.unchanged(), []
        if _places(stored.heads, stored) != _places(replay.heads, stored):
            wrong.append(keys.heads(stream))
            stored.set_heads(change, replay.heads)

        first = replay.oldest
        if stored.exists != (stored.oldest is not None):
            wrong.append(keys.oldest)
            stored.set_oldest(change, (first or 0) if stored.exists else None)
        elif first and self._mend and first < (stored.oldest or 0):
            # It is only a hint of when to look, so being late is no difference to report.
            stored.set_oldest(change, first)

        moves, now = Tally(), readable_summary(stored.summary)
        if stream.kind == "session":
            trusted = now.zone and (replay.unread or not self._summaries)
            right = (now if trusted else replay.summary) if stored.exists else None
            if right != (now if stored.summary else None):
                wrong.append(keys.summary(stream.id))
            elif stored.exists != (stored.active is not None):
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
            state, head = astuple(await projections.read(spec, stream))
            # A service that has committed since the replay is compared next time.
            if head and replay.heads.get(spec.name.encode(), b"").split()[:1] == head.split()[:1]:
                if state != replay.state(spec):
                    self.differences[f"{stored.keys.snapshots(stream)} ({spec.name})"] = None
                right.append((spec, Projection(replay.state(spec), head)))
        if self._mend:
            await self._lock.apply(Change().unlink(stored.keys.snapshots(stream)))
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
