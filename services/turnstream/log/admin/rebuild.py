"""Recreating, or checking, everything that is derived from records."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import chain

from turnstream.contract.log import Rebuilt, Stream
from turnstream.log import Log
from turnstream.log.admin.staging import Heads
from turnstream.log.admin.tally import Tally, add_up, moves_of
from turnstream.log.keys import PartitionKeys
from turnstream.log.projections import SNAPSHOT_EVERY, Projection
from turnstream.log.service import Spec
from turnstream.log.shared import EACH_KEY, batches
from turnstream.log.streams import pages, time_of

_PAUSE_MS = 5000


async def rebuild(log: Log, specs: Sequence[Spec], *, verify: bool) -> Rebuilt:
    """With `verify`, differences are reported and none is mended."""
    await log.store.connect()
    work = _Rebuild(log, specs, mend=not verify)
    for keys in log.store.partitions:
        async with _paused(log, keys):
            streams = await work.counters_and_heads(keys)
        for stream in streams:
            await work.snapshots(keys, stream)
    return Rebuilt(work.streams, work.records, work.differences)


@asynccontextmanager
async def _paused(log: Log, keys: PartitionKeys) -> AsyncIterator[None]:
    """Commits wait meanwhile. The pause lapses by itself if this process dies."""

    async def pause() -> None:
        await log.store.run(EACH_KEY, [keys.paused], "SET", 1, "PX", _PAUSE_MS)

    async def keep_paused() -> None:
        while True:
            await asyncio.sleep(1)
            await pause()

    await pause()
    renewing = asyncio.create_task(keep_paused())
    try:
        yield
    finally:
        renewing.cancel()
        await asyncio.wait([renewing])
        await log.store.call("DEL", keys.paused)
    if not renewing.cancelled():
        renewing.result()


class _Rebuild:
    def __init__(self, log: Log, specs: Sequence[Spec], *, mend: bool) -> None:
        self._log, self._store, self._specs, self._mend = log, log.store, specs, mend
        self.streams = self.records = 0
        self.differences: list[str] = []

    async def counters_and_heads(self, keys: PartitionKeys) -> list[Stream]:
        names = {key async for key in self._store.scan(keys.prefix)}
        streams = [stream for key in sorted(names) if (stream := keys.stream_at(key))]
        tally, listed = Tally(), {}
        for stream in streams:
            heads = Heads()
            async for page in pages(self._store, keys.records(stream)):
                tally.update(await add_up(self._store, keys, moves_of(self._specs, page)))
                heads.advance(page)
                if stream.kind == "session":
                    listed[stream.id.encode()] = time_of(page[-1][0])
            self.streams += 1
            self.records += heads.length
            await self._settle_hash(keys.heads(stream), heads)
        # What an unfinished erasure has yet to take out is still counted.
        for key in (key for key in names if key.startswith(keys.erasing(""))):
            async for page in pages(self._store, key):
                tally.update(await add_up(self._store, keys, moves_of(self._specs, page)))

        tables: defaultdict[str, dict[bytes, bytes]] = defaultdict(dict)
        for (table, field), count in tally.items():
            if count:
                tables[keys.counter(table)][field] = b"%d" % count
        for key in tables.keys() | {key for key in names if key.startswith(keys.counter(""))}:
            await self._settle_hash(key, tables[key])
        await self._settle_listing(keys.sessions, listed)
        return streams

    async def _settle_hash(self, key: str, right: dict[bytes, bytes]) -> None:
        stored = await self._store.call("HGETALL", key)
        if not self._differs(key, stored, right):
            return
        for some in batches(list(stored.keys() - right.keys()), 1000):
            await self._store.call("HDEL", key, *some)
        for pairs in batches(list(right.items() - stored.items()), 1000):
            await self._store.call("HSET", key, *chain.from_iterable(pairs))

    async def _settle_listing(self, key: str, right: dict[bytes, int]) -> None:
        stored = set(await self._store.call("ZRANGE", key, 0, -1))
        if not self._differs(key, stored, right.keys()):
            return
        for session_id in stored - right.keys():
            await self._store.call("ZREM", key, session_id)
        for session_id in right.keys() - stored:
            await self._store.call("ZADD", key, right[session_id], session_id)

    async def snapshots(self, keys: PartitionKeys, stream: Stream) -> None:
        projections = self._log.projections
        right = []
        for spec in self._specs:
            state, head = await projections.read(spec, stream)
            folded = await projections.from_nothing(spec, stream, head)
            self._differs(f"{keys.snapshots(stream)} ({spec.name})", state, folded)
            right.append((spec, Projection(folded, head)))
        if self._mend:
            await self._store.call("UNLINK", keys.snapshots(stream))
            if await self._log.streams.length(stream) >= SNAPSHOT_EVERY:
                for spec, projection in right:
                    await projections.save(spec, stream, projection)

    def _differs(self, what: str, stored: object, right: object) -> bool:
        """Notes a difference, and says whether to mend it."""
        if stored != right:
            self.differences.append(what)
        return self._mend and stored != right
