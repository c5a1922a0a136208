"""Keeping a long run of events close to the workers, so that live ones do not queue behind it."""

import asyncio
import time

from turnstream.client import Client
from turnstream.contract.log import INBOXES, Event

# Enough for several long sessions, since each is handled in order, on one core.
_MOST_WAITING = 400
_PATIENCE_SECONDS = 60.0


class Pace:
    def __init__(self, client: Client) -> None:
        self._client, self._sent = client, 0
        self._has_workers = True

    async def send(self, event: Event) -> None:
        await self._client.publish(event)
        self._sent += 1
        if self._sent % _MOST_WAITING == 0:
            await self.wait(_MOST_WAITING)

    async def wait(self, most: int = 0) -> bool:
        """Until `most` events wait, or none that is ours. False if the workers do nothing."""
        began = moved = time.monotonic()
        before = None
        while self._has_workers:
            status, now = await self._client.status(), time.monotonic()
            waiting = sum(status.backlog.get(inbox, 0) for inbox in INBOXES)
            oldest = max(status.oldest_seconds.get(inbox, 0) for inbox in INBOXES)
            if waiting <= most or oldest < now - began - 1:
                break
            if waiting != before:
                before, moved = waiting, now
            has_replicas = bool(status.replicas) or status.starting
            self._has_workers = has_replicas and now - moved < _PATIENCE_SECONDS
            await asyncio.sleep(0.5 if most else 0.2)
        return self._has_workers
