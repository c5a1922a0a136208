"""Following a session live: the updates, the read-only token, and the widget's setting."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

DAY_SECONDS = 24 * 3600
MAX_TOKEN_SECONDS = 30 * DAY_SECONDS
TOKEN_PREFIX = "tsr1."
"""What every read-only token starts with."""


class TokenRequest(Struct, frozen=True):
    seconds: Annotated[int, Meta(ge=1, le=MAX_TOKEN_SECONDS)] = DAY_SECONDS


class SessionToken(Struct, frozen=True):
    """Reads one session, and nothing else, until `expires` (Unix milliseconds)."""

    token: str
    session_id: str
    expires: int


class Widget(Struct, frozen=True):
    """Whether the widget shows itself, on every page that embeds it."""

    visible: bool


class Update(NamedTuple):
    """One step in following a session. Pass the latest `position` as `after` to resume.

    `data` is a record, a `SessionView` (None until the session has a record), a `Widget` or a
    `Problem`. After a `reset`, what came before is void, and the session is told anew.
    """

    kind: Literal["record", "session", "reset", "widget", "outage"]
    data: Any = None
    position: str | None = None
