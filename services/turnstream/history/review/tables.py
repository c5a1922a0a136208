"""The report's rows, as the page shows them. Pure."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

from turnstream.contract.trouble import DayRow, Figures, Report, ToolRow
from turnstream.history.publishing import TAG
from turnstream.insight.chance import interval

Kind = Literal["project", "tag", "intent", "skill", "tool", "agent"]
Step = Literal["day", "week", "month"]

PROJECT = "project:"
_MOST_BARS = 32


class Row(NamedTuple):
    name: str | None
    figures: Figures


def breakdowns(report: Report) -> dict[Kind, list[Row]]:
    """Rows come by the pushback that is sure, so that 1 of 2 does not outrank 40 of 200."""
    tags = [row for row in report.tags if row.tag != TAG and not row.tag.startswith(PROJECT)]
    projects = [row for row in report.tags if row.tag.startswith(PROJECT)]
    tables: dict[Kind, list[Row]] = {
        "project": [Row(row.tag.removeprefix(PROJECT), row) for row in projects],
        "tag": [Row(row.tag, row) for row in tags],
        "intent": [Row(row.intent, row) for row in report.intents],
        "skill": [Row(row.skill, row) for row in report.skills],
        "tool": [Row(row.tool, row) for row in report.tools],
        "agent": [Row(row.agent_id, row) for row in report.agents if len(report.agents) > 1],
    }
    return {
        kind: sorted(asked, key=lambda row: -row.figures.pushback * row.figures.interval[0])
        for kind, rows in tables.items()
        if (asked := [row for row in rows if row.figures.requests])
    }


def failing_tools(report: Report) -> list[ToolRow]:
    """A tool that fails often and in many of its calls comes before one that is only busy."""
    failing = [row for row in report.tools if row.errors]
    return sorted(failing, key=lambda row: -row.errors * interval(row.errors, row.calls)[0] ** 2)


def over_time(days: Sequence[DayRow]) -> tuple[Step, list[Row]]:
    """Each row is named by its first day."""
    step: Step = "day"
    if len(days) > _MOST_BARS:
        step = "week" if len(days) <= 7 * _MOST_BARS else "month"
    rows = []
    for _, grouped in groupby(days, lambda row: _start(date.fromisoformat(row.day), step)):
        some = list(grouped)
        requests, pushback = sum(day.requests for day in some), sum(day.pushback for day in some)
        summed = Figures(
            requests=requests, pushback=pushback, interval=interval(pushback, requests)
        )
        rows.append(Row(some[0].day, summed))
    return step, rows


def _start(day: date, step: Step) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[step])
