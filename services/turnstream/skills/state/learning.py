"""A replica's copy of what one catalogue has learned, so that a search asks Redis for none of it.

Its own commits are applied at once. Those of other replicas, and erasures, come with a refresh.
Each item's queries are one table, and a table of marks says which have to be read again.
"""

from collections import Counter
from collections.abc import Collection
from functools import partial

from turnstream.contract.skills import Loaded, Used
from turnstream.corrections.held import Held
from turnstream.corrections.shelf import Shelf
from turnstream.log.counters import Counters
from turnstream.log.shared import batches
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.learned import surplus, wants_query
from turnstream.skills.ranking.result import Usage
from turnstream.skills.state.counters import (
    funnel_table,
    group_table,
    learned_marks_table,
    learned_table,
)

_GROUPS_KEPT = 64
# No mark equals it, so a read that fails is made again.
_BEING_READ = float("inf")


class Learning:
    def __init__(self, counters: Counters, catalog: str, from_loads: bool) -> None:
        self._counters, self._catalog, self._from_loads = counters, catalog, from_loads
        self.held = Held(counters, Shelf(catalog), ENCODER_REVISION)
        # Loads, and uses that worked.
        self.uses: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._groups: dict[str, Counter[str]] = {}
        self._table_of = partial(learned_table, catalog, ENCODER_REVISION)
        # By item key, the mark that was last read; None once this replica has changed its table.
        self._seen: dict[str, float | None] = {}
        self._queries: dict[str, Counter[bytes]] = {}
        self._index = Index([])

    def teach(self, index: Index) -> None:
        """From now on, `index` is the one that follows what is learned."""
        self._index = index
        for key, queries in self._queries.items():
            index.set_learned(key, queries)

    async def usage(self, group: str | None, warm: Collection[str]) -> Usage:
        in_group: Counter[str] = Counter()
        if group:
            if group not in self._groups:
                (self._groups[group],) = await self._read(group_table(self._catalog, group))
            in_group = self._groups[group] = self._groups.pop(group)  # The latest asked for stay.
            if len(self._groups) > _GROUPS_KEPT:
                del self._groups[next(iter(self._groups))]
        return Usage(self.uses, in_group, self.failures, warm)

    def wants_query(self, key: str, *, missed: bool) -> bool:
        return self._from_loads and wants_query(len(self._queries.get(key, ())), missed=missed)

    async def holds_query(self, key: str, query: bytes) -> bool:
        """Redis is asked, since another replica may have learned it a moment ago."""
        return (await self._counters.read(self._table_of(key)))[query] > 0

    def apply(self, record: Loaded | Used) -> None:
        key = record.key
        (self.failures if record.failed else self.uses)[key] += 1
        if record.group in self._groups and not record.failed:
            self._groups[record.group][key] += 1
        if record.vector:
            change = Counter({record.vector: -1 if record.failed else 1})
            self._learn(key, self._queries.get(key, Counter()) + change)
            self._seen[key] = None

    async def refresh(self) -> None:
        catalog, groups = self._catalog, list(self._groups)
        tables = [funnel_table(catalog, stage) for stage in ("loads", "uses", "failures")]
        tables += [group_table(catalog, group) for group in groups]
        loads, uses, self.failures, *by_group = await self._read(*tables)
        self.uses = loads + uses
        for group, counted in zip(groups, by_group, strict=True):
            if group in self._groups:
                self._groups[group] = counted
        await self.held.refresh()
        if self._from_loads:
            await self._refresh_queries()

    async def trim(self) -> None:
        """Free the queries that an item holds beyond its bound. Every replica picks the same."""
        for key, queries in list(self._queries.items()):
            if extra := surplus(queries):
                await self._counters.forget_fields(self._table_of(key), extra)
                self._seen[key] = None

    async def _refresh_queries(self) -> None:
        (marks,) = await self._read(learned_marks_table(self._catalog, ENCODER_REVISION))
        stale = [key for key in {*marks, *self._seen} if marks[key] != self._seen.get(key, 0)]
        for keys in batches(stale, 50):
            self._seen.update(dict.fromkeys(keys, _BEING_READ))
            tables = await self._counters.read_many(list(map(self._table_of, keys)))
            for key, table in zip(keys, tables, strict=True):
                # What was read may lack a change that this replica made meanwhile.
                if self._seen[key] is not None:
                    self._seen[key] = marks[key]
                    self._learn(key, +table)

    async def _read(self, *tables: str) -> list[Counter[str]]:
        read = await self._counters.read_many(tables)
        return [Counter({key.decode(): count for key, count in each.items()}) for each in read]

    def _learn(self, key: str, queries: Counter[bytes]) -> None:
        self._queries[key] = queries
        self._index.set_learned(key, queries)
