"""Commits whatever has finished in a partition, many streams to a script call."""

import asyncio
from typing import NoReturn

from msgspec.structs import replace

from turnstream.log import Log
from turnstream.log.commit import Result, Step, commit
from turnstream.log.keys import PartitionKeys
from turnstream.log.service import Spec

_BATCH = 200


class Committer:
    def __init__(self, log: Log, keys: PartitionKeys, spec: Spec) -> None:
        self._log, self._keys, self._spec = log, keys, spec
        self._finished: dict[bytes, tuple[list[Step], asyncio.Future[Result]]] = {}
        self._wake = asyncio.Event()

    def submit(self, step: Step) -> asyncio.Future[Result]:
        """A lane awaits each result, so a batch holds at most one step of a stream."""
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._finished[step.id] = ([step], result)
        self._wake.set()
        return result

    def join(self, first: Step, later: Step) -> bool:
        """Commit `later` together with `first`, unless that is already on its way."""
        if submitted := self._finished.get(first.id):
            submitted[0].append(later)
        return bool(submitted)

    async def run(self) -> NoReturn:
        while True:
            await self._wake.wait()
            batch, events = [], 0
            while self._finished and events < _BATCH:
                batch.append(self._finished.pop(next(iter(self._finished))))
                events += len(batch[-1][0])
            if not self._finished:
                self._wake.clear()
            steps = [replace(first, then=later) for (first, *later), _ in batch]
            results = await commit(self._log, self._keys, self._spec, steps)
            for (_, waiter), result in zip(batch, results, strict=True):
                if not waiter.done():
                    waiter.set_result(result)
