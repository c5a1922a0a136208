"""From the network's signal outputs to what a record says."""

from collections.abc import Mapping, Sequence

from turnstream.contract.emotion import SIGNALS, Signal

BAD_SIGNALS: tuple[Signal, ...] = tuple(name for name in SIGNALS if name != "thanks")
APOLOGY = "apology"

LIKELY = 0.5
# Out of its context, "it doesn't work" may be part of a first bug report.
LIKELY_ALONE = 0.8

Told = tuple[Mapping[str, float], bool]
"""A passage's probability of each signal, and whether the passage is the whole turn."""


def signal_of(passages: Sequence[Told]) -> Signal | None:
    """A bad signal anywhere in the turn comes before thanks."""
    for group in (BAD_SIGNALS, ("thanks",)):
        # The bad signals shade into one another, so their probabilities count together.
        found = [
            (chances[name], name)
            for chances, whole in passages
            if sum(chances[name] for name in group) >= (LIKELY if whole else LIKELY_ALONE)
            for name in group
        ]
        if found:
            return next(name for name in SIGNALS if name == max(found)[1])
    return None


def apologises(passages: Sequence[Told]) -> bool:
    return any(chances[APOLOGY] >= LIKELY for chances, _ in passages)
