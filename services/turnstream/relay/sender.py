"""Sending to one receiver for every partition, and backing off while it fails."""

import asyncio
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from prometheus_client import Counter, Gauge, Histogram

from turnstream.log.metrics import LATENCY_BUCKETS
from turnstream.relay.http import Endpoint, NotDelivered
from turnstream.relay.messages import Record

logger = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 3600.0

# A receiver's name comes from the settings, which bound their number.
DELIVERED = Counter("turnstream_relay_delivered", "Records that a receiver took", ["receiver"])
FAILURES = Counter("turnstream_relay_failures", "Deliveries that failed", ["receiver"])
DROPPED = Counter(
    "turnstream_relay_dropped", "Records of batches that were refused for good", ["receiver"]
)
RECEIVER_UP = Gauge(
    "turnstream_relay_receiver_up", "0 if the last delivery failed, else 1", ["receiver"]
)
DELAY_SECONDS = Histogram(
    "turnstream_relay_commit_to_delivery_seconds",
    "Time from a record's commit to its delivery",
    ["receiver"],
    buckets=LATENCY_BUCKETS,
)


class Sender(ABC):
    entries_at_once = 1

    def __init__(self, name: str, endpoint: Endpoint | None = None) -> None:
        self.name, self.endpoint = name, endpoint
        self.problem: str | None = None
        self._stopped = False
        self._pause = 0.0
        self._not_before = 0.0
        self._asked_to_wait_until = 0.0
        self._one_at_a_time = asyncio.Lock()
        self._delivered = DELIVERED.labels(name)
        self._failures = FAILURES.labels(name)
        self._dropped = DROPPED.labels(name)
        self._up = RECEIVER_UP.labels(name)
        self._up.set(1)

    @abstractmethod
    def wants(self, record: Record) -> bool: ...

    @abstractmethod
    async def _send(self, records: Sequence[Record]) -> None:
        """Returns once the receiver has them all. Otherwise it raises `NotDelivered`."""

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
            await self._send(records)
        except NotDelivered as failure:
            self._failed(failure)
            self._dropped.inc(len(records) if failure.then == "drop" else 0)
            raise
        except Exception as error:
            logger.exception("a delivery to %s raised an error", self.name)
            unexpected = NotDelivered(f"the relay raised {type(error).__name__}", then="set_aside")
            self._failed(unexpected)
            raise unexpected from None
        self._succeeded(records)

    def _failed(self, failure: NotDelivered) -> None:
        if self._stopped:
            return
        if str(failure) != self.problem:
            logger.warning("cannot deliver to %s: %s", self.name, failure)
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
            logger.info("%s takes deliveries again", self.name)
            self.problem, self._pause, self._not_before = None, 0.0, 0.0
            self._up.set(1)
        self._delivered.inc(len(records))
        for record in records:
            delay = max(0.0, time.time() - record["time"] / 1000)
            DELAY_SECONDS.labels(self.name).observe(delay)
