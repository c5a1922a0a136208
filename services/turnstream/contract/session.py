"""A session as a whole."""

from typing import Any, Literal

from msgspec import Struct, field

from turnstream.contract.emotion import Mood
from turnstream.contract.hosts import HookHost
from turnstream.contract.intent import SessionIntents
from turnstream.contract.limits import Id
from turnstream.contract.skills import SessionSkills
from turnstream.contract.trouble import Trouble

SessionOrder = Literal["recent", "trouble"]


class Whereabouts(Struct, frozen=True, kw_only=True):
    """How to reach the conversation itself."""

    url: str | None = None
    """From the `session_url` setting."""
    host: HookHost | None = None
    project: str | None = None
    """From the tag `project:<name>`."""
    resume: str | None = None
    """The shell command that resumes it in its host."""


class SessionView(Whereabouts, frozen=True):
    session_id: str
    emotion: Mood
    user_emotion: Mood
    skills: SessionSkills
    intent: SessionIntents
    trouble: Trouble = field(default_factory=Trouble)
    services: dict[str, Any] = {}
    """The state of each service that the `services` setting adds."""
    last_time: int = 0


class SessionSummary(Whereabouts, frozen=True):
    session_id: str
    records: int
    last_time: int
    first_time: int = 0
    trouble: float = 0.0
    reasons: tuple[str, ...] = ()
    resolved: bool = False
    requests: int = 0
    pushback: int = 0
    emotion: str | None = None
    """The assistant's dominant mood; null until it has had a turn."""
    user_emotion: str | None = None
    user_id: str | None = None
    agent_id: str | None = None
    tags: tuple[str, ...] = ()


class SessionList(Struct, frozen=True):
    """Pass `next` as `after` until it is null; a page before that may be short or empty."""

    sessions: list[SessionSummary]
    next: str | None = None


class Fork(Struct, frozen=True):
    session_id: Id | None = None
    """The child's; one is made up if it is left out."""
    at: str | None = None
    """The id of the last record to copy; by default, the parent's last."""


class Forked(Struct, frozen=True):
    session_id: str
    parent: str
    at: str
    records: int


class Erased(Struct, frozen=True):
    session_id: str
    records: int
    waiting_events: int
    dead_letters: int
