"""What all the partitions of one replica share."""

import asyncio
from time import monotonic

from turnstream import metrics
from turnstream.log import Log
from turnstream.log.service import Service
from turnstream.settings import Settings


class Context:
    def __init__(self, service: Service, settings: Settings, log: Log) -> None:
        self.service, self.spec = service, service.spec
        self.settings, self.log = settings, log
        self.slots = asyncio.Semaphore(service.concurrency)
        self.suspects = asyncio.Lock()
        """Events that may have killed a process run one at a time, so only the guilty is blamed."""
        self._clock_offset = 0.0
        name = self.spec.name
        self.commit_seconds = metrics.COMMIT_SECONDS.labels(name)
        self.refused = metrics.REFUSED_COMMITS.labels(name)
        self.dead_letters = metrics.DEAD_LETTERS.labels(name)
        self.hurried = metrics.DEGRADED.labels(name)
        self.overloaded = metrics.OVERLOADED.labels(self.spec.inbox)
        self.outcomes = {
            outcome: metrics.EVENTS.labels(name, outcome)
            for outcome in ("appended", "repeated", "dropped", "expired", "dead")
        }

    def set_clock(self, redis_ms: int) -> None:
        self._clock_offset = redis_ms - monotonic() * 1000

    def now_ms(self) -> int:
        """By Redis's clock, which also made the inbox ids; never ahead of it."""
        return int(monotonic() * 1000 + self._clock_offset)
