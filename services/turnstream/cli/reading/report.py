"""Where the agent fails its users, summed up."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from turnstream.cli.common import Json, console, counted, errors, plain, print_json, print_table
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.contract.trouble import Figures, Report
from turnstream.history.review.page import write_report
from turnstream.history.review.words import Language

_ROWS = 10
_MARKS = {"higher": "▲", "lower": "▼", None: ""}
_COLUMNS = ("requests", "pushback", "95% interval", "sessions", "troubled")


async def report(
    *,
    days: int | None = None,
    since: str | None = None,
    until: str | None = None,
    agent_id: str | None = None,
    out: Path | None = None,
    language: Language | None = None,
    json: Json = False,
) -> None:
    """The share of requests that drew pushback, by day, intent, skill, tool, tag and agent.

    Parameters
    ----------
    days
        How many days. By default, the last 7.
    since
        The first day, such as 2026-12-01.
    until
        The day after the last.
    agent_id
        Only what this agent served.
    out
        Write the report as one HTML page, with links to the worst conversations.
    language
        Of that page. By default, that of the locale.
    """
    if language and not out:
        raise InvalidInput("--language is the page's; give --out too")
    async with Client() as client:
        found = await client.report(days, since=since, until=until, agent_id=agent_id)
        if out:
            await write_report(client, found, out.expanduser(), language, agent_id=agent_id)
    (print_json if json else print_report)(found)
    if out:
        errors.print(f"the page is in {plain(out)}")
    if client.settings.timezone not in (None, found.timezone):
        errors.print(f"`turnstream rebuild` counts the days again in {client.settings.timezone}")


def print_report(report: Report) -> None:
    last = date.fromisoformat(report.until) - timedelta(1)
    span, totals = f"from {report.since} to {last} ({report.timezone})", report.totals
    active = [day for day in report.days if day.sessions or day.turns or day.requests]
    if not active:
        console.print(f"no sessions {span}; {_advice(report)}")
        return
    console.print(
        f"{counted(totals.sessions, 'session')} {span}; "
        f"troubled: {_share(totals.troubled, totals.sessions)}\n"
        f"{counted(totals.requests, 'request')}; pushback: {_pushback(totals)}{_change(report)}"
    )
    days = [(day.day, day) for day in active if day.sessions or day.requests]
    _print_rows("day", days, most=len(days))
    _print_rows("intent", [(row.intent or "(none)", row) for row in report.intents])
    _print_rows("skill", [(row.skill, row) for row in report.skills])
    _print_rows("tag", [(row.tag, row) for row in report.tags])
    _print_rows("agent", [(row.agent_id, row) for row in report.agents])
    tools = sorted(report.tools, key=lambda row: -row.errors)
    _print_table(
        ("tool", "calls", "errors", "rejected", "requests", "pushback"),
        [
            (t.tool, t.calls, _share(t.errors, t.calls), t.rejected, t.requests, _pushback(t))
            for t in tools
        ],
    )
    _print_table(
        ("reason", "sessions", "troubled"),
        [(row.reason, row.sessions, row.troubled) for row in report.reasons],
    )
    console.print("\n▲ and ▼ mark what differs from the rest by more than chance can explain")
    if totals.troubled:
        console.print("`turnstream session list --troubled` lists the troubled sessions")


def _advice(report: Report) -> str:
    if report.earlier is None:
        return "`turnstream connect --help` says how to connect a host"
    end = date.fromisoformat(report.earlier) + timedelta(1)
    return f"the latest before that was on {report.earlier}: try `--until {end}`"


def _change(report: Report) -> str:
    if not report.previous.requests:
        return ""
    chance = "" if report.totals.differs else ", a difference that chance can explain"
    return f", against {report.previous.rate:.0%} in the period before{chance}"


def _print_rows(kind: str, rows: Sequence[tuple[str, Figures]], most: int = _ROWS) -> None:
    def cells(row: Figures) -> tuple[object, ...]:
        interval = "{:.0%} to {:.0%}".format(*row.interval) if row.requests else ""
        troubled = _share(row.troubled, row.sessions)
        return row.requests, _pushback(row), interval, row.sessions, troubled

    _print_table((kind, *_COLUMNS), [(name, *cells(row)) for name, row in rows], most)


def _print_table(
    headers: Sequence[str], rows: Sequence[Sequence[object]], most: int = _ROWS
) -> None:
    if rows:
        console.print()
        print_table(headers, ([f"{c:,}" if type(c) is int else c for c in r] for r in rows[:most]))
    if len(rows) > most:
        console.print(f"and {len(rows) - most:,} more, which --json shows")


def _pushback(row: Figures) -> str:
    return f"{_share(row.pushback, row.requests)} {_MARKS[row.differs]}".rstrip()


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.0%})" if part and whole else "0"
