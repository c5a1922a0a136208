"""Handling the question of which items resemble each other."""

import asyncio

import numpy as np

from turnstream.contract.skills import Alike, AlikePair, FetchAlike
from turnstream.log.service import Outcome
from turnstream.skills.catalog.library import Library
from turnstream.skills.ranking import Index
from turnstream.skills.ranking.postings import Rows

# Comparing every pair is quadratic, so in a larger catalogue only the most used items are.
_MOST_COMPARED = 4000
_ROWS_AT_ONCE = 256


async def alike(library: Library, event: FetchAlike) -> Outcome:
    edition = await library.current(event.catalog)
    index, uses = edition.index, edition.statistics.uses
    rows = np.flatnonzero(index.meanings.embedded)
    if event.name is None:
        most_used = sorted(rows.tolist(), key=lambda row: -uses[index.keys[row]])
        rows = np.array(sorted(most_used[:_MOST_COMPARED]), np.intp)
        pairs = await asyncio.to_thread(_nearest_pairs, index, rows)
    else:
        (row,) = index.rows_of([(await edition.find(event.name)).key])
        pairs = _neighbours(index, row, rows[rows != row], event.limit) if row in rows else []
    pairs.sort(key=lambda pair: (-pair.likeness, pair.key, pair.other))
    return Outcome([], Alike(tuple(pairs[: event.limit])))


def _neighbours(index: Index, row: int, others: Rows, limit: int) -> list[AlikePair]:
    likeness = np.vecdot(index.meanings.pooled(others), index.meanings.pooled(np.array([row])))
    return [_pair(index, row, others[at], likeness[at]) for at in likeness.argsort()[-limit:]]


def _nearest_pairs(index: Index, rows: Rows) -> list[AlikePair]:
    """Each item with its nearest, and each such pair once."""
    vectors, found = index.meanings.pooled(rows), {}
    for start in range(0, len(rows) if len(rows) > 1 else 0, _ROWS_AT_ONCE):
        block = vectors[start : start + _ROWS_AT_ONCE] @ vectors.T
        for at, likeness in enumerate(block, start):
            likeness[at] = -np.inf
            nearest = int(likeness.argmax())
            found[min(at, nearest), max(at, nearest)] = likeness[nearest]
    return [_pair(index, rows[one], rows[other], value) for (one, other), value in found.items()]


def _pair(index: Index, row: int, other: int, likeness: float) -> AlikePair:
    return AlikePair(index.keys[row], index.keys[other], round(min(float(likeness), 1), 3))
