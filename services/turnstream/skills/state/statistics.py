"""A replica's copy of one catalogue's counters, so that a search asks Redis for none of them.

Its own commits are applied at once. Those of other replicas, and erasures, come with a refresh.
"""

from collections import Counter
from collections.abc import Mapping

from turnstream.contract.skills import Loaded, Used
from turnstream.log.counters import Counters
from turnstream.skills.state.counters import funnel_table, group_table

_GROUPS_KEPT = 64


class Statistics:
    def __init__(self, counters: Counters, catalog: str) -> None:
        self._counters, self._catalog = counters, catalog
        # Loads, and uses that worked.
        self.uses: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._groups: dict[str, Counter[str]] = {}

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

    async def refresh(self) -> None:
        catalog, groups = self._catalog, list(self._groups)
        tables = [funnel_table(catalog, stage) for stage in ("loads", "uses", "failures")]
        tables += [group_table(catalog, group) for group in groups]
        loads, uses, failures, *by_group = map(_by_key, await self._counters.read_many(tables))
        self.uses, self.failures = loads + uses, failures
        for group, counted in zip(groups, by_group, strict=True):
            if group in self._groups:
                self._groups[group] = counted


def _by_key(counted: Counter[bytes]) -> Counter[str]:
    return Counter({key.decode(): count for key, count in counted.items()})
