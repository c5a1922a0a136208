"""A replica's copy of one shelf: which corrections are near a request, and changes to them."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from turnstream.contract.errors import Conflict
from turnstream.contract.log import Record
from turnstream.corrections.shelf import (
    Corrected,
    Shelf,
    Stored,
    Withdrawn,
    shard_of,
    unknown_correction,
)
from turnstream.log.counters import Counters

MAX_CORRECTIONS = 10_000
"""On one shelf."""


class Corrections:
    """It never changes, so a thread may read it. Its vectors have one byte for each number."""

    def __init__(self, stored: Sequence[Stored] = ()) -> None:
        self.stored = stored
        self._vectors: NDArray[np.float32] | None = None

    @cached_property
    def version(self) -> int:
        """The same on every replica that holds the same corrections."""
        return sum(crc32(f"{said.id} {said.time}".encode()) for said, _, _ in self.stored)

    def near(self, vector: NDArray[np.float32], least: float) -> list[tuple[Stored, float]]:
        """Each with its likeness: the nearest first, and of equally near ones the latest.

        Where `vector` has several rows, likeness is the mean of their cosines.
        """
        if not self.stored:
            return []
        if self._vectors is None:
            joined = np.frombuffer(b"".join(each.vector for each in self.stored), np.int8)
            rows = joined.reshape(len(self.stored), -1, vector.shape[-1]).astype(np.float32)
            rows /= np.linalg.norm(rows, axis=2, keepdims=True).clip(1)
            self._vectors = rows
        likeness = np.vecdot(self._vectors, vector).mean(axis=1)
        found = [
            (self.stored[row], min(round(likeness.item(row), 3), 1.0))
            for row in np.flatnonzero(likeness >= least).tolist()
        ]
        return sorted(found, key=lambda each: (-each[1], -each[0].correction.time, each[0].vector))


class _Shard(NamedTuple):
    mark: int | None
    """None once this replica has changed it."""
    stored: list[Stored]


_EMPTY = _Shard(0, [])


class Held:
    def __init__(self, counters: Counters, shelf: Shelf, encoder: str = "") -> None:
        self.corrections = Corrections()
        """Those that `encoder` made. The intents' name none."""
        self._counters, self._shelf, self._encoder = counters, shelf, encoder
        self._shards: dict[int, _Shard] = {}
        self._all: list[Stored] = []
        self._reading = asyncio.Lock()

    async def refresh(self) -> list[Stored]:
        async with self._reading:
            before, marks = self._shards, await self._shelf.marks(self._counters)
            stale = [n for n in {*marks, *before} if before.get(n, _EMPTY).mark != marks[n]]
            read = await self._shelf.read(self._counters, stale)
            # What was read may lack a change that this replica made meanwhile.
            self._replace(
                {
                    shard: _Shard(marks[shard], stored)
                    for shard, stored in zip(stale, read, strict=True)
                    if self._shards.get(shard) is before.get(shard)
                }
            )
        return self._all

    def apply(self, record: Corrected | Withdrawn) -> None:
        """This replica has committed it, so its next answer need not wait for a refresh."""
        one, shard = Stored.of(record), shard_of(record.correction.id)
        others = [each for each in self._shards.get(shard, _EMPTY).stored if each != one]
        added = [one] if isinstance(record, Corrected) else []
        self._replace({shard: _Shard(None, others + added)})

    async def add(self, record: Corrected) -> list[Record]:
        """It takes the place of those of its session that it overrides, so a repeat counts once."""
        held, new = await self.refresh(), Stored.of(record)
        replaced = [old.withdrawal() for old in held if new.replaces(old)]
        if len(held) - len(replaced) >= MAX_CORRECTIONS:
            kind = "the intents have" if self._shelf.catalog is None else "this catalogue has"
            raise Conflict(
                f"{kind} {MAX_CORRECTIONS:,} corrections, which is the limit; withdraw some",
                code="too_many_corrections",
            )
        return [record, *replaced]

    async def withdraw(self, correction_id: str, session_id: str | None) -> list[Record]:
        """It shares the correction's stream, so of two withdrawals at once only one finds it."""
        records: list[Record] = [
            each.withdrawal()
            for each in await self.refresh()
            if (each.correction.id, each.correction.session_id) == (correction_id, session_id)
        ]
        if not records:
            raise unknown_correction()
        return records

    def _replace(self, shards: dict[int, _Shard]) -> None:
        if shards:
            self._shards = self._shards | shards
            self._all = [each for shard in self._shards.values() for each in shard.stored]
            usable = [each for each in self._all if each.encoder == self._encoder]
            self.corrections = Corrections(usable)
