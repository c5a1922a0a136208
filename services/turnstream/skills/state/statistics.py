"""A replica's copy of one catalogue's counters, so that a search asks Redis for none of them.

Its own commits are applied at once. Those of other replicas, and erasures, come with a refresh.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from turnstream.contract.skills import Loaded, Used
from turnstream.log.counters import Counters
from turnstream.log.shared import batches
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.ranking import Index, LearnedQueries
from turnstream.skills.state.counters import (
    funnel_table,
    group_table,
    learned_table,
    lessons_table,
    mark,
)

_GROUPS_KEPT = 64


class _Learned(NamedTuple):
    marks: int = 0
    lessons: LearnedQueries = LearnedQueries()

    def plus(self, vector: bytes, times: int = 1) -> "_Learned":
        return _Learned(self.marks + mark(vector) * times, self.lessons.plus(vector, times))


class Statistics:
    def __init__(self, counters: Counters, catalog: str, learning: bool) -> None:
        self._counters, self._catalog, self._learning = counters, catalog, learning
        # Loads, and uses that worked.
        self.uses: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._groups: dict[str, Counter[str]] = {}
        self._learned: dict[str, _Learned] = {}
        self._index: Index | None = None

    def teach(self, index: Index) -> None:
        """From now on, `index` is the one that follows what is learned."""
        self._index = index
        for key, learned in self._learned.items():
            index.set_learned(key, learned.lessons)

    async def group_uses(self, group: str) -> Mapping[str, int]:
        uses = self._groups.pop(group, None)
        if uses is None:
            uses = _by_key(await self._counters.read(group_table(self._catalog, group)))
        self._groups[group] = uses
        if len(self._groups) > _GROUPS_KEPT:
            del self._groups[next(iter(self._groups))]
        return uses

    def apply(self, record: Loaded | Used) -> None:
        key = record.key
        if isinstance(record, Used) and not record.ok:
            self.failures[key] += 1
            return
        self.uses[key] += 1
        if record.group in self._groups:
            self._groups[record.group][key] += 1
        if isinstance(record, Loaded) and record.vector and record.encoder == ENCODER_REVISION:
            self._learn(key, self._learned.get(key, _Learned()).plus(record.vector))

    async def refresh(self) -> None:
        catalog, groups = self._catalog, list(self._groups)
        tables = [funnel_table(catalog, stage) for stage in ("loads", "uses", "failures")]
        tables += [lessons_table(catalog, ENCODER_REVISION)]
        tables += [group_table(catalog, group) for group in groups]
        loads, uses, failures, marks, *by_group = map(
            _by_key, await self._counters.read_many(tables)
        )
        self.uses, self.failures = loads + uses, failures
        for group, counted in zip(groups, by_group, strict=True):
            if group in self._groups:
                self._groups[group] = counted
        if self._learning:
            await self._relearn(marks)

    async def _relearn(self, marks: Counter[str]) -> None:
        stale = [
            key
            for key in marks.keys() | self._learned.keys()
            if marks[key] != self._learned.get(key, _Learned()).marks
        ]
        for keys in batches(stale, 50):
            tables = [learned_table(self._catalog, ENCODER_REVISION, key) for key in keys]
            for key, vectors in zip(keys, await self._counters.read_many(tables), strict=True):
                learned = _Learned()
                for vector, times in vectors.items():
                    learned = learned.plus(vector, times)
                self._learn(key, learned)

    def _learn(self, key: str, learned: _Learned) -> None:
        if learned.lessons.queries > 0:
            self._learned[key] = learned
        else:
            self._learned.pop(key, None)
        if self._index is not None:
            self._index.set_learned(key, learned.lessons)


def _by_key(counted: Counter[bytes]) -> Counter[str]:
    return Counter({key.decode(): count for key, count in counted.items()})
