"""Commits whatever has finished in a partition, many streams to a script call."""

import asyncio
from typing import NoReturn

from turnstream.log.commit import Result, Step, commit
from turnstream.log.keys import PartitionKeys
from turnstream.log.service import Spec
from turnstream.log.store import Store

_BATCH = 200


class Committer:
    def __init__(self, store: Store, keys: PartitionKeys, spec: Spec) -> None:
        self._store, self._keys, self._spec = store, keys, spec
        self._finished: list[tuple[Step, asyncio.Future[Result]]] = []
        self._wake = asyncio.Event()

    def submit(self, step: Step) -> asyncio.Future[Result]:
        """A lane awaits each result, so a batch holds at most one event of a stream."""
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._finished.append((step, result))
        self._wake.set()
        return result

    async def run(self) -> NoReturn:
        while True:
            await self._wake.wait()
            batch, self._finished = self._finished[:_BATCH], self._finished[_BATCH:]
            if not self._finished:
                self._wake.clear()
            steps = [step for step, _ in batch]
            results = await commit(self._store, self._keys, self._spec, steps)
            for (_, waiter), result in zip(batch, results, strict=True):
                if not waiter.done():
                    waiter.set_result(result)
