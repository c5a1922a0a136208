"""How badly a conversation is going: a pure fold over the signs in all its records."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from turnstream.contract.log import Record
from turnstream.contract.trouble import TROUBLED, Trouble
from turnstream.settings.trouble import TroubleSettings

Signs = Mapping[str, float]
"""What one record shows, each with a strength from 0 to 1.

A sign is a reason for trouble, or `apology`, `thanks` or `calm`.
"""


class TroubleState(Struct, frozen=True, array_like=True, omit_defaults=True):
    level: float = 0.0
    """How things stand now. It fades, so that slips far apart do not add up."""
    score: float = 0.0
    """The highest level so far. It never falls, so a troubled session can always be found."""
    reasons: tuple[str, ...] = ()
    worst: float = 0.0
    turn: int | str | None = None
    event_id: str | None = None
    apologised: bool = False
    thanked: bool = False

    @property
    def troubled(self) -> bool:
        return self.score >= TROUBLED

    def view(self) -> Trouble:
        resolved = self.troubled and self.thanked
        return Trouble(self.score, self.reasons, self.turn, resolved, self.event_id)


def fold(
    state: TroubleState, record: Record, signs: Signs, settings: TroubleSettings
) -> TroubleState:
    if "apology" in signs:
        if not state.apologised:
            return replace(state, apologised=True)
        signs = {"repeated_apologies": signs["apology"]}
    weights = {
        reason: weight * strength
        for reason, strength in signs.items()
        if (weight := getattr(settings, f"trouble_{reason}", 0.0))
    }
    if weights:
        return _worsened(state, record, weights)
    if "thanks" in signs:
        return replace(state, level=0.0, apologised=False, thanked=True)
    if "calm" in signs:
        return replace(state, level=round(state.level * settings.trouble_fade, 4))
    return state


def _worsened(state: TroubleState, record: Record, weights: Mapping[str, float]) -> TroubleState:
    """Each sign closes its share of the gap to 1, so the level never passes 1."""
    left = 1.0
    for weight in weights.values():
        left *= 1 - weight
    level = round(1 - (1 - state.level) * left, 4)
    if 1 - left >= state.worst:
        state = replace(state, worst=1 - left, turn=record.turn, event_id=record.event_id)
    reasons = tuple(dict.fromkeys([*state.reasons, *weights]))
    return replace(
        state, level=level, score=max(state.score, level), reasons=reasons, thanked=False
    )
