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
    """Only the parts that apply."""
    parts = {}
    stake = _STRENGTH * max(relevance, 0)
    failures = usage.failures.get(key, 0)
    # A load that ended in failure is no sign of favour.
    if (uses := usage.uses.get(key, 0) - failures) > 0:
        parts["popular"] = stake * _POPULAR * _frequency(uses)
    if key in usage.warm:
        parts["warm"] = stake * _WARM
    if (group_uses := usage.group_uses.get(key, 0) - failures) > 0:
        parts["group"] = stake * _GROUP * _frequency(group_uses)
    if failures > 0:
        parts["failures"] = -stake * min(_EACH_FAILURE * failures, _ALL_FAILURES)
    return parts


def _frequency(uses: int) -> float:
    return min(math.log1p(uses) / math.log1p(_MANY_USES), 1)
