"""One replica of the relay: it keeps its leases, and delivers their partitions' feeds."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress

from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.contract.log import Health, Replica
from turnstream.contract.relay import RELAY
from turnstream.log import Log, metrics
from turnstream.log.groups import Group
from turnstream.log.leases import Phase
from turnstream.log.service import Spec
from turnstream.relay.delivery import Delivery
from turnstream.relay.otlp import OtlpReceiver
from turnstream.relay.receivers import Receiver, group_of, named_webhooks, otlp_signals
from turnstream.relay.sender import Sender
from turnstream.relay.webhooks import WebhookReceiver, check_types
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

_BEAT_SECONDS = 0.25
_CANCEL_AGAIN_SECONDS = 1.0


def _receivers(settings: Settings, specs: Sequence[Spec]) -> Iterable[Receiver]:
    record_types = [str(kind.__struct_config__.tag) for spec in specs for kind in spec.records]
    for name, webhook in named_webhooks(settings).items():
        check_types(webhook, record_types)
        yield WebhookReceiver(name, webhook, settings.webhook_timeout)
    yield from map(OtlpReceiver, otlp_signals())


class Relay:
    def __init__(self, settings: Settings, log: Log, specs: Sequence[Spec]) -> None:
        self._log = log
        self._senders = [Sender(receiver) for receiver in _receivers(settings, specs)]
        self._deliveries: dict[int, list[asyncio.Task[None]]] = {}
        self._outage: str | None = "not yet connected to Redis"
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self.address: str | None = None

    def readiness(self) -> Health:
        """A receiver that fails is no fault of this replica's, which stays ready."""
        problems = {sender.receiver.name: sender.problem for sender in self._senders}
        return Health(ready=not self._outage, details={"receivers": problems}, note=self._outage)

    async def run(self, stop: asyncio.Event) -> None:
        names = ", ".join(sender.receiver.name for sender in self._senders)
        logger.info("the relay delivers to %s", names or "nobody: no receiver is set")
        try:
            while not stop.is_set():
                await self._beat()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), _BEAT_SECONDS)
        finally:
            await self._hold([])
            with suppress(TurnstreamError):
                await self._log.leases.beat(self._report(), "leaving")
            for sender in self._senders:
                await sender.receiver.close()

    def _report(self) -> Replica:
        return Replica(self.id, RELAY, Health(details=self.readiness().details), self.address)

    async def _beat(self) -> None:
        # One with no receiver must not take partitions from those that have some.
        phase: Phase = "serving" if self._senders else "starting"
        try:
            share = await self._log.leases.beat(self._report(), phase)
        except Unavailable as outage:
            if outage.message != self._outage:
                logger.warning("%s", outage.message)
            self._outage = outage.message
        else:
            self._outage = None
            await self._hold(share.held)

    async def _hold(self, held: list[int]) -> None:
        """What a lost partition has in flight stays pending, for its next holder to claim."""
        lost = [task for n in self._deliveries.keys() - held for task in self._deliveries.pop(n)]
        # Before Python 3.12, `wait_for` inside a library can swallow a cancellation.
        while lost := [task for task in lost if task.cancel()]:
            await asyncio.wait(lost, timeout=_CANCEL_AGAIN_SECONDS)
        for number in held - self._deliveries.keys():
            self._deliveries[number] = [
                asyncio.create_task(self._delivery(number, sender).run())
                for sender in self._senders
            ]
        metrics.PARTITIONS_OWNED.labels(RELAY).set(len(self._deliveries))

    def _delivery(self, partition: int, sender: Sender) -> Delivery:
        store, name = self._log.store, group_of(sender.receiver.name)
        return Delivery(Group(store, store.partitions[partition].feed, name), sender)
