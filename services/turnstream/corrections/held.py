"""A copy of one shelf, and the records that add a correction to it or withdraw one."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from turnstream.contract.errors import Conflict, NotFound
from turnstream.contract.log import Record
from turnstream.corrections.shelf import Corrected, Shelf, Stored, Withdrawn, shard_of
from turnstream.log.counters import Counters

MAX_CORRECTIONS = 10_000
"""On one shelf."""


class _Shard(NamedTuple):
    mark: int | None
    """None once this replica has changed it."""
    stored: list[Stored]


_EMPTY = _Shard(0, [])


class Held:
    def __init__(self, counters: Counters, shelf: Shelf) -> None:
        self.all: list[Stored] = []
        """It is replaced, never changed in place, so a thread may read it."""
        self._counters, self._shelf = counters, shelf
        self._shards: dict[int, _Shard] = {}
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
        return self.all

    def apply(self, record: Corrected | Withdrawn) -> None:
        """This replica has committed it, so its next answer need not wait for a refresh."""
        one, shard = Stored.of(record), shard_of(record.correction.id)
        others = [each for each in self._shards.get(shard, _EMPTY).stored if each != one]
        added = [one] if isinstance(record, Corrected) else []
        self._replace({shard: _Shard(None, others + added)})

    async def add(self, record: Corrected) -> list[Record]:
        """It takes the place of those of its session that it overrides, so a repeat counts once."""
        held = await self.refresh()
        replaced = [old.withdrawal() for old in _overridden(held, Stored.of(record))]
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
            self.all = [each for shard in self._shards.values() for each in shard.stored]


def unknown_correction() -> NotFound:
    return NotFound("no correction has that id; `turnstream feedback list` shows them")


def _overridden(held: list[Stored], new: Stored) -> Iterator[Stored]:
    for old in held:
        same = old.vector == new.vector and old.correction.session_id == new.correction.session_id
        if same and all(any(mine.overrides(part) for mine in new.parts) for part in old.parts):
            yield old
