"""A replica's copy of what one catalogue has learned from loads and from corrections.

Each item's queries are one table. A table of marks says which have changed, so that only those are
read again.
"""

from collections import Counter
from functools import partial

from turnstream.contract.corrections import (
    SkillCorrected,
    SkillCorrection,
    SkillCorrectionWithdrawn,
)
from turnstream.contract.skills import Loaded, Used
from turnstream.corrections.held import Held
from turnstream.corrections.shelf import Shelf
from turnstream.log.counters import Counters
from turnstream.log.shared import batches
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.ranking import Index, LearnedQueries
from turnstream.skills.ranking.corrections import Corrected, Corrections
from turnstream.skills.ranking.learned import surplus, wants_query
from turnstream.skills.state.counters import learned_marks_table, learned_table

# No mark equals it, so a read that fails is made again.
_BEING_READ = float("inf")


class Learning:
    def __init__(self, counters: Counters, catalog: str, from_loads: bool) -> None:
        self._counters, self._from_loads = counters, from_loads
        self._marks = learned_marks_table(catalog, ENCODER_REVISION)
        self._table_of = partial(learned_table, catalog, ENCODER_REVISION)
        # By item key, the mark that was last read; None once this replica has changed its table.
        self._seen: dict[str, float | None] = {}
        self.held = Held(counters, Shelf(catalog))
        self._queries: dict[str, Counter[bytes]] = {}
        self._corrected_from = self.held.all
        self._index: Index | None = None
        self.corrections = Corrections()

    def teach(self, index: Index) -> None:
        """From now on, `index` is the one that follows what is learned."""
        self._index, index.corrections = index, self.corrections
        for key, queries in self._queries.items():
            index.set_learned(key, LearnedQueries.of(queries))

    def wants_query(self, key: str, *, missed: bool) -> bool:
        return self._from_loads and wants_query(len(self._queries.get(key, ())), missed=missed)

    async def holds_query(self, key: str, query: bytes) -> bool:
        """Redis is asked, since another replica may have learned it a moment ago."""
        return (await self._counters.read(self._table_of(key)))[query] > 0

    def apply(self, record: Loaded | Used | SkillCorrected | SkillCorrectionWithdrawn) -> None:
        if not record.vector or record.encoder != ENCODER_REVISION:
            return
        if isinstance(record, Loaded | Used):
            by = -1 if isinstance(record, Used) and not record.ok else 1
            queries = self._queries.get(record.key, Counter())
            self._learn(record.key, queries + Counter({record.vector: by}))
            self._seen[record.key] = None
            return
        self.held.apply(record)
        self._rank_corrections()

    async def refresh(self) -> None:
        await self.held.refresh()
        self._rank_corrections()
        if not self._from_loads:
            return
        marks = {key.decode(): n for key, n in (await self._counters.read(self._marks)).items()}
        stale = [key for key in marks | self._seen if marks.get(key, 0) != self._seen.get(key, 0)]
        for keys in batches(stale, 50):
            self._seen.update(dict.fromkeys(keys, _BEING_READ))
            tables = await self._counters.read_many(list(map(self._table_of, keys)))
            for key, table in zip(keys, tables, strict=True):
                # What was read may lack a change that this replica made meanwhile.
                if self._seen[key] is not None:
                    self._seen[key] = marks.get(key, 0)
                    self._learn(key, +table)

    async def trim(self) -> None:
        """Free the queries that an item holds beyond its bound. Every replica picks the same."""
        for key, queries in list(self._queries.items()):
            if extra := surplus(queries):
                await self._counters.forget_fields(self._table_of(key), extra)
                self._seen[key] = None

    def _learn(self, key: str, queries: Counter[bytes]) -> None:
        self._queries[key] = queries
        if self._index is not None:
            self._index.set_learned(key, LearnedQueries.of(queries))

    def _rank_corrections(self) -> None:
        if self._corrected_from is self.held.all:
            return
        self._corrected_from = self.held.all
        self.corrections.replace(
            Corrected(said.time, vector, said.skill, said.not_skill)
            for said, vector, encoder in self.held.all
            if isinstance(said, SkillCorrection) and encoder == ENCODER_REVISION
        )
