"""A user's file of labelled texts, for evaluating a model or training one."""

from pathlib import Path

from msgspec import Struct

from turnstream.contract.emotion import DIMENSIONS
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_text
from turnstream.emotion.models.builtin import BUILTIN_PROFILE
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.inputs import labelled

GROUPS = {name: list(group) for name, group in load_profile(BUILTIN_PROFILE).dimensions.items()}
DIMENSION_OF = {label: name for name, group in GROUPS.items() for label in (name, *group)}


class Labelled(Struct, frozen=True):
    text: str
    dimensions: tuple[str, ...]


class _Line(Struct):
    text: str
    label: str | None = None
    labels: list[str] | None = None

    def __post_init__(self) -> None:
        if (self.label is None and self.labels is None) or (self.label is not None and self.labels):
            raise ValueError("give either `label` or `labels`")
        check_text("text", self.text)
        if not self.text.strip():
            raise ValueError("`text` is empty")
        for label in self.given():
            if label not in DIMENSION_OF:
                raise ValueError(f"unknown label {label[:40]!r}; use {', '.join(DIMENSIONS)}")

    def given(self) -> list[str]:
        labels = (self.labels or ["neutral"]) if self.label is None else self.label.split("|")
        return [label.strip().casefold() for label in labels]


def read_labelled(path: Path) -> list[Labelled]:
    """Rows of `text` and `label` or `labels`. A GoEmotions label counts as its dimension."""
    lines = labelled.read_labelled(path, _Line)
    if not lines:
        raise InvalidInput(f'{path} is empty; add lines such as {{"text": "Oh.", "label": "sad"}}')
    return [
        Labelled(line.text, tuple(dict.fromkeys(DIMENSION_OF[label] for label in line.given())))
        for line in lines
    ]
