"""What corrections say of a query: they apply to the request corrected, and to its rewordings."""

from collections.abc import Iterable, Set
from typing import NamedTuple
from zlib import crc32

import numpy as np

from turnstream.contract.codec import encode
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


class Corrected(NamedTuple):
    time: int
    # From `pack_query`.
    vector: bytes
    right: str | None
    wrong: str | None


class Verdict(NamedTuple):
    right: bool
    # Of the query to the request that was corrected.
    likeness: float

    def lift(self, best_relevance: float) -> float:
        faint = _FAINT + _NEARER_BY * max(best_relevance - _WELL_ANSWERED, 0)
        faint = min(faint, _NEAREST_FAINT)
        share = min(max(self.likeness - faint, 0) / (_FULL - faint), 1)
        return (1 if self.right else -1) * max(_STRENGTH, best_relevance) * share**2


class Corrections:
    def __init__(self) -> None:
        self._held: set[Corrected] = set()
        self._table: tuple[list[Corrected], Vector] | None = None
        # The same on every replica that holds the same corrections.
        self.version = 0

    def __len__(self) -> int:
        return len(self._held)

    def change(self, added: Set[Corrected], removed: Set[Corrected] = frozenset()) -> None:
        self._held |= added
        self._held -= removed
        for corrected in added | removed:
            self.version ^= crc32(encode(corrected))
            self._table = None

    def replace(self, corrections: Iterable[Corrected]) -> None:
        now = set(corrections)
        self.change(added=now - self._held, removed=self._held - now)

    def _in_order(self) -> tuple[list[Corrected], Vector]:
        if self._table is None:
            ordered = sorted(self._held, key=lambda each: (each.time, each.vector))
            joined = np.frombuffer(b"".join(each.vector for each in ordered), np.int8)
            vectors = joined.reshape(len(ordered), -1).astype(np.float32)
            self._table = ordered, vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return self._table

    def verdicts(self, query: Vector | None) -> dict[str, Verdict]:
        """By item key. The nearest correction decides, and of equally near ones the latest."""
        if query is None or not self._held:
            return {}
        ordered, vectors = self._in_order()
        likeness = np.vecdot(vectors, query).round(3)
        near = np.flatnonzero(likeness > _FAINT)
        verdicts: dict[str, Verdict] = {}
        answered = False
        for place in near[likeness[near].argsort(kind="stable")][::-1][:_NEAREST].tolist():
            corrected, alike = ordered[place], likeness.item(place)
            if corrected.right and not answered and corrected.right not in verdicts:
                verdicts[corrected.right], answered = Verdict(True, alike), True
            if corrected.wrong:
                verdicts.setdefault(corrected.wrong, Verdict(False, alike))
        return verdicts
