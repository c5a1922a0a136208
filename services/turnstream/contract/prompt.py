"""One call for a user's message: what `POST /v1/prompt` takes and answers."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.feedback import EventBody
from turnstream.contract.intent import Engine
from turnstream.contract.limits import Id
from turnstream.contract.skills import ItemName, Match

Part = Literal["turn", "intent", "search"]


class PromptBody(EventBody, frozen=True):
    """Sent again with the same `event_id`, or else the same `turn` and `text`, it counts once."""

    session_id: Id
    text: str
    catalog: Id = DEFAULT_CATALOG
    path: Id = "stream"
    timeout_ms: Annotated[int, Meta(ge=1, le=600_000)] | None = None
    score: bool = True
    """False leaves the user's turn unpublished, and so without emotion or signal."""
    exclude: Annotated[tuple[ItemName, ...], Meta(max_length=10_000)] = ()
    """Items never to return, such as those that the host hides."""


class PromptIntent(Struct, frozen=True):
    intent: str | None
    confidence: float
    engine: Engine
    follow_up: bool
    """The session's earlier turns decided it."""


class PromptResult(Struct, frozen=True):
    turn: int | str
    intent: PromptIntent
    matches: tuple[Match, ...]
    """The best five."""
    suggestions: tuple[Match, ...]
    """What to offer unasked, five at most."""
    context: str
    """The suggestions as text for the model, or empty."""
    search_id: str | None = None
    """Pass it to a load, so that the load teaches."""
    missing: tuple[Part, ...] = ()
    """What was not done by the deadline. With `intent` missing, the client's own rules answered."""
    degraded: bool = False
    """A part is missing, or was answered in a cheaper way."""
