"""One reading of an inbox, with a lane for each stream. Any error ends it, caches and all."""

import asyncio
import logging
from collections import OrderedDict, deque
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from turnstream.contract.errors import TurnstreamError
from turnstream.contract.log import Stream
from turnstream.log import inboxes
from turnstream.log.commit import Committer, Result
from turnstream.log.keys import PartitionKeys
from turnstream.log.projections import Projection, snapshot_due
from turnstream.log.streams import Entry
from turnstream.log.subscriber import subscribe
from turnstream.log.worker.context import Context
from turnstream.log.worker.handling import Handling, Prepared
from turnstream.log.worker.intake import Arrival, receive

logger = logging.getLogger(__name__)

PARTITION_BYTES = 4 * 1024 * 1024
LANE_BYTES = 64 * 1024
CACHED_PROJECTIONS = 256
_RETRY_SECONDS = 0.1
_LONGEST_RUN = 32


class Stale(Exception):
    """Redis is not as this reading believed: another replica was first, or writes were lost."""


class _Spilled(NamedTuple):
    id: bytes
    size: int


@dataclass(slots=True)
class _Lane:
    projection: Projection | None = None
    queue: deque[Arrival | _Spilled] = field(default_factory=deque)
    """Past `LANE_BYTES`, only ids: a stuck stream must not use up its partition's room."""
    size: int = 0
    stride: int = 1
    """How many events one step may hold. It grows while none turns out to be a repeat."""
    ahead: Prepared | None = None
    """The next event's step, made while the last one was being committed."""


