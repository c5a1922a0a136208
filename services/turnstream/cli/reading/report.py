"""Where the agent fails its users, summed up."""

from collections.abc import Sequence

from msgspec.structs import astuple

from turnstream.cli.common import Json, console, counted, print_json, print_table
from turnstream.client import Client
from turnstream.contract.trouble import AgentRow, IntentRow, Report, SkillRow

_ROWS = 10


async def report(*, days: int = 7, agent_id: str | None = None, json: Json = False) -> None:
    """Each day's volume, and the share of troubled sessions by intent, skill and agent.

    Parameters
    ----------
    days
        How many days, up to today, in UTC.
    agent_id
        Only this agent's sessions.
    """
    async with Client() as client:
        found = await client.report(days, agent_id=agent_id)
    if json:
        print_json(found)
    else:
        print_report(found)


def print_report(report: Report) -> None:
    span = f"in the last {counted(len(report.days), 'day')}"
    active = [day for day in report.days if day.sessions or day.turns]
    if not active:
        console.print(f"no sessions {span}; `turnstream connect --help` says how to connect a host")
        return
    sessions, troubled = sum(d.sessions for d in active), sum(d.troubled for d in active)
    console.print(
        f"{counted(sessions, 'session')} {span}; troubled: {_share(troubled, sessions)}\n"
    )
    print_table(
        ("day (UTC)", "turns", "sessions", "troubled"),
        (
            (d.day, f"{d.turns:,}", f"{d.sessions:,}", _share(d.troubled, d.sessions))
            for d in active
        ),
    )
    _print_rows("intent", report.intents)
    _print_rows("skill", report.skills)
    _print_rows("agent", report.agents)
    if troubled:
        console.print("\n`turnstream session list --troubled` lists them")


def _print_rows(kind: str, rows: Sequence[IntentRow | SkillRow | AgentRow]) -> None:
    if not rows:
        return
    console.print()
    print_table(
        (kind, "sessions", "troubled"),
        ((name, f"{n:,}", _share(bad, n)) for n, bad, *_, name in map(astuple, rows[:_ROWS])),
    )
    if len(rows) > _ROWS:
        console.print(f"and {len(rows) - _ROWS:,} more, which --json shows")


def _share(troubled: int, sessions: int) -> str:
    return f"{troubled:,} ({troubled / sessions:.0%})" if troubled and sessions else "0"
