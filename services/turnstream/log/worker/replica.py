"""One replica of a service: it prepares, keeps its leases, and serves their partitions."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.contract.log import Health, Replica
from turnstream.log import Log, inboxes, metrics
from turnstream.log.leases import Phase, Share
from turnstream.log.service import Service
from turnstream.log.worker.context import Context
from turnstream.log.worker.partition import Partition
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15.0


class Worker:
    def __init__(self, service: Service, settings: Settings, log: Log) -> None:
        self._context = Context(service, settings, log)
        self._service, self._log = service, log
        self._partitions: dict[int, Partition] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._phase: Phase = "starting"
        self._trouble = "starting"
        self._outage: str | None = "not yet connected to Redis"
        self._fold = log.fold_signature(service.spec)
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self.address: str | None = None

    def health(self) -> Health:
        health = self._service.health()
        if self._phase == "starting":
            return replace(health, ready=False, note=health.note or self._trouble)
        return health

    def readiness(self) -> Health:
        health = self.health()
        return replace(health, ready=False, note=self._outage) if self._outage else health

    async def run(self, stop: asyncio.Event) -> None:
        """Serve until `stop` is set; then hand over at once, and finish what is in flight."""
        working = asyncio.create_task(self._work())
        try:
            while not stop.is_set():
                await self._beat()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), BEAT_SECONDS)
        finally:
            self._phase = "leaving"
            self._hold(Share(0, [], []))
            with suppress(TurnstreamError):
                await self._log.leases.beat(self._report(), "leaving")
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
                if error.message != self._trouble:
                    logger.warning("%s", error.message)
                self._trouble = error.message
            except Exception as error:
                logger.exception("the service failed, and will be tried again")
                self._trouble = f"the service raised {type(error).__name__}; see its log"
            await asyncio.sleep(pause)
            pause = BEAT_SECONDS if self._outage else min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _report(self) -> Replica:
        name = self._context.spec.name
        return Replica(
            self.id,
            name,
            self.health(),
            self.address,
            fold=self._fold,
            hurried=self._context.under_pressure,
        )

    async def _beat(self) -> None:
        try:
            share = await self._log.leases.beat(self._report(), self._phase)
            await inboxes.register(self._log.store, [self._context.spec.inbox])
        except Unavailable as outage:
            if outage.message != self._outage:
                logger.warning("%s", outage.message)
            self._outage = outage.message
            return
        self._outage = None
        self._context.set_clock(share.now_ms)
        self._hold(share)

    def _hold(self, share: Share) -> None:
        for number in self._partitions.keys() - share.held:
            closing = asyncio.create_task(self._partitions.pop(number).close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        for number in share.held - self._partitions.keys():
            inherited_ms = share.now_ms if number in share.inherited else 0
            keys = self._log.store.partitions[number]
            self._partitions[number] = Partition(self._context, keys, inherited_ms)
        metrics.PARTITIONS_OWNED.labels(self._context.spec.name).set(len(self._partitions))
