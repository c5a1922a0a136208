"""Reading and forgetting what spans streams. Only commits and maintenance move a counter."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence

from turnstream.log.forgotten import forget
from turnstream.log.keys import PartitionKeys
from turnstream.log.store import Store


class Counters:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def read(self, table: str) -> Counter[bytes]:
        return (await self.read_many([table]))[0]

    async def read_many(self, tables: Sequence[str]) -> list[Counter[bytes]]:
        """Each table summed over the partitions, in one round trip to each."""
        totals: list[Counter[bytes]] = [Counter() for _ in tables]

        async def add(keys: PartitionKeys) -> None:
            names = [*map(keys.counter, tables), *map(keys.loose_counter, tables)]
            replies = await self._store.read(("HGETALL", name) for name in names)
            for total, flat in zip(totals * 2, replies, strict=True):
                total.update(dict(zip(flat[::2], map(int, flat[1::2]), strict=True)))

        await asyncio.gather(*map(add, await self._store.every_partition()))
        return totals

    async def tables(self, prefix: str = "") -> list[str]:
        """Those whose names start with `prefix`. It scans Redis, so it is not for requests."""
        found = set()
        for keys in await self._store.every_partition():
            async for key in self._store.scan(keys.prefix):
                for start in (keys.counter(""), keys.loose_counter("")):
                    if key.startswith(start + prefix):
                        found.add(key.removeprefix(start))
        return sorted(found)

    async def read_loose(self, keys: PartitionKeys, table: str) -> Counter[bytes]:
        """What belongs to no stored session, in one partition."""
        stored = await self._store.call("HGETALL", keys.loose_counter(table))
        return Counter({field: int(count) for field, count in stored.items()})

    async def fields_in(self, keys: PartitionKeys, table: str) -> set[bytes]:
        both = await self._store.each([keys.counter(table), keys.loose_counter(table)], "HGETALL")
        return {field for flat in both for field in flat[::2]}

    async def forget(self, tables: Iterable[str], *, loose_only: bool = False) -> None:
        """Empty these tables for good: no rebuild, erase or import counts earlier records again.

        With `loose_only`, only what belongs to no stored session goes. It waits for each
        partition's maintenance lock, so it is not for handlers.
        """
        await forget(self._store, ((table, None) for table in tables), loose_only=loose_only)

    async def forget_fields(self, table: str, fields: Iterable[bytes]) -> None:
        """As `forget`, for some fields of one table."""
        await forget(self._store, ((table, field) for field in fields))
