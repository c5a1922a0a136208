"""How badly a conversation is going: a pure fold over its notes, in the order of their times."""

from collections.abc import Mapping
from math import prod

from msgspec import Struct
from msgspec.structs import replace

from turnstream.contract.ratings import Rater, Rating
from turnstream.contract.trouble import TROUBLED, Trouble
from turnstream.insight.marks import Note, Source
from turnstream.settings.trouble import TroubleSettings

BAD_RATING = "bad_rating"
APOLOGY, THANKS, ASIDE = "apology", "thanks", "aside"
"""Signs that are no reason for trouble. An aside is a message that leaves the topic as it was."""
_RATED_BAD = 0.9


class TroubleState(Struct, frozen=True, array_like=True, omit_defaults=True):
    """It is stored, so add fields only at the end."""

    level: float = 0.0
    """How things stand now. It fades, so that slips far apart do not add up."""
    peak: float = 0.0
    reasons: tuple[str, ...] = ()
    worst: float = 0.0
    turn: int | str | None = None
    event_id: str | None = None
    apologised: bool = False
    praised: bool = False
    """The user has rated it good since the last bad sign."""
    stops: int = 0
    """How many replies in a row the user has interrupted, or refused a call of."""
    ratings: dict[Rater, Rating] = {}
    rated_bad: Source = (None, None)
    dismissed: bool = False
    inherited: bool = False
    """Whatever trouble it has was counted elsewhere."""

    @property
    def _is_rated_bad(self) -> bool:
        return "bad" in self.ratings.values() and not self.dismissed

    @property
    def troubled(self) -> bool:
        return self._is_rated_bad or (self.peak >= TROUBLED and not self.dismissed)

    def view(self) -> Trouble:
        score, reasons = (self.level, ()) if self.dismissed else (self.peak, self.reasons)
        turn, event_id = self.turn, self.event_id
        if self._is_rated_bad:
            score, reasons = _raised(score, _RATED_BAD), (*reasons, BAD_RATING)
            if event_id is None or self.rated_bad[0] is not None:
                turn, event_id = self.rated_bad
        resolved = self.troubled and self.praised and not self._is_rated_bad
        return Trouble(score, reasons, turn, resolved, event_id, self.ratings, self.dismissed)


def bears_on_trouble(note: Note) -> bool:
    return note.part in ("message", "reply") or bool(note.signs.keys() - {ASIDE})


def rating_of(note: Note) -> tuple[Rater, Rating]:
    """A rating's one sign is named after its rater, and is 1 if it is bad."""
    ((by, bad),) = note.signs.items()
    return "reviewer" if by == "reviewer" else "user", "bad" if bad else "good"


def fold(state: TroubleState, note: Note, settings: TroubleSettings) -> TroubleState:
    state = _rated(state, note) if note.part == "rating" else _signed(state, note, settings)
    return replace(state, inherited=True) if note.copy else state


def _rated(state: TroubleState, note: Note) -> TroubleState:
    by, rating = rating_of(note)
    state = replace(state, ratings={**state.ratings, by: rating})
    if rating == "bad":
        return replace(
            state, rated_bad=note.source, praised=False, dismissed=False, inherited=False
        )
    if by == "reviewer":
        return replace(state, level=0.0, dismissed=True)
    return replace(state, level=0.0, praised=True)


def _signed(state: TroubleState, note: Note, settings: TroubleSettings) -> TroubleState:
    signs = dict(note.signs)
    # One apology is good manners, and one interruption is ordinary steering.
    if signs.pop(APOLOGY, 0):
        signs["repeated_apologies"] = state.apologised
        state = replace(state, apologised=True)
    if "interruptions" in signs:
        signs["interruptions"] += state.stops - 1
        state = replace(state, stops=state.stops + 1)
    elif note.part == "reply" and state.stops:
        state = replace(state, stops=0)
    if shares := _shares(signs, settings):
        return _worsened(state, note, shares)
    if THANKS in signs:
        return replace(state, level=0.0, apologised=False)
    if note.part == "message" and state.level:
        return replace(state, level=round(state.level * settings.trouble_fade, 4))
    return state


def _shares(signs: Mapping[str, float], settings: TroubleSettings) -> dict[str, float]:
    shares = {}
    for reason, strength in signs.items():
        if strength > 0 and reason not in (THANKS, ASIDE):
            each: float | None = getattr(settings, f"trouble_{reason}", None)
            shares[reason] = min(strength, 1) if each is None else 1 - (1 - each) ** strength
    return {reason: share for reason, share in shares.items() if share}


def _worsened(state: TroubleState, note: Note, shares: Mapping[str, float]) -> TroubleState:
    together = 1 - prod(1 - share for share in shares.values())
    level = _raised(state.level, together)
    if together >= state.worst:
        state = replace(state, worst=together, turn=note.source[0], event_id=note.source[1])
    if level >= TROUBLED:
        state = replace(state, dismissed=False, inherited=False)
    reasons = tuple(dict.fromkeys([*state.reasons, *shares]))
    return replace(state, level=level, peak=max(state.peak, level), reasons=reasons, praised=False)


def _raised(level: float, share: float) -> float:
    """A sign closes its share of the gap to 1, so the level never passes 1."""
    return round(level + (1 - level) * share, 4)
