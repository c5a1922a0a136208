"""How far a share can be trusted."""

from functools import lru_cache
from math import sqrt

from turnstream.contract.trouble import Difference

_Z = 1.96
# With fewer, the normal approximation would let one or two requests stand out.
_FEWEST_HITS = 5


@lru_cache(4096)
def interval(hits: int, trials: int) -> tuple[float, float]:
    """Wilson's score interval, at 95%."""
    if trials <= 0:
        return 0.0, 1.0
    hits = min(max(hits, 0), trials)
    middle = (hits + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
    return round(max(middle - half, 0.0), 4), round(min(middle + half, 1.0), 4)


def difference(hits: int, trials: int, other_hits: int, other_trials: int) -> Difference | None:
    """Only when the two intervals do not meet: a strict test, since a report makes many."""
    low, high = interval(hits, trials)
    other_low, other_high = interval(other_hits, other_trials)
    if low > other_high and hits >= _FEWEST_HITS:
        return "higher"
    if high < other_low and other_hits >= _FEWEST_HITS:
        return "lower"
    return None
