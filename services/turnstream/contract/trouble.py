"""Where an agent fails its users: a session's trouble, and the report over all sessions."""

from msgspec import Struct

TROUBLED = 0.5
"""From this score, a session is troubled."""
MAX_REPORT_DAYS = 366


class Trouble(Struct, frozen=True):
    score: float = 0.0
    reasons: tuple[str, ...] = ()
    """In the order in which they first appeared."""
    turn: int | str | None = None
    """The worst turn."""
    resolved: bool = False
    """The session is troubled, and the user has said thanks since the last bad sign."""
    event_id: str | None = None
    """Of the worst record, which finds it when the host names no turns."""


class DayRow(Struct, frozen=True):
    """A session counts on the day when it was last active, and a turn on the day it occurred."""

    day: str
    """YYYY-MM-DD, in UTC."""
    sessions: int
    troubled: int
    turns: int


class IntentRow(Struct, frozen=True):
    intent: str
    sessions: int
    troubled: int


class SkillRow(Struct, frozen=True):
    skill: str
    sessions: int
    troubled: int


class AgentRow(Struct, frozen=True):
    agent_id: str
    sessions: int
    troubled: int


class Report(Struct, frozen=True):
    """Days are oldest first. The other rows have the most troubled sessions first."""

    days: list[DayRow]
    intents: list[IntentRow]
    skills: list[SkillRow]
    agents: list[AgentRow]
