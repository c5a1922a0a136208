"""Refusing a request at once when those ahead of it would use up its time."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

_WINDOW_SECONDS = 0.5
# However patient the callers, a queue is kept so short that it is gone soon after the load is.
_LONGEST_QUEUE_SECONDS = 1.5


def _crowd(seconds: float) -> int:
    """So many may always wait. Behind 16 others, a hook's 0.3 s would be used up."""
    return min(max(round(seconds / 0.05), 4), 16)


class Admission:
    """One process's own requests to one inbox. Their pace shows every delay on the way."""

    def __init__(self) -> None:
        self._waiting = 0
        self._crowded_since = 0.0
        self._answers: deque[float] = deque()

    def has_time(self, seconds: float) -> bool:
        now, budget = monotonic(), min(seconds / 2, _LONGEST_QUEUE_SECONDS)
        # A burst is let in whole; only a queue that stays is overload.
        if self._waiting < _crowd(seconds) or now - self._crowded_since < budget:
            return True
        # No answers at all is an outage or a handover, which a request waits out.
        rate = self._recent_answers(now) / _WINDOW_SECONDS
        return not rate or self._waiting < rate * budget

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        self._waiting += 1
        if self._waiting == _crowd(seconds) // 2:
            self._crowded_since = monotonic()
        try:
            yield
            self._answers.append(now := monotonic())
            self._recent_answers(now)
        finally:
            self._waiting -= 1

    def _recent_answers(self, now: float) -> int:
        while self._answers and self._answers[0] < now - _WINDOW_SECONDS:
            self._answers.popleft()
        return len(self._answers)
