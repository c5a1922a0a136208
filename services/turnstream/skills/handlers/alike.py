"""Handling the question of which items resemble each other."""

import asyncio

import numpy as np

from turnstream.contract.skills import Alike, AlikePair, FetchAlike
from turnstream.log.service import Outcome
from turnstream.skills.handlers.context import Context
from turnstream.skills.ranking import Index
from turnstream.skills.ranking.postings import Rows

# Comparing every pair is quadratic, so in a larger catalogue only the most used items are.
_MOST_COMPARED = 4000
_NEIGHBOURS = 10
# Every item has nearest ones, which need not be like it at all.
_LEAST_LIKENESS = 0.5


async def alike(context: Context, event: FetchAlike, *_: object) -> Outcome:
    edition = await context.library.current(event.catalog)
    index, uses = edition.index, edition.learning.uses
    among = np.flatnonzero(index.meanings.embedded)
    if event.name is None:
        most_used = sorted(among.tolist(), key=lambda row: -uses[index.keys[row]])
        rows = among = np.array(sorted(most_used[:_MOST_COMPARED]), np.intp)
    else:
        rows = np.intersect1d(among, index.rows_of([(await edition.find(event.name)).key]))
    return Outcome([], Alike(await asyncio.to_thread(_pairs, index, rows, among), len(among)))


def _pairs(index: Index, rows: Rows, among: Rows) -> tuple[AlikePair, ...]:
    """Each of `rows` with its nearest, and each such pair once."""
    vectors, found = index.meanings.pooled(among), {}
    for row, vector in zip(rows, index.meanings.pooled(rows), strict=True):
        likeness = np.vecdot(vectors, vector)
        close = np.flatnonzero((likeness >= _LEAST_LIKENESS) & (among != row))
        for at in close[likeness[close].argsort()[-_NEIGHBOURS:]]:
            key, other = sorted((index.keys[row], index.keys[among[at]]))
            found[key, other] = round(min(float(likeness[at]), 1), 3)
    return tuple(AlikePair(*pair, likeness) for pair, likeness in found.items())
