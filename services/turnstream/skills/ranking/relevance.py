"""How well items answer a query, before use is considered. A unit is one of cosine similarity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnstream.skills.ranking.bigram import bigram_scores
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Vector
from turnstream.skills.ranking.postings import Rows, Scores
from turnstream.skills.ranking.query import Query

_COMPARED_CLOSELY = 40
_WORD_WEIGHT = 0.55
# An item with no vector is credited with the likeness that usually goes with its word score.
_LIKENESS_PER_WORD_SCORE = 0.8
_MATCHES = 0.0
_BIGRAMS_MATCH = 0.1
_BIGRAMS_FIT = 0.5


class Candidates(NamedTuple):
    rows: Rows
    # Named parts that add up to each row's relevance.
    parts: dict[str, Scores]
    # Whether each row is worth showing, and whether it clearly fits.
    matches: NDArray[np.bool_]
    fits: NDArray[np.bool_]
    # Matches that were not among the rows.
    more: int


def hybrid_candidates(
    index: Index, query: Query, vector: Vector | None, in_scope: NDArray[np.bool_], named: list[int]
) -> Candidates:
    found = index.bm25.score(query)
    compared = index.meanings.embedded & (vector is not None)
    weight = np.where(compared, _WORD_WEIGHT, _WORD_WEIGHT * (1 + _LIKENESS_PER_WORD_SCORE))
    rough = weight * found.total
    if vector is not None:
        rough += index.meanings.roughly(vector)
    rows = _best(rough, in_scope, named)

    meaning = learned = np.zeros(len(rows))
    if vector is not None:
        meaning, learned = index.meanings.closely(rows, vector)
    parts = {
        "words": weight[rows] * (found.total[rows] - found.body[rows]),
        "body": weight[rows] * found.body[rows],
        "meaning": meaning,
        "learned": learned,
    }
    relevance = sum(parts.values())
    return Candidates(rows, parts, relevance > _MATCHES, relevance > 0.9, 0)


def bigram_candidates(
    index: Index, query: Query, in_scope: NDArray[np.bool_], named: list[int]
) -> Candidates:
    scores = bigram_scores(index.bigrams, len(index), query)
    rows = _best(scores, in_scope, named)
    matches = in_scope & (scores >= _BIGRAMS_MATCH)
    fits = (scores[rows] >= _BIGRAMS_FIT) & (not query.is_small_talk)
    more = int(matches.sum() - matches[rows].sum())
    return Candidates(rows, {"bigrams": scores[rows]}, matches[rows], fits, more)


def _best(scores: Scores, in_scope: NDArray[np.bool_], named: list[int]) -> Rows:
    rows = np.flatnonzero(in_scope)
    if len(rows) > _COMPARED_CLOSELY:
        rows = rows[np.argpartition(-scores[rows], _COMPARED_CLOSELY)[:_COMPARED_CLOSELY]]
    return np.array(sorted({*rows.tolist(), *named}), np.intp)
