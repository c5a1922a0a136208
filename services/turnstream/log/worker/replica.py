"""One replica of a service: it prepares, and serves the partitions whose leases it holds."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from msgspec.structs import replace

from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.contract.log import Replica
from turnstream.log import Log, inboxes
from turnstream.log.connection import is_outage
from turnstream.log.keys import PartitionKeys
from turnstream.log.leases import Share
from turnstream.log.service import Service
from turnstream.log.worker.context import Context
from turnstream.log.worker.handling import Handling
from turnstream.log.worker.holder import BEAT_SECONDS, LeaseHolder
from turnstream.log.worker.lanes import Lanes, Stale
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10.0
_RESTART_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15.0


class Partition:
    """Served for as long as its lease is held."""

    def __init__(self, context: Context, keys: PartitionKeys, inherited_ms: int) -> None:
        """`inherited_ms` is when it was taken from a replica that died."""
        self._context, self._keys = context, keys
        self._handling = Handling(context, keys, inherited_ms)
        self._lanes = Lanes(context, keys, self._handling)
        self._task = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        while not self._lanes.closing:
            started = monotonic()
            try:
                await self._lanes.run()
            except* (Stale, Unavailable):
                pass
            except* Exception as group:
                for error in group.exceptions:
                    if not is_outage(error):
                        logger.error("partition %d starts over", self._keys.number, exc_info=error)
            if not self._lanes.closing:
                self._lanes = Lanes(self._context, self._keys, self._handling)
                await asyncio.sleep(started + _RESTART_SECONDS - monotonic())

    async def close(self) -> None:
        """Finish what is in flight, and start nothing more."""
        self._lanes.closing = True
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                while self._lanes.in_flight and not self._task.done():
                    await asyncio.sleep(0.01)
        self._task.cancel()
        await asyncio.wait([self._task])


class Worker(LeaseHolder):
    def __init__(self, service: Service, settings: Settings, log: Log) -> None:
        super().__init__(log)
        self._service, self._context = service, Context(service, settings, log)
        self._partitions: dict[int, Partition] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._hindrance = "starting"
        self._fold = log.fold_signature(service.spec)

    async def run(self, stop: asyncio.Event) -> None:
        """What is in flight is finished after the handover."""
        working = asyncio.create_task(self._work())
        try:
            await super().run(stop)
        finally:
            await asyncio.gather(*self._closing)
            working.cancel()
            await asyncio.wait([working])

    async def _work(self) -> None:
        await self._persist(self._service.prepare)
        if self._phase == "starting":
            self._phase = "serving"
        logger.info("the %s worker is serving", self._context.spec.name)
        await self._persist(self._service.run)

    async def _persist(self, work: Callable[[], Awaitable[None]]) -> None:
        pause = BEAT_SECONDS
        while True:
            try:
                return await work()
            except TurnstreamError as error:
                if error.message != self._hindrance:
                    logger.warning("%s", error.message)
                self._hindrance = error.message
            except Exception as error:
                logger.exception("the service failed, and will be tried again")
                self._hindrance = f"the service raised {type(error).__name__}; see its log"
            await asyncio.sleep(pause)
            pause = BEAT_SECONDS if self._outage else min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _report(self) -> Replica:
        name, health = self._context.spec.name, self._service.health()
        if self._phase == "starting":
            health = replace(health, ready=False, note=health.note or self._hindrance)
        hurried = self._context.under_pressure
        return Replica(self.id, name, health, self.address, fold=self._fold, hurried=hurried)

    async def _hold(self, share: Share) -> None:
        if self._phase != "leaving":
            self._context.set_clock(share.now_ms)
        for number in self._partitions.keys() - share.held:
            closing = asyncio.create_task(self._partitions.pop(number).close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        for number in share.held - self._partitions.keys():
            inherited_ms = share.now_ms if number in share.inherited else 0
            keys = self._log.store.partitions[number]
            self._partitions[number] = Partition(self._context, keys, inherited_ms)
        if share.held:
            await inboxes.register(self._log.store, [self._context.spec.inbox])
