"""What all the partitions of one replica share."""

import asyncio
from math import inf
from time import monotonic

from prometheus_client import Counter

from turnstream.log import Log, metrics
from turnstream.log.service import Service
from turnstream.settings import Settings

# As long as an autoscaler may go between two looks.
_PRESSURE_SECONDS = 30.0
_CLOCK_ERROR_MS = 50


class Context:
    def __init__(self, service: Service, settings: Settings, log: Log) -> None:
        self.service, self.spec = service, service.spec
        self.settings, self.log = settings, log
        self.slots = asyncio.Semaphore(service.concurrency)
        self.suspects = asyncio.Lock()
        """Events that may have killed a process run one at a time, so only the guilty is blamed."""
        self._clock_offset = 0.0
        self._pressed_at = -inf
        name = self.spec.name
        self.commit_seconds = metrics.COMMIT_SECONDS.labels(name)
        self.refused = metrics.REFUSED_COMMITS.labels(name)
        self.dead_letters = metrics.DEAD_LETTERS.labels(name)
        self.hurried = metrics.DEGRADED.labels(name)
        self.overloaded = metrics.OVERLOADED.labels(self.spec.inbox)
        metrics.INBOX_REFUSALS.labels(self.spec.inbox)
        self.outcomes = {
            outcome: metrics.EVENTS.labels(name, outcome)
            for outcome in ("appended", "repeated", "dropped", "expired", "dead")
        }

    def note_pressure(self, counter: Counter) -> None:
        counter.inc()
        self._pressed_at = monotonic()

    @property
    def under_pressure(self) -> bool:
        return monotonic() - self._pressed_at < _PRESSURE_SECONDS

    def set_clock(self, redis_ms: int) -> None:
        self._clock_offset = redis_ms - monotonic() * 1000

    def has_passed(self, deadline_ms: int | None) -> bool:
        """Or is about to: a publisher starts its wait a little before Redis stamps the event."""
        return deadline_ms is not None and self.now_ms() + _CLOCK_ERROR_MS > deadline_ms

    def now_ms(self) -> int:
        """By Redis's clock, which also made the inbox ids; never ahead of it."""
        return int(monotonic() * 1000 + self._clock_offset)
