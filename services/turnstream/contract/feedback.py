"""Corrections: what `POST /v1/feedback` takes, and how they are listed."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import Id, check_text
from turnstream.contract.log import Event, Stream, Tags, Traceparent, Turn, UnixMs
from turnstream.contract.skills import ItemName

CorrectionState = Literal["in_force", "replaced", "obsolete", "withdrawn"]


class EventBody(Struct, frozen=True, kw_only=True):
    """What any event can carry, for a body from which a client makes the events."""

    event_id: Id | None = None
    turn: Turn | None = None
    user_id: Id | None = None
    agent_id: Id | None = None
    tags: Tags = ()
    traceparent: Traceparent | None = None
    occurred: UnixMs | None = None


class FeedbackBody(EventBody, frozen=True):
    """Names a request, by `text` or by `session_id` and `turn`, and says what was right for it."""

    text: str | None = None
    session_id: Id | None = None
    intent: Id | UnsetType | None = UNSET
    """The right intent, or null for none. It needs `text`."""
    skill: ItemName | None = None
    not_skill: ItemName | None = None
    catalog: Id | None = None
    """By default, the catalogue that the turn searched, or else the default one."""

    def __post_init__(self) -> None:
        if self.intent is UNSET and self.skill is None and self.not_skill is None:
            raise InvalidInput("say what was right or wrong: give `intent`, `skill` or `not_skill`")
        if self.skill is not None and self.skill == self.not_skill:
            raise InvalidInput("`skill` and `not_skill` name the same item; give one of them")
        if self.text is not None:
            check_text("text", self.text)
            if not self.text.strip():
                raise InvalidInput("`text` is empty; give the request that was routed wrongly")
        elif self.intent is not UNSET:
            raise InvalidInput("`intent` needs `text`, since the text of a turn is not kept")
        elif self.session_id is None or self.turn is None:
            raise InvalidInput("name the request: give `text`, or `session_id` and `turn`")


class Correction(Struct, frozen=True, kw_only=True):
    """What one feedback taught. Its text was not kept."""

    id: str
    """The `event_id` of the feedback."""
    time: int
    state: CorrectionState
    """`replaced` by a later one for the same request; `obsolete` if its intent or item is gone."""
    intent: str | UnsetType | None = UNSET
    """Null for none, and absent if the feedback did not say."""
    skill: str | None = None
    not_skill: str | None = None
    instead_of: str | None = None
    """The corrected turn's first match, if that was not `skill`."""
    catalog: str | None = None
    session_id: str | None = None
    turn: int | str | None = None


class Corrections(Struct, frozen=True):
    """The newest first."""

    corrections: list[Correction]
    total: int


class CorrectionEvent(Event, frozen=True, kw_only=True):
    @property
    def stream(self) -> Stream:
        """A correction with no session has to last, so it cannot go to a throwaway stream."""
        if self.session_id is None:
            return Stream("agent", "turnstream:corrections")
        return super().stream
