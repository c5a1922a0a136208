"""Removing old records and idle sessions, a few streams at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import takewhile

from msgspec.structs import replace

from turnstream.admin.erasure import retired
from turnstream.admin.erasure.removal import (
    attachments_of,
    erase_from_feed,
    remove_records,
    remove_stream,
    unlink_stream,
)
from turnstream.admin.rebuilding.replay import Replay
from turnstream.admin.stored import (
    FIRST_PAGE,
    STREAMS_AT_ONCE,
    Stored,
    age_from,
    common_fields,
    read_stored,
    service_of,
)
from turnstream.log import Log
from turnstream.log.commit import DAY_MS, REMEMBER_MS, event_digest
from turnstream.log.forgotten import read_cuts, write_cuts
from turnstream.log.keys import PartitionKeys, stream_named
from turnstream.log.maintenance import Busy, Change, Lock, locked
from turnstream.log.service import Tally
from turnstream.log.streams import Entry, time_of

IDLE_AGENT_MS = 366 * DAY_MS
_LONGEST_DELAY_MS = 3600 * 1000
_MOST_AT_ONCE = 2000
_LOCK_SECONDS = 2.0
_PAUSE_SECONDS = 0.002

Expired = Callable[[str], bool]
"""Whether a table is of a time that nothing reads any more."""


async def expire_idle(log: Log, idle_ms: int) -> None:
    """Waiting events stay: a session that has one is not idle, and starts afresh with it."""
    cutoff, last_times = await log.store.now_ms() - idle_ms, dict[str, int]()

    async def expire(lock: Lock, stored: Stored) -> bool:
        if (stored.active or 0) <= cutoff and await remove_stream(lock, stored, if_unchanged=True):
            last_times[stored.stream.id] = time_of(stored.last_id or b"0")
        return True

    for keys in log.store.partitions:
        await _each_due(log, keys, keys.sessions, cutoff, expire)
        if last_times:
            await erase_from_feed(log.store, keys, [*last_times], max(last_times.values()))
        last_times.clear()


async def apply_retention(log: Log, kept_ms: int, expired: Expired) -> None:
    retention = _Retention(await log.store.now_ms(), kept_ms, expired)
    for keys in log.store.partitions:
        await _each_due(log, keys, keys.oldest, retention.cutoff, retention.trim)
        await _drop_spent_cuts(log, keys, retention.delay_ms)


async def _each_due(
    log: Log,
    keys: PartitionKeys,
    due: str,
    cutoff: int,
    act: Callable[[Lock, Stored], Awaitable[bool]],
) -> None:
    """`act` returns False for a stream that it must leave as it is."""
    left = 0
    span = ("ZRANGE", due, "-inf", cutoff, "BYSCORE", "LIMIT")
    with suppress(Busy):
        while names := await log.store.call(*span, left, STREAMS_AT_ONCE):
            kind = "session:" if due == keys.sessions else ""
            streams = [stream_named(kind + name.decode()) for name in names]
            async with locked(log.store, keys, _LOCK_SECONDS) as lock:
                async for stored in read_stored(log, keys, streams):
                    left += not await act(lock, stored)
            # An erase that is waiting gets its chance at the lock.
            await asyncio.sleep(_PAUSE_SECONDS)


class _Retention:
    def __init__(self, now: int, kept_ms: int, expired: Expired) -> None:
        self._expired = expired
        self._now, self.cutoff = now, now - max(kept_ms, 1)
        self._remember_ms = min(REMEMBER_MS, kept_ms)
        self.delay_ms = min(_LONGEST_DELAY_MS, kept_ms // 24)
        """A stream is read whole to find its oldest record, so a long one only this often."""

    async def trim(self, lock: Lock, stored: Stored) -> bool:
        """Moves a page of a stream's oldest records into its base, or the rest of it to no one."""
        replay, page = Replay(stored), stored.first_page
        if not page and replay.unread:
            return False
        old = list(takewhile(lambda e: age_from(e) <= self.cutoff and replay.read(e), page))
        for entry in old:
            replay.add(entry)
        tally, everything = await replay.tally(), len(old) == stored.length
        change = stored.unchanged() if everything else Change()
        change.unlink(*attachments_of(stored, old))
        if everything and self._leaves_whole(stored, tally):
            if replay.unread:
                return False
            self._remove(change, stored, tally)
        else:
            self._cut(change, stored, replay, old, tally)
            if everything:
                stored.set_oldest(change, self._now)
        await lock.apply(change)
        # After a whole page, the stream is still due, and so is looked at again at once.
        return len(old) == len(page) or await self._trim_behind(lock, await stored.again())

    async def _trim_behind(self, lock: Lock, stored: Stored) -> bool:
        """Old records that came after newer ones. With none left, it notes when to look again."""
        replay, old, oldest = Replay(stored), list[Entry](), self._now
        async for entry in stored.entries():
            age = age_from(entry)
            if age <= self.cutoff and len(old) < _MOST_AT_ONCE and replay.read(entry):
                replay.add(entry)
                old.append(entry)
            else:
                oldest = min(oldest, age)
        if old:
            # A base's cut lies before every record that stays.
            cut = stored.base.cut or b"%d-0" % (time_of(stored.first_page[0][0]) - 1)
            base = replace(replay.as_base(self._current(await replay.tally())), cut=cut)
            return await remove_records(lock, stored, old, base)
        change = stored.unchanged()
        if oldest > self.cutoff and stored.length > FIRST_PAGE:
            oldest = max(oldest, self.cutoff + self.delay_ms)
        stored.set_oldest(change, oldest)
        return await lock.apply(change) and oldest > self.cutoff

    def _leaves_whole(self, stored: Stored, tally: Tally) -> bool:
        """An agent keeps its profile and its mounted items long after its last record."""
        if stored.stream.kind == "session" or not stored.exists:
            return True
        idle_ms = self._now - time_of(stored.last_id or stored.base.cut)
        return idle_ms > IDLE_AGENT_MS and not any(tally.values())

    def _remove(self, change: Change, stored: Stored, tally: Tally) -> None:
        """What it counted stays counted, as if it had had no session."""
        kept = Tally(tally)
        kept.subtract(unlink_stream(change, stored, tally))
        if stored.exists:
            kept[retired.note_of(stored)] = 1
        change.count(stored.keys.loose_counter, self._current(kept))
        # A record that was old when it came must still count once if it is sent again.
        remaining = time_of(stored.last_id or b"0") + self._remember_ms - self._now
        change.add("PEXPIRE", stored.keys.seen(stored.stream), max(remaining, 0))

    def _cut(
        self, change: Change, stored: Stored, replay: Replay, old: list[Entry], tally: Tally
    ) -> None:
        keys, stream, current = stored.keys, stored.stream, self._current(tally)
        if not (old or stored.base.cut):
            return
        spent = Tally({place: by for place, by in tally.items() if place not in current})
        change.count(keys.counter, spent, -1)
        replay.as_base(current).write(change, keys.base(stream))
        if old:
            time, _, sequence = old[-1][0].partition(b"-")
            change.add("XTRIM", keys.records(stream), "MINID", b"%s-%d" % (time, int(sequence) + 1))
        for entry in old:
            if time_of(entry[0]) + self._remember_ms <= self._now:
                digest = event_digest(service_of(entry), common_fields(entry).event_id)
                change.add("HDEL", keys.seen(stream), digest)

    def _current(self, tally: Tally) -> Tally:
        return Tally({place: by for place, by in tally.items() if not self._expired(place[0])})


async def _drop_spent_cuts(log: Log, keys: PartitionKeys, delay_ms: int) -> None:
    """A note that a counter was forgotten matters only while an earlier record is kept."""
    if not await read_cuts(log.store, keys):
        return
    with suppress(Busy):
        async with locked(log.store, keys, 0) as lock:
            first = await log.store.call("ZRANGE", keys.oldest, 0, 0, "WITHSCORES")
            horizon = float(first[1]) - delay_ms if first else await log.store.now_ms()
            cuts = await read_cuts(log.store, keys)
            await write_cuts(lock, {n: None for n, cut in cuts.items() if time_of(cut) < horizon})
