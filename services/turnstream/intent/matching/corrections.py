"""Which of the corrections speaks for a request."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from turnstream.corrections.shelf import Stored
from turnstream.intent.matching.examples import Floats

# Likeness is the mean of two cosines, of meaning and of phrasing. Chosen on the dev splits.
SAME, CLOSE = 0.97, 0.85


class Nearest(NamedTuple):
    intent: str | None
    likeness: float


def pack(vector: Floats) -> bytes:
    """One byte for each number. Rows have length 1, so their scale need not be kept."""
    scaled = vector * (127 / np.abs(vector).max(axis=1, keepdims=True))
    return bytes(scaled.round().astype(np.int8).tobytes())


class Corrections:
    def __init__(self, stored: Sequence[Stored] = ()) -> None:
        self.stored = stored

    def nearest(self, vector: Floats, intents: Collection[str]) -> Nearest | None:
        """Of two for the same text, the later counts. One for an intent that is gone is idle."""
        if not self.stored:
            return None
        likeness = np.vecdot(self._vectors, vector.reshape(-1) / 2).round(3)
        close = [
            (stored.correction.time, Nearest(name, min(round(likeness.item(row), 3), 1.0)))
            for row in np.flatnonzero(likeness >= CLOSE).tolist()
            for stored in [self.stored[row]]
            for _, name in stored.parts
            if name is None or name in intents
        ]
        return max(close, key=lambda each: (each[1].likeness, each[0]))[1] if close else None

    @cached_property
    def _vectors(self) -> Floats:
        packed = np.frombuffer(b"".join(each.vector for each in self.stored), np.int8)
        rows = packed.reshape(len(self.stored), 2, -1).astype(np.float32)
        rows /= np.linalg.norm(rows, axis=2, keepdims=True)
        return rows.reshape(len(self.stored), -1)
