"""Where an agent fails its users: a session's trouble, and the report over all sessions."""

from typing import Literal

from msgspec import Struct

from turnstream.contract.ratings import Rater, Rating

TROUBLED = 0.5
"""From this score, a session is troubled."""
MAX_REPORT_DAYS = 366
MAX_PERIOD_DAYS = 3660
"""For a period that is given by its dates."""

Difference = Literal["higher", "lower"]


class Trouble(Struct, frozen=True):
    score: float = 0.0
    reasons: tuple[str, ...] = ()
    """In the order in which they first appeared."""
    turn: int | str | None = None
    """The worst turn."""
    resolved: bool = False
    """The session is troubled, and its user has rated it good since the last bad sign."""
    event_id: str | None = None
    """Of the worst record, which finds it when the host names no turns."""
    ratings: dict[Rater, Rating] = {}
    """The latest by each kind of rater."""
    dismissed: bool = False
    """A reviewer has rated it good, and it has not become troubled since."""


class Figures(Struct, frozen=True, kw_only=True):
    """A session counts on the day when it began, and a request on the day when it occurred."""

    sessions: int = 0
    troubled: int = 0
    requests: int = 0
    pushback: int = 0
    """How many of the requests drew a bad signal or a bad rating next."""
    interval: tuple[float, float] = (0.0, 1.0)
    """Where the true share of pushback lies, with 95% confidence."""
    differs: Difference | None = None
    """Its share differs from the other requests' by more than chance can explain."""

    @property
    def rate(self) -> float:
        return self.pushback / self.requests if self.requests else 0.0


class Totals(Figures, frozen=True, kw_only=True):
    """A whole period. `differs` compares the report's period with the one before it."""

    since: str
    until: str
    turns: int = 0


class DayRow(Figures, frozen=True, kw_only=True):
    day: str
    """YYYY-MM-DD, in the report's zone."""
    turns: int = 0


class IntentRow(Figures, frozen=True, kw_only=True):
    intent: str | None
    """Null for the requests that have none."""


class SkillRow(Figures, frozen=True, kw_only=True):
    skill: str


class AgentRow(Figures, frozen=True, kw_only=True):
    agent_id: str


class TagRow(Figures, frozen=True, kw_only=True):
    tag: str


class ToolRow(Figures, frozen=True, kw_only=True):
    """Its `requests` are those for which the tool was called."""

    tool: str
    calls: int = 0
    errors: int = 0
    rejected: int = 0


class ReasonRow(Struct, frozen=True):
    """The sessions that showed this sign of trouble, and how many of them are troubled."""

    reason: str
    sessions: int
    troubled: int


class Report(Struct, frozen=True, kw_only=True):
    """Days are oldest first. Reasons have the most troubled first, and the rest most pushback."""

    timezone: str
    since: str
    until: str
    """The day after the period's last."""
    totals: Totals
    previous: Totals
    """The period of the same length that ends where this one begins."""
    days: list[DayRow]
    intents: list[IntentRow]
    skills: list[SkillRow]
    agents: list[AgentRow]
    tools: list[ToolRow] = []
    tags: list[TagRow] = []
    reasons: list[ReasonRow] = []
    earlier: str | None = None
    """When the period is empty: the last day before it on which a session was active."""

    @property
    def period(self) -> str:
        """What `find_sessions` takes, to list the sessions behind a row."""
        return f"{self.since}/{self.until}"