class Lanes:
    def __init__(self, context: Context, keys: PartitionKeys, handling: Handling) -> None:
        self._context, self._keys, self._handling = context, keys, handling
        self._store = context.log.store
        self._inbox = context.spec.inbox
        self._committer = Committer(context.log, keys, context.spec)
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
            await subscribe(self._store, self._keys.inbox(self._inbox), self._queue, last_id="0")

    def _receive(self, entry: Entry) -> Arrival:
        return receive(self._context.spec, *entry, self._keys.number, len(self._store.partitions))

    async def _queue(self, entries: Iterable[Entry]) -> None:
        for arrival in map(self._receive, entries):
            lane = self._lanes.get(arrival.stream)
            if lane is None:
                lane = self._idle.pop(arrival.stream, None) or _Lane()
                self._lanes[arrival.stream] = lane
                self._start(self._serve(arrival.stream, lane))
            if lane.queue and lane.size + arrival.size > LANE_BYTES:
                lane.queue.append(_Spilled(arrival.id, arrival.size))
            else:
                lane.queue.append(arrival)
                self._resize(lane, arrival.size)
        while self._size > PARTITION_BYTES:
            self._room.clear()
            await self._room.wait()

    def _start(self, serving: Coroutine[None, None, None]) -> None:
        try:
            self._tasks.create_task(serving)
        except RuntimeError:
            # The subscriber may deliver once more while this reading ends.
            serving.close()

    def _resize(self, lane: _Lane, by: int) -> None:
        lane.size += by
        self._size += by
        if self._size <= PARTITION_BYTES:
            self._room.set()

    async def _serve(self, stream: Stream, lane: _Lane) -> None:
        first, lane.stride = True, 1
        while lane.queue and not self.closing:
            arrival = lane.queue[0]
            if isinstance(arrival, _Spilled):
                await self._refill(lane)
                continue
            self.in_flight += 1
            prepared, lane.ahead = lane.ahead, None
            if prepared := prepared or await self._attempt(arrival, lane.projection, first):
                await self._commit(lane, prepared)
                first = False
            self.in_flight -= 1
            if not prepared:
                await asyncio.sleep(_RETRY_SECONDS)
        del self._lanes[stream]
        if lane.projection and stream.kind != "throwaway":
            self._idle[stream] = lane
            if len(self._idle) > CACHED_PROJECTIONS:
                self._idle.popitem(last=False)

    async def _refill(self, lane: _Lane) -> None:
        """Reads again as many of the lane's next events as it has room for, and at least one."""
        wanted, size = list[bytes](), lane.size
        for spilled in takewhile(lambda each: isinstance(each, _Spilled), lane.queue):
            if (size := size + spilled.size) > LANE_BYTES and wanted:
                break
            wanted.append(spilled.id)
        entries = await inboxes.fetch(self._store, self._keys, self._inbox, wanted)
        if len(entries) < len(wanted):
            raise Stale
        for place, entry in enumerate(entries):
            arrival = lane.queue[place] = self._receive(entry)
            self._resize(lane, arrival.size)

    async def _attempt(
        self, arrival: Arrival, projection: Projection | None, first: bool = False
    ) -> Prepared | None:
        async with self._context.slots:
            return (
                None if self.closing else await self._handling.attempt(arrival, projection, first)
            )

    async def _commit(self, lane: _Lane, first: Prepared) -> None:
        step = first.step
        committing = self._committer.submit(step)
        run, ahead = await self._work_ahead(lane, first)
        result = await committing
        if result.verdict == "gone" and self._context.has_passed(step.deadline_ms):
            # Its publisher took it back, which says nothing against this reading.
            result = replace(result, verdict="expired")
        if result.verdict == "broken":
            problem = TurnstreamError("a key that it would write to holds another kind of value")
            lane.stride = 1
            await self._commit(lane, self._handling.give_up(first.arrival, problem))
            return
        if result.verdict in ("refused", "gone"):
            self._context.refused.inc()
            if result.verdict == "refused":
                self._handling.mark_tried(first.arrival)
            else:
                self._handling.forget(first.arrival)
            raise Stale

        self._finished(lane, run[: result.events], result)
        whole = result.verdict == "appended" and result.events == len(run)
        lane.stride = min(4 * lane.stride, _LONGEST_RUN) if whole else 1
        lane.projection = first.before or lane.projection
        if result.verdict == "appended":
            context, stream = self._context, step.stream
            lane.projection = Projection(run[result.events - 1].state, result.head)
            if ahead and whole:
                following = replace(ahead.step, head=result.head)
                lane.ahead = replace(ahead, step=following, before=lane.projection)
            if snapshot_due(step.head, result.head):
                await context.log.projections.save(context.spec, stream, lane.projection)

    async def _work_ahead(
        self, lane: _Lane, first: Prepared
    ) -> tuple[list[Prepared], Prepared | None]:
        """Handle a backlog's next events without waiting for the commit, to share it if they can.

        Returns those that do, and one that came too late for that.
        """
        run = [first]
        if not first.step.records or first.arrival.awaited:
            return run, None
        ids = {first.step.event_id}
        for arrival in list(islice(lane.queue, 1, lane.stride)):
            if isinstance(arrival, _Spilled) or arrival.awaited or not arrival.event:
                break
            prepared = await self._attempt(arrival, Projection(run[-1].state))
            if not (prepared and prepared.step.records) or prepared.step.event_id in ids:
                break
            if not self._committer.join(first.step, prepared.step):
                return run, prepared
            run.append(prepared)
            ids.add(prepared.step.event_id)
        return run, None

    def _finished(self, lane: _Lane, run: list[Prepared], result: Result) -> None:
        context, now_ms = self._context, self._context.now_ms()
        context.outcomes[result.verdict].inc(len(run))
        for prepared in run:
            arrival = prepared.arrival
            lane.queue.popleft()
            self._handling.forget(arrival)
            context.commit_seconds.observe(max(now_ms - arrival.time, 0) / 1000)
            if result.verdict == "appended":
                context.service.committed(
                    arrival.event, [record for record, _ in prepared.step.marked]
                )
            elif result.verdict == "dead":
                context.dead_letters.inc()
                logger.warning("an event is now a dead letter: %s", prepared.step.reason)
        self._resize(lane, -sum(prepared.arrival.size for prepared in run))
