"""What corrections say of a query: they apply to the request corrected, and to its rewordings."""

from typing import NamedTuple

from turnstream.corrections.held import Corrections
from turnstream.skills.ranking.meaning import Vector

# Between these likenesses to the corrected request, a correction grows from nothing to its full
# strength, which outweighs any relevance.
_FAINT, _FULL = 0.68, 0.99
_STRENGTH = 1.5
# A request that an item already answers this well has to be nearer the corrected one, as tools
# that differ by one word are asked for in almost the same words.
_WELL_ANSWERED, _NEARER_BY, _NEAREST_FAINT = 0.65, 0.85, 0.96
# From this lift, the right item is suggested, and the wrong one is left out.
SURE_LIFT = 0.2
_NEAREST = 16


class Verdict(NamedTuple):
    right: bool
    # Of the query to the request that was corrected.
    likeness: float

    def lift(self, best_relevance: float) -> float:
        faint = _FAINT + _NEARER_BY * max(best_relevance - _WELL_ANSWERED, 0)
        faint = min(faint, _NEAREST_FAINT)
        share = min(max(self.likeness - faint, 0) / (_FULL - faint), 1)
        return (1 if self.right else -1) * max(_STRENGTH, best_relevance) * share**2


def verdicts_on(query: Vector | None, corrections: Corrections) -> dict[str, Verdict]:
    """By item key. The nearest correction decides, and only one item is right."""
    verdicts: dict[str, Verdict] = {}
    for stored, likeness in [] if query is None else corrections.near(query, _FAINT)[:_NEAREST]:
        for kind, key in stored.parts:
            right = kind == "skill"
            if not (right and any(each.right for each in verdicts.values())):
                verdicts.setdefault(str(key), Verdict(right, likeness))
    return verdicts
