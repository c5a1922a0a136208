"""Guessing, far more cheaply than a model can, which sentences carry feeling.

The guess is linear over word pieces. They are matched as text, so it serves any model's tokenizer.
"""

import gzip
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind
from msgspec import Struct
from numpy.typing import NDArray

from turnstream.contract.codec import decode
from turnstream.message.text import fold_text

PICKER = Path(__file__).parents[1] / "assets" / "picker.json.gz"
WEIGHT_UNIT = 0.1
_LONGEST = 200  # characters, after folding, which can make eighteen of one


class PickerWeights(Struct, frozen=True):
    format: Literal[1]
    bias: float
    pieces: list[str]
    weights: list[int]  # in units of WEIGHT_UNIT


class Pieces:
    """Finds word pieces in sentences. One that starts a word has a space in front."""

    def __init__(self, pieces: Sequence[str]) -> None:
        self._matcher = AhoCorasick(
            pieces,
            matchkind=MatchKind.LeftmostLongest,
            store_patterns=False,
            implementation=Implementation.ContiguousNFA,
        )

    def find(
        self, sentences: Sequence[str]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.floating]]:
        """For each match: its piece, its sentence, and its share in that sentence's score."""
        folded = [f" {fold_text(sentence)[:_LONGEST]}\n" for sentence in sentences]
        matches = self._matcher.find_matches_as_indexes("".join(folded))
        pieces = np.array([match[0] for match in matches], np.intp)
        starts = np.array([match[1] for match in matches], np.intp)
        owners = np.searchsorted(np.cumsum([len(text) for text in folded]), starts, side="right")
        return pieces, owners, np.bincount(owners)[owners] ** -0.5


class Picker:
    def __init__(self, trained: PickerWeights) -> None:
        self._pieces = Pieces(trained.pieces)
        self._weights = np.array(trained.weights) * WEIGHT_UNIT
        self._bias = trained.bias

    def best(self, sentences: Sequence[str], count: int) -> list[tuple[str, float]]:
        """The likeliest sentences first, each with the log odds that it carries feeling."""
        pieces, owners, shares = self._pieces.find(sentences)
        sums = np.bincount(owners, self._weights[pieces] * shares, minlength=len(sentences))
        order = np.argsort(-sums, kind="stable")[:count]
        return [(sentences[at], float(sums[at] + self._bias)) for at in order]


@cache
def load_picker() -> Picker:
    return Picker(decode(gzip.decompress(PICKER.read_bytes()), PickerWeights))
