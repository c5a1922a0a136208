"""The report, read from the counters that commits keep for each day."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

from msgspec import msgpack

from turnstream.contract.trouble import (
    MAX_REPORT_DAYS,
    AgentRow,
    DayRow,
    IntentRow,
    ReasonRow,
    Report,
    SkillRow,
    TagRow,
    ToolRow,
    Totals,
)
from turnstream.insight import chance
from turnstream.insight.counting import ALL, CHECKSUM, TURNS, report_table
from turnstream.insight.days import date_of, day_of, period_of, start_of
from turnstream.insight.directory import Directory, Filter
from turnstream.insight.zone import read_zone
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import MoreKeys, script

_KEPT_TABLES = 2 * MAX_REPORT_DAYS
_MEASURES = ("troubled", "requests", "pushback")
_TOTALS = (CHECKSUM, TURNS, ALL, *(f"{measure} {ALL}" for measure in _MEASURES))

Table = Counter[str]


@script
def _read_totals(*, starts: MoreKeys, tables: Sequence[str], fields: Sequence[str]) -> bytes: ...


class Reports:
    """A day's table is long and seldom changes, so it is read again only when its checksum has."""

    def __init__(self, log: Log) -> None:
        self._store, self._counters = log.store, log.counters
        self._kept: dict[str, Table] = {}
        self._summed: tuple[list[Table], Table] = [], Table()

    async def read(
        self, days: int | None, since: str | None, until: str | None, agent_id: str | None
    ) -> Report:
        zone, now = await asyncio.gather(read_zone(self._store), self._store.now_ms())
        period = period_of(days, since, until, day_of(now, zone))
        before = range(period.start - len(period), period.start)
        names = [report_table(day, agent_id) for day in (*before, *period)]
        totals = await self._totals(names)
        previous, daily = _sum(totals[: len(before)]), totals[len(before) :]
        whole, rows = _sum(daily), await self._rows(names[len(before) :], daily)
        empty = not (whole[ALL] or whole[TURNS] or whole[f"requests {ALL}"])
        return Report(
            timezone=zone,
            **_ends(period),
            totals=Totals(**_ends(period), turns=whole[TURNS], **_beside(whole, previous)),
            previous=Totals(**_ends(before), turns=previous[TURNS], **_alone(previous)),
            days=[
                DayRow(day=date_of(day).isoformat(), turns=one[TURNS], **_beside(one, whole - one))
                for day, one in zip(period, daily, strict=True)
            ],
            **_breakdowns(rows),
            earlier=await self._earlier(period.start, zone, agent_id) if empty else None,
        )

    async def _totals(self, names: list[str]) -> list[Table]:
        async def read(keys: PartitionKeys) -> list[list[int]]:
            starts = [keys.counter(""), keys.loose_counter("")]
            packed = await self._store.eval(
                _read_totals(starts=starts, tables=names, fields=_TOTALS)
            )
            return msgpack.decode(packed, type=list[list[int]])

        found: list[list[list[int]]] = [[] for _ in names]
        for place, *counts in chain(*await asyncio.gather(*map(read, self._store.partitions))):
            found[place - 1].append(counts)
        sums = (map(sum, zip(*rows, strict=True)) for rows in found)
        return [Table(dict(zip(_TOTALS, each, strict=False))) for each in sums]

    async def _rows(self, names: list[str], daily: list[Table]) -> Table:
        """Every field, summed over the days."""
        checksums = {name: day[CHECKSUM] for name, day in zip(names, daily, strict=True) if day}
        tables = {name: self._kept.get(name, Table()) for name in checksums}
        changed = [name for name in tables if tables[name][CHECKSUM] != checksums[name]]
        for name, table in zip(changed, await self._counters.read_many(changed), strict=True):
            tables[name] = Table({field.decode(): count for field, count in table.items()})
        if len(self._kept) > _KEPT_TABLES:
            self._kept.clear()
        self._kept.update(tables)
        # Usually only the last day has changed since the last request.
        settled = list(tables.values())[:-1]
        if settled != self._summed[0]:
            self._summed = settled, _sum(settled)
        return _sum([self._summed[1], *list(tables.values())[-1:]])

    async def _earlier(self, day: int, zone: str, agent_id: str | None) -> str | None:
        labels = [f"agent:{agent_id}"] if agent_id else []
        page = await Directory(self._store).find(Filter(labels, until=start_of(day, zone)), limit=1)
        times = (session.last_time for session in page.sessions)
        return next((date_of(day_of(time, zone)).isoformat() for time in times), None)


def _sum(tables: Sequence[Table]) -> Table:
    total = Table()
    for table in tables:
        total.update(table)
    return total


def _ends(period: range) -> dict[str, Any]:
    return {"since": date_of(period.start).isoformat(), "until": date_of(period.stop).isoformat()}


def _alone(table: Table, label: str = ALL) -> dict[str, Any]:
    """The fields of `Figures`."""
    counts = {measure: table[f"{measure} {label}"] for measure in _MEASURES}
    interval = chance.interval(counts["pushback"], counts["requests"])
    return {"sessions": table[label], **counts, "interval": interval}


def _beside(table: Table, others: Table) -> dict[str, Any]:
    return _compared(_alone(table), others[f"pushback {ALL}"], others[f"requests {ALL}"])


def _compared(row: dict[str, Any], pushback: int, requests: int) -> dict[str, Any]:
    differs = chance.difference(row["pushback"], row["requests"], pushback, requests)
    return row | {"differs": differs}


def _breakdowns(table: Table) -> dict[str, Any]:
    labels: dict[str, set[str]] = {}
    for field in (field for field, count in table.items() if count > 0):
        start, _, name = field.partition(":")
        labels.setdefault(start.rpartition(" ")[2], set()).add(name)

    def rows(kind: str) -> list[tuple[str, dict[str, Any]]]:
        found = {name: _alone(table, f"{kind}:{name}") for name in labels.get(kind, ())}
        # Complaints draw more complaints, and have no intent: with them, every intent looks good.
        among = found.values() if kind == "intent" else [_alone(table)]
        pushback, requests = (sum(row[n] for row in among) for n in ("pushback", "requests"))
        return [
            (name, _compared(row, pushback - row["pushback"], requests - row["requests"]))
            for name, row in sorted(found.items(), key=_worst_first)
        ]

    def calls(tool: str) -> dict[str, Any]:
        return {each: table[f"{each} tool:{tool}"] for each in ("calls", "errors", "rejected")}

    reasons = [ReasonRow(name, row["sessions"], row["troubled"]) for name, row in rows("reason")]
    return {
        "intents": [IntentRow(intent=name or None, **row) for name, row in rows("intent")],
        "skills": [SkillRow(skill=name, **row) for name, row in rows("skill")],
        "agents": [AgentRow(agent_id=name, **row) for name, row in rows("agent")],
        "tags": [TagRow(tag=name, **row) for name, row in rows("tag")],
        "tools": [ToolRow(tool=name, **calls(name), **row) for name, row in rows("tool")],
        "reasons": reasons,
    }


def _worst_first(named: tuple[str, dict[str, Any]]) -> tuple[Any, ...]:
    name, row = named
    return -row["pushback"], -row["interval"][0], -row["troubled"], -row["sessions"], name
