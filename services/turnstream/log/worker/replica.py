"""One replica of a service: it prepares, and serves the partitions whose leases it holds."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from turnstream.contract.errors import TurnstreamError
from turnstream.contract.log import Replica
from turnstream.log import Log, inboxes
from turnstream.log.leases import Share
from turnstream.log.service import Service
from turnstream.log.worker.context import Context
from turnstream.log.worker.holder import BEAT_SECONDS, LeaseHolder
from turnstream.log.worker.partition import Partition
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 15.0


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
