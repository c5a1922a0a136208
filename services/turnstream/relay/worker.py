"""One replica of the relay: it keeps its leases, and delivers their partitions' feeds."""

import asyncio
import logging
from collections.abc import Iterable, Sequence

from turnstream.contract.log import Health, Replica
from turnstream.contract.relay import RELAY
from turnstream.log import Log
from turnstream.log.groups import Group
from turnstream.log.leases import Share
from turnstream.log.service import Spec
from turnstream.log.worker.holder import LeaseHolder
from turnstream.relay.delivery import Delivery
from turnstream.relay.otlp import OtlpSender
from turnstream.relay.receivers import group_of, named_webhooks, otlp_signals
from turnstream.relay.sender import Sender
from turnstream.relay.webhooks import WebhookSender, check_types
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

_CANCEL_AGAIN_SECONDS = 1.0


def _senders(settings: Settings, specs: Sequence[Spec]) -> Iterable[Sender]:
    record_types = [name for spec in specs for name in spec.record_types]
    for name, webhook in named_webhooks(settings).items():
        check_types(webhook, record_types)
        yield WebhookSender(name, webhook, settings.webhook_timeout)
    yield from map(OtlpSender, otlp_signals())


class Relay(LeaseHolder):
    def __init__(self, settings: Settings, log: Log, specs: Sequence[Spec]) -> None:
        super().__init__(log)
        self._senders = {each.name: each for each in _senders(settings, specs)}
        self._deliveries: dict[int, list[asyncio.Task[None]]] = {}
        # One with no receiver must not take partitions from those that have some.
        self._phase = "serving" if self._senders else "starting"

    async def run(self, stop: asyncio.Event) -> None:
        names = ", ".join(self._senders) or "nobody: no receiver is set"
        logger.info("the relay delivers to %s", names)
        try:
            await super().run(stop)
        finally:
            for sender in self._senders.values():
                if sender.endpoint:
                    await sender.endpoint.close()

    def _report(self) -> Replica:
        """A receiver that fails is no fault of this replica's, which stays ready."""
        problems = {name: sender.problem for name, sender in self._senders.items()}
        return Replica(self.id, RELAY, Health(details={"receivers": problems}), self.address)

    async def _hold(self, share: Share) -> None:
        """What a lost partition has in flight stays pending, for its next holder to claim."""
        running, store = self._deliveries, self._log.store
        lost = [task for number in running.keys() - share.held for task in running.pop(number)]
        # Before Python 3.12, `wait_for` inside a library can swallow a cancellation.
        while lost := [task for task in lost if task.cancel()]:
            await asyncio.wait(lost, timeout=_CANCEL_AGAIN_SECONDS)
        for number in share.held - running.keys():
            feed = store.partitions[number].feed
            running[number] = [
                asyncio.create_task(Delivery(Group(store, feed, group_of(name)), sender).run())
                for name, sender in self._senders.items()
            ]
