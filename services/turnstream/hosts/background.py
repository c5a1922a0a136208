"""Work that a host must not wait for, and whose failure it must not see."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from turnstream.contract.errors import TurnstreamError

T = TypeVar("T")

_PARTING_SECONDS = 1.0
_logger = logging.getLogger(__name__)


class BackgroundTasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=_PARTING_SECONDS)
        for task in self._running:
            task.cancel()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            # Only our own messages are sure to hold no conversation text.
            cause = error.message if isinstance(error, TurnstreamError) else type(error).__name__
            _logger.warning("work for a host was left undone: %s", cause)


def outcome(task: asyncio.Task[T]) -> T | None:
    """None for one that failed, or is still running."""
    succeeded = task.done() and not task.cancelled() and task.exception() is None
    return task.result() if succeeded else None
