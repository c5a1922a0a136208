"""A process that keeps leases on partitions: a service's worker, or the relay."""

import asyncio
import logging
import os
import secrets
import socket
from abc import ABC, abstractmethod
from contextlib import suppress

from msgspec.structs import replace

from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.contract.log import Health, Replica
from turnstream.log import Log, metrics
from turnstream.log.leases import Phase, Share

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.25


class LeaseHolder(ABC):
    def __init__(self, log: Log) -> None:
        self._log = log
        self._phase: Phase = "starting"
        self._outage: str | None = "not yet connected to Redis"
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self.address: str | None = None

    @abstractmethod
    def _report(self) -> Replica: ...

    @abstractmethod
    async def _hold(self, share: Share) -> None:
        """Serve these partitions from now on, and no others."""

    def readiness(self) -> Health:
        health = self._report().health
        return replace(health, ready=False, note=self._outage) if self._outage else health

    async def run(self, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, and then hand over at once."""
        try:
            while not stop.is_set():
                await self._beat()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), BEAT_SECONDS)
        finally:
            self._phase = "leaving"
            await self._hold(Share(0, [], []))
            with suppress(TurnstreamError):
                await self._log.leases.beat(self._report(), "leaving")

    async def _beat(self) -> None:
        report = self._report()
        try:
            share = await self._log.leases.beat(report, self._phase)
            await self._hold(share)
        except Unavailable as outage:
            if outage.message != self._outage:
                logger.warning("%s", outage.message)
            self._outage = outage.message
        else:
            self._outage = None
            metrics.PARTITIONS_OWNED.labels(report.service).set(len(share.held))
