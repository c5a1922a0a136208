"""Sending to one receiver for every partition, and backing off while it fails."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from turnstream.relay import metrics
from turnstream.relay.messages import Record
from turnstream.relay.receivers import NotDelivered, Receiver

logger = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 3600.0


class Sender:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.problem: str | None = None
        self._stopped = False
        self._pause = 0.0
        self._not_before = 0.0
        self._asked_to_wait_until = 0.0
        self._one_at_a_time = asyncio.Lock()
        self._delivered = metrics.DELIVERED.labels(receiver.name)
        self._failures = metrics.FAILURES.labels(receiver.name)
        self._dropped = metrics.DROPPED.labels(receiver.name)
        self._up = metrics.RECEIVER_UP.labels(receiver.name)
        self._up.set(1)

    def _wait(self) -> float:
        return max(self._not_before, self._asked_to_wait_until) - time.monotonic()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """A receiver that fails gets one request after each pause, however many are waiting."""
        if self.problem or self._wait() > 0:
            async with self._one_at_a_time:
                while (seconds := self._wait()) > 0:
                    await asyncio.sleep(seconds)
                if self._stopped:
                    await asyncio.Event().wait()
                if self.problem:
                    yield
                    return
        yield

    async def send(self, records: Sequence[Record]) -> None:
        try:
            await self.receiver.send(records)
        except NotDelivered as failure:
            self._failed(failure)
            self._dropped.inc(len(records) if failure.then == "drop" else 0)
            raise
        except Exception as error:
            logger.exception("a delivery to %s raised an error", self.receiver.name)
            unexpected = NotDelivered(f"the relay raised {type(error).__name__}", then="set_aside")
            self._failed(unexpected)
            raise unexpected from None
        self._succeeded(records)

    def _failed(self, failure: NotDelivered) -> None:
        if self._stopped:
            return
        if str(failure) != self.problem:
            logger.warning("cannot deliver to %s: %s", self.receiver.name, failure)
        self.problem, now = str(failure), time.monotonic()
        self._failures.inc()
        self._up.set(0)
        self._stopped = failure.then == "stop"
        # Requests that were in flight together count as one failure.
        if now >= self._not_before and failure.then != "drop":
            self._pause = min(2 * self._pause or FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
            self._not_before = now + self._pause * random.uniform(0.8, 1.0)
        asked = now + min(failure.retry_after, LONGEST_RETRY_AFTER_SECONDS)
        self._asked_to_wait_until = max(self._asked_to_wait_until, asked)

    def _succeeded(self, records: Sequence[Record]) -> None:
        if self.problem and not self._stopped:
            logger.info("%s takes deliveries again", self.receiver.name)
            self.problem, self._pause, self._not_before = None, 0.0, 0.0
            self._up.set(1)
        self._delivered.inc(len(records))
        for record in records:
            delay = max(0.0, time.time() - record["time"] / 1000)
            metrics.DELAY_SECONDS.labels(self.receiver.name).observe(delay)
