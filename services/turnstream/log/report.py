"""The report, read from the counters that commits keep for each day."""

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
)
from turnstream.log import Log
from turnstream.log.summary import ALL, DAY_MS, TROUBLED, TURNS, report_table


async def read_report(log: Log, days: int, agent_id: str | None) -> Report:
    if not 1 <= days <= MAX_REPORT_DAYS:
        raise InvalidInput(f"`days` must be from 1 to {MAX_REPORT_DAYS}")
    today = await log.store.now_ms() // DAY_MS
    span = range(today - days + 1, today + 1)
    tables = await log.counters.read_many([report_table(day, agent_id) for day in span])
    daily = [Counter({field.decode(): n for field, n in table.items()}) for table in tables]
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

    return Report(
        [
            DayRow(_date(day), counts[ALL], counts[f"{TROUBLED} {ALL}"], counts[TURNS])
            for day, counts in zip(span, daily, strict=True)
        ],
        [IntentRow(*row) for row in rows("intent:")],
        [SkillRow(*row) for row in rows("skill:")],
        [AgentRow(*row) for row in rows("agent:")],
    )


def _date(day: int) -> str:
    return datetime.fromtimestamp(day * DAY_MS / 1000, UTC).date().isoformat()
