"""The report, read from the counters that commits keep for each day."""

import asyncio
from collections import Counter
from datetime import UTC, datetime

from turnstream.contract.errors import InvalidInput
from turnstream.contract.trouble import (
    MAX_REPORT_DAYS,
    AgentRow,
    DayRow,
    IntentRow,
    Report,
    SkillRow,
    Totals,
)
from turnstream.insight.summary import ALL, CHECKSUM, DAY_MS, TROUBLED, TURNS, report_table
from turnstream.log.counters import Counters
from turnstream.log.keys import PartitionKeys
from turnstream.log.store import EACH_KEY, Store

_KEPT_TABLES = 2 * MAX_REPORT_DAYS


class Reports:
    """A day's table is long and seldom changes, so it is read again only when its checksum has."""

    def __init__(self, store: Store, counters: Counters) -> None:
        self._store, self._counters = store, counters
        self._kept: dict[str, Counter[str]] = {}

    async def read(self, days: int, agent_id: str | None) -> Report:
        if not 1 <= days <= MAX_REPORT_DAYS:
            raise InvalidInput(f"`days` must be from 1 to {MAX_REPORT_DAYS}")
        today = await self._store.now_ms() // DAY_MS
        span = range(today - days + 1, today + 1)
        names = [report_table(day, agent_id) for day in span]
        checksums, turns = await self._totals(names)
        tables = {name: self._kept.get(name, Counter()) for name in names}
        changed = [name for name in names if tables[name][CHECKSUM] != checksums[name]]
        for name, table in zip(changed, await self._counters.read_many(changed), strict=True):
            tables[name] = Counter({field.decode(): count for field, count in table.items()})
        if len(self._kept) > _KEPT_TABLES:
            self._kept.clear()
        self._kept.update(tables)
        return _report(span, list(tables.values()), [turns[name] for name in names])

    async def _totals(self, names: list[str]) -> tuple[Counter[str], Counter[str]]:
        checksums, turns = Counter[str](), Counter[str]()

        async def add(keys: PartitionKeys) -> None:
            tables = [*map(keys.counter, names), *map(keys.loose_counter, names)]
            replies = await self._store.run(EACH_KEY, tables, "HMGET", CHECKSUM, TURNS)
            for name, (checksum, count) in zip(names * 2, replies, strict=True):
                checksums[name] += int(checksum or 0)
                turns[name] += int(count or 0)

        await asyncio.gather(*map(add, self._store.partitions))
        return checksums, turns


def _report(span: range, daily: list[Counter[str]], turns: list[int]) -> Report:
    total: Counter[str] = Counter()
    for counts in daily:
        total.update(counts)

    def rows(kind: str) -> list[tuple[str, int, int]]:
        found = [
            (field.removeprefix(kind), sessions, total[f"{TROUBLED} {field}"])
            for field, sessions in total.items()
            if field.startswith(kind) and sessions > 0
        ]
        return sorted(found, key=lambda row: (-row[2], -row[1], row[0]))

    since, until = _date(span.start), _date(span.stop)
    return Report(
        timezone="UTC",
        since=since,
        until=until,
        totals=Totals(since=since, until=until, sessions=total[ALL], turns=sum(turns)),
        previous=Totals(since=_date(span.start - len(span)), until=since),
        days=[
            DayRow(day=_date(day), sessions=c[ALL], troubled=c[f"{TROUBLED} {ALL}"], turns=count)
            for day, c, count in zip(span, daily, turns, strict=True)
        ],
        intents=[IntentRow(intent=x, sessions=n, troubled=bad) for x, n, bad in rows("intent:")],
        skills=[SkillRow(skill=x, sessions=n, troubled=bad) for x, n, bad in rows("skill:")],
        agents=[AgentRow(agent_id=x, sessions=n, troubled=bad) for x, n, bad in rows("agent:")],
    )


def _date(day: int) -> str:
    return datetime.fromtimestamp(day * DAY_MS / 1000, UTC).date().isoformat()
