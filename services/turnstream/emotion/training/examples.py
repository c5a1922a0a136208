"""What the model learns from: a text, and what is known about it."""

import random
from collections.abc import Collection, Mapping
from typing import Literal, TypeVar

from msgspec import Struct

from turnstream.contract.emotion import SIGNALS
from turnstream.emotion.labelled import DIMENSION_OF, GROUPS
from turnstream.models.adapter import SIGNAL_PREFIX

T = TypeVar("T")

LABELS = sorted(label for group in GROUPS.values() for label in group)
# The same network also tells these, which are no part of its labels.
SIGNAL_OUTPUTS = [SIGNAL_PREFIX + name for name in (*SIGNALS, "apology")]
OUTPUTS = LABELS + SIGNAL_OUTPUTS

Part = Literal["encoder", "cues", "both", "exit"]


class Example(Struct, frozen=True, omit_defaults=True):
    """Targets from 0 to 1. A label or dimension that is left out is unknown, and costs nothing."""

    text: str
    labels: Mapping[str, float] = {}
    dimensions: Mapping[str, float] = {}
    weight: float = 1.0

    @property
    def is_neutral(self) -> bool:
        return max(self.labels.get("neutral", 0), self.dimensions.get("neutral", 0)) > 0.5


class Stage(Struct, frozen=True):
    """One rise and fall of the learning rate, over shuffled passes through some examples."""

    name: str
    passes: list[list[Example]]
    rate: float
    part: Part = "encoder"


def with_labels(text: str, labels: Collection[str]) -> Example:
    return Example(text, labels={label: float(label in labels) for label in LABELS})


def with_dimensions(text: str, dimensions: Collection[str]) -> Example:
    return Example(text, dimensions={name: float(name in dimensions) for name in GROUPS})


def with_best_label(text: str, label: str) -> Example:
    """Other labels of its dimension may fit too, so they are left unknown."""
    return Example(text, {label: 1.0}, with_dimensions(text, [DIMENSION_OF[label]]).dimensions)


def some(rows: list[T], count: int, chance: random.Random) -> list[T]:
    return chance.sample(rows, min(count, len(rows)))


def is_chinese(text: str) -> bool:
    return len(text.encode()) > 1.5 * len(text)


def together(texts: list[str]) -> str:
    """Chinese takes no space after its own punctuation."""
    return "".join(text if text[-1] in "。！？，：" else f"{text} " for text in texts).rstrip()
