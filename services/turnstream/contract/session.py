"""A session as a whole."""

from typing import Any

from msgspec import Struct

from turnstream.contract.emotion import Mood
from turnstream.contract.intent import SessionIntents
from turnstream.contract.limits import Id
from turnstream.contract.log import SessionSummary
from turnstream.contract.skills import SessionSkills
from turnstream.contract.trouble import Trouble


class SessionView(Struct, frozen=True):
    session_id: str
    emotion: Mood
    user_emotion: Mood
    skills: SessionSkills
    intent: SessionIntents
    trouble: Trouble = Trouble()
    services: dict[str, Any] = {}
    """The state of each service that the `services` setting adds."""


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
