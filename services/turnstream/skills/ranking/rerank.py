"""What use adds to relevance: enough to settle a close call, and no more."""

import math
from collections.abc import Collection, Mapping

from msgspec import Struct

_POPULAR = 0.25
_WARM = 0.15
_GROUP = 0.10
_EACH_FAILURE = 0.05
_ALL_FAILURES = 0.20
# Added to a score, those weights would let any favourite bury the right answer. They scale the
# item's own relevance instead, at this strength: by 12.5% at the very most.
_STRENGTH = 0.25
_MANY_USES = 100


class Usage(Struct, frozen=True):
    """By item key."""

    uses: Mapping[str, int] = {}
    group_uses: Mapping[str, int] = {}
    failures: Mapping[str, int] = {}
    warm: Collection[str] = ()


def usage_parts(key: str, relevance: float, usage: Usage) -> dict[str, float]:
    stake = _STRENGTH * max(relevance, 0)
    return {
        "popular": stake * _POPULAR * _frequency(usage.uses.get(key, 0)),
        "warm": stake * _WARM * (key in usage.warm),
        "group": stake * _GROUP * _frequency(usage.group_uses.get(key, 0)),
        "failures": -stake * min(_EACH_FAILURE * usage.failures.get(key, 0), _ALL_FAILURES),
    }


def _frequency(uses: int) -> float:
    return min(math.log1p(max(uses, 0)) / math.log1p(_MANY_USES), 1)
