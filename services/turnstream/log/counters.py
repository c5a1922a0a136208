"""Reading what spans streams. Only commits, erasures and rebuilds move a counter."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from turnstream.log.keys import PartitionKeys
from turnstream.log.shared import EACH_KEY
from turnstream.log.store import Store


class Counters:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def read(self, table: str) -> Counter[bytes]:
        return (await self.read_many([table]))[0]

    async def read_many(self, tables: Sequence[str]) -> list[Counter[bytes]]:
        """Each table summed over the partitions, in one round trip to each."""
        await self._store.connect()
        totals: list[Counter[bytes]] = [Counter() for _ in tables]

        async def add(keys: PartitionKeys) -> None:
            names = [*map(keys.counter, tables), *map(keys.loose_counter, tables)]
            replies = await self._store.run(EACH_KEY, names, "HGETALL")
            for total, flat in zip(totals * 2, replies, strict=True):
                total.update(dict(zip(flat[::2], map(int, flat[1::2]), strict=True)))

        if tables:
            await asyncio.gather(*map(add, self._store.partitions))
        return totals
