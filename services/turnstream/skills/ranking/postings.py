"""Which items hold which terms: one sorted array, eight bytes to a posting."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from turnstream.skills.ranking.terms import term_id

# Read as one little-endian number, a posting sorts by its term and then by its row.
_POSTING = np.dtype([("body", "u1"), ("metadata", "u1"), ("row", "<u2"), ("term", "<u4")])
_NUMBER = np.dtype("<u8")
MOST_ROWS = 1 << 16

Rows = NDArray[np.intp]
Scores = NDArray[np.floating]


def item_postings(
    row: int, metadata: Mapping[str, int], body: Mapping[str, int]
) -> NDArray[np.void]:
    terms = {*metadata, *body}
    postings = np.empty(len(terms), _POSTING)
    postings["term"] = list(map(term_id, terms))
    postings["row"] = row
    postings["metadata"] = np.minimum([metadata.get(term, 0) for term in terms], 255)
    postings["body"] = np.minimum([body.get(term, 0) for term in terms], 255)
    return postings


class Postings:
    def __init__(self, parts: Iterable[NDArray[np.void]]) -> None:
        self._numbers = np.concatenate([np.empty(0, _NUMBER), *(p.view(_NUMBER) for p in parts)])
        self._numbers.sort()
        self.every = self._numbers.view(_POSTING)

    def moved(self, new_rows: Rows) -> NDArray[np.void]:
        """These postings with row `r` renumbered `new_rows[r]`, or left out where that is -1."""
        staying = (new_rows >= 0)[self.every["row"]]
        kept: NDArray[np.void] = self._numbers[staying].view(_POSTING)
        kept["row"] = new_rows.astype(np.uint16)[kept["row"]]
        return kept

    def spans(self, terms: Iterable[str]) -> tuple[Rows, Rows]:
        """Where each term's postings start, and how many it has."""
        lowest = np.fromiter(map(term_id, terms), _NUMBER) << 32
        starts = self._numbers.searchsorted(lowest)
        return starts, self._numbers.searchsorted(lowest | 0xFFFFFFFF, "right") - starts

    def gather(self, starts: Rows, sizes: Rows) -> NDArray[np.void]:
        spans = zip(starts.tolist(), sizes.tolist(), strict=True)
        parts = [self._numbers[start : start + size] for start, size in spans]
        return np.concatenate([self._numbers[:0], *parts]).view(_POSTING)
