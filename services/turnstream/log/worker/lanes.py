"""One reading of an inbox, with a lane for each stream. Any error ends it, caches and all."""

import asyncio
import logging
from collections import OrderedDict, deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from turnstream.contract.errors import TurnstreamError
from turnstream.contract.log import Stream
from turnstream.log.commit import Result
from turnstream.log.keys import PartitionKeys
from turnstream.log.projections import Projection, snapshot_due
from turnstream.log.streams import Entry, time_of
from turnstream.log.worker.committer import Committer
from turnstream.log.worker.context import Context
from turnstream.log.worker.handling import Handling, Prepared
from turnstream.log.worker.intake import Arrival, receive
from turnstream.log.worker.subscriber import subscribe

logger = logging.getLogger(__name__)

PARTITION_BYTES = 4 * 1024 * 1024
LANE_BYTES = 64 * 1024
CACHED_PROJECTIONS = 256
_RETRY_SECONDS = 0.1


class Stale(Exception):
    """Redis is not as this reading believed: another replica was first, or writes were lost."""


@dataclass(slots=True)
class _Lane:
    projection: Projection | None = None
    summary: bytes = b""
    queue: deque[Arrival | bytes] = field(default_factory=deque)
    """Past `LANE_BYTES`, only ids: a stuck stream must not use up its partition's room."""
    size: int = 0


class Lanes:
    def __init__(self, context: Context, keys: PartitionKeys, handling: Handling) -> None:
        self._context, self._keys, self._handling = context, keys, handling
        self._store = context.log.store
        self._inbox = keys.inbox(context.spec.inbox)
        self._committer = Committer(self._store, keys, context.spec)
        self._tasks = asyncio.TaskGroup()
        self._lanes: dict[Stream, _Lane] = {}
        self._idle: OrderedDict[Stream, _Lane] = OrderedDict()
        self._size = 0
        self._room = asyncio.Event()
        self.closing = False
        self.in_flight = 0

    async def run(self) -> None:
        async with self._tasks:
            self._tasks.create_task(self._committer.run())
            await subscribe(self._store, self._inbox, self._queue)

    def _receive(self, entry: Entry) -> Arrival:
        return receive(self._context.spec, *entry, self._keys.number, len(self._store.partitions))

    async def _queue(self, entries: list[Entry]) -> None:
        for arrival in map(self._receive, entries):
            lane = self._lanes.get(arrival.stream)
            if lane is None:
                lane = self._idle.pop(arrival.stream, None) or _Lane()
                self._lanes[arrival.stream] = lane
                self._tasks.create_task(self._serve(arrival.stream, lane))
            if lane.queue and lane.size + arrival.size > LANE_BYTES:
                lane.queue.append(arrival.id)
            else:
                lane.queue.append(arrival)
                self._resize(lane, arrival.size)
        # One turn of the loop for quick handlers and one for their commit, before the next read.
        for _ in range(2):
            await asyncio.sleep(0)
        while self._size > PARTITION_BYTES:
            self._room.clear()
            await self._room.wait()

    def _resize(self, lane: _Lane, by: int) -> None:
        lane.size += by
        self._size += by
        if self._size <= PARTITION_BYTES:
            self._room.set()

    async def _serve(self, stream: Stream, lane: _Lane) -> None:
        first = True
        while lane.queue and not self.closing:
            arrival = lane.queue[0]
            if isinstance(arrival, bytes):
                arrival = await self._fetch(lane, arrival)
            if await self._finish(lane, arrival, first):
                lane.queue.popleft()
                self._resize(lane, -arrival.size)
                first = False
            else:
                await asyncio.sleep(_RETRY_SECONDS)
        del self._lanes[stream]
        if lane.projection and stream.kind != "throwaway":
            self._idle[stream] = lane
            if len(self._idle) > CACHED_PROJECTIONS:
                self._idle.popitem(last=False)

    async def _fetch(self, lane: _Lane, entry_id: bytes) -> Arrival:
        entries = await self._store.call("XRANGE", self._inbox, entry_id, entry_id)
        if not entries:
            raise Stale
        arrival = lane.queue[0] = self._receive(entries[0])
        self._resize(lane, arrival.size)
        return arrival

    async def _finish(self, lane: _Lane, arrival: Arrival, first: bool) -> bool:
        """False when the entry is still in the inbox, to be tried again."""
        async with self._context.slots:
            if self.closing:
                return False
            self.in_flight += 1
            prepared = await self._handling.attempt(arrival, lane.projection, first)
        finished = prepared is not None and await self._commit(lane, arrival, prepared)
        self.in_flight -= 1
        return finished

    async def _commit(self, lane: _Lane, arrival: Arrival, prepared: Prepared) -> bool:
        context = self._context
        result = await self._committer.submit(replace(prepared.step, summary=lane.summary))
        lane.summary = result.summary
        if result.verdict == "broken":
            problem = TurnstreamError("a key that it would write to holds another kind of value")
            return await self._commit(lane, arrival, self._handling.give_up(arrival, problem))
        if result.verdict == "refused":
            context.refused.inc()
            self._handling.mark_tried(arrival)
            raise Stale
        self._handling.forget(arrival)
        if result.verdict == "gone":
            context.refused.inc()
            raise Stale

        context.outcomes[result.verdict].inc()
        context.commit_seconds.observe(max(context.now_ms() - time_of(arrival.id), 0) / 1000)
        lane.projection = prepared.before or lane.projection
        if result.verdict == "dead":
            context.dead_letters.inc()
            logger.warning("an event is now a dead letter: %s", prepared.step.reason)
        elif result.verdict == "appended":
            await self._appended(lane, arrival, prepared, result)
        return True

    async def _appended(
        self, lane: _Lane, arrival: Arrival, prepared: Prepared, result: Result
    ) -> None:
        context = self._context
        lane.projection = Projection(prepared.state, result.head)
        context.service.committed(arrival.event, prepared.records)
        if snapshot_due(prepared.step.head, result.head):
            await context.log.projections.save(context.spec, arrival.stream, lane.projection)
