"""How well a score finds the conversations that were rated bad. Pure."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from msgspec import Struct

from turnstream.contract.trouble import TROUBLED


class Judged(NamedTuple):
    bad: bool
    score: float
    length: int


class Ranking(Struct, frozen=True):
    auc: float
    """How often a bad conversation ranks above a good one."""
    interval: tuple[float, float]
    found: float
    """The bad ones among its first `troubled`. It is an average where ranks are tied."""


class Evaluation(Struct, frozen=True):
    conversations: int
    bad: int
    troubled: int
    trouble: Ranking
    longest: Ranking
    chance: Ranking


def evaluation_of(judged: Sequence[Judged]) -> Evaluation:
    """There must be both bad and good ones."""
    troubled = sum(each.score >= TROUBLED for each in judged)

    def ranking(ranks: Sequence[float]) -> Ranking:
        bad = [rank for rank, each in zip(ranks, judged, strict=True) if each.bad]
        good = sorted(rank for rank, each in zip(ranks, judged, strict=True) if not each.bad)
        auc = sum(bisect_left(good, r) + bisect_right(good, r) for r in bad) / 2
        auc /= len(bad) * len(good)
        return Ranking(auc, _interval(auc, len(bad), len(good)), _found(ranks, bad, troubled))

    return Evaluation(
        len(judged),
        sum(each.bad for each in judged),
        troubled,
        trouble=ranking([each.score for each in judged]),
        longest=ranking([each.length for each in judged]),
        chance=ranking([0] * len(judged)),
    )


def _found(ranks: Sequence[float], bad: list[float], first: int) -> float:
    last = sorted(ranks, reverse=True)[max(first - 1, 0)]
    room = first - sum(rank > last for rank in ranks)
    return sum(rank > last for rank in bad) + room * bad.count(last) / ranks.count(last)


def _interval(auc: float, bad: int, good: int) -> tuple[float, float]:
    """At 95%, by Hanley and McNeil's standard error."""
    two_bad, two_good = auc / (2 - auc) - auc**2, 2 * auc**2 / (1 + auc) - auc**2
    variance = (auc * (1 - auc) + (bad - 1) * two_bad + (good - 1) * two_good) / (bad * good)
    margin = 1.96 * sqrt(max(variance, 0))
    return max(auc - margin, 0.0), min(auc + margin, 1.0)
