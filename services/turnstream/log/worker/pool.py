"""Threads for a service's heavy work, which know how long their queue is."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")


class Pool:
    def __init__(self, threads: int, name: str) -> None:
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads, name)
        self._jobs = 0
        self._job_seconds = 0.0

    def expected_wait(self) -> float:
        """Seconds until a job given now would end; 0 while a thread is free."""
        if self._jobs < self._threads:
            return 0.0
        return (self._jobs / self._threads + 1) * self._job_seconds

    def run(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """Starts at once. A job that is cancelled while it queues never runs."""

        def timed() -> T:
            started = perf_counter()
            result = work(*arguments)
            self._job_seconds += (perf_counter() - started - self._job_seconds) / 8
            return result

        job = asyncio.get_running_loop().run_in_executor(self._executor, timed)
        self._jobs += 1
        job.add_done_callback(self._ended)
        return job

    def _ended(self, _: object) -> None:
        self._jobs -= 1
