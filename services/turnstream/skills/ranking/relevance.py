"""How well items answer a query, before use is considered. A unit is one of cosine similarity."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnstream.skills.ranking.bigram import bigram_scores
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Likeness, Vector
from turnstream.skills.ranking.postings import Rows, Scores
from turnstream.skills.ranking.query import Query
from turnstream.skills.ranking.terms import is_mostly_unspaced

_COMPARED_CLOSELY = 40
_WORD_WEIGHT = 0.45
# Past queries know users' wording better than descriptions do, so words yield to them this much.
_YIELDED_TO_LEARNING = 0.5
# An item with no vector is credited with the likeness that usually goes with its word score.
_LIKENESS_PER_WORD_SCORE = 0.6

# Evidence decides whether anything fits at all, so it discounts what chance gives: a long body
# mentions most words, and a long query holds some of every item's.
_BODY_EVIDENCE = 0.35
_SHORT_QUERY_MASS = 4.0
_LONG_QUERY_EFFECT = 0.4
# "Add some tests" touches one word of a skill for testing one product, and misses all the rest.
_COVERED_EVIDENCE = 1.4
# A chance match is little better than the item in this place.
_LEAD_EVIDENCE, _CHANCE_PLACE = 0.9, 11
# The evidence needed among ten items, and how much more for each tenfold: chance grows with them.
_TO_MATCH = (0.26, 0.04)
_TO_FIT = (1.03, 0.04)
# A request in another language than the catalogue's shares few words even with the right item.
_CHINESE_LENIENCE, _OTHER_LENIENCE = 0.26, 0.1
# Without a vector, one shared word is often all that the right item has to show.
_WORDS_ALONE_LENIENCE = 0.45
# Once one item has enough evidence, others match with this share of the best relevance.
_MATCHES_BEST = 0.45

_BIGRAMS_MATCH = 0.1
_BIGRAMS_FIT = 0.5


class Candidates(NamedTuple):
    rows: Rows
    # Named parts that add up to each row's relevance.
    parts: dict[str, Scores]
    # Whether each row is worth showing.
    matches: NDArray[np.bool_]
    # Each row's evidence, less what it needs in order to fit.
    margin: Scores
    # Matches that were not among the rows.
    more: int


Ranker = Callable[[Index, Query, Vector | None, Rows, list[int]], Candidates]
"""The best of the rows in scope, and also the listed ones."""


def by_words_and_meaning(
    index: Index, query: Query, vector: Vector | None, in_scope: Rows, kept: list[int]
) -> Candidates:
    words, meanings = index.bm25.score(query), index.meanings
    vector = vector if meanings.embedded.any() else None
    embedded = meanings.embedded & (vector is not None)
    weights = np.where(embedded, _WORD_WEIGHT, _WORD_WEIGHT + _LIKENESS_PER_WORD_SCORE)
    share = 1 if vector is None else 1 - _YIELDED_TO_LEARNING * meanings.taught
    rough = share * weights * (words.metadata + words.body)
    if vector is not None:
        rough += meanings.roughly(vector)
    rows = _best(rough, in_scope, kept)

    likeness = (
        Likeness(*np.zeros((3, len(rows)))) if vector is None else meanings.closely(rows, vector)
    )
    metadata, body = weights[rows] * words.metadata[rows], weights[rows] * words.body[rows]
    parts = {
        "words": share * metadata,
        "body": share * body,
        "meaning": likeness.own,
        "learned": likeness.learned,
    }
    brevity = max(words.mass / _SHORT_QUERY_MASS, 1) ** -_LONG_QUERY_EFFECT
    evidence = (
        brevity * (metadata + _BODY_EVIDENCE * body)
        + np.minimum(likeness.own, likeness.described)
        + likeness.learned
    )
    unlearned = metadata + body + likeness.own
    by_chance = np.sort(unlearned)[-_CHANCE_PLACE] if len(rows) >= _CHANCE_PLACE else 0
    margin = (
        evidence
        + _COVERED_EVIDENCE * words.covered[rows]
        + _LEAD_EVIDENCE * (unlearned - by_chance)
        - words.refused[rows]
        - _needed(_TO_FIT, len(in_scope))
    )
    if vector is not None and (chinese := is_mostly_unspaced(query.text)) != index.is_chinese:
        margin += _CHINESE_LENIENCE if chinese else _OTHER_LENIENCE

    bar = _needed(_TO_MATCH, len(in_scope)) * np.where(embedded[rows], 1, _WORDS_ALONE_LENIENCE)
    relevance = np.sum(list(parts.values()), axis=0)
    least = _MATCHES_BEST * relevance.max() if (evidence >= bar).any() else math.inf
    return Candidates(rows, parts, relevance >= least, margin, _more(rough, in_scope, rows, least))


def by_bigrams(
    index: Index, query: Query, _: Vector | None, in_scope: Rows, kept: list[int]
) -> Candidates:
    everywhere = bigram_scores(index.bigrams, len(index), query)
    rows = _best(everywhere, in_scope, kept)
    scores, more = everywhere[rows], _more(everywhere, in_scope, rows, _BIGRAMS_MATCH)
    matches = scores >= _BIGRAMS_MATCH
    return Candidates(rows, {"bigrams": scores}, matches, scores - _BIGRAMS_FIT, more)


def _needed(evidence: tuple[float, float], items: int) -> float:
    among_ten, each_tenfold = evidence
    return among_ten + each_tenfold * math.log10(min(max(items, 10), 2000) / 10)


def _best(scores: Scores, in_scope: Rows, kept: list[int]) -> Rows:
    rows = in_scope
    if len(rows) > _COMPARED_CLOSELY:
        rows = rows[scores[rows].argpartition(-_COMPARED_CLOSELY)[-_COMPARED_CLOSELY:]]
    return np.array(sorted({*rows.tolist(), *kept}), np.intp)


def _more(scores: Scores, in_scope: Rows, rows: Rows, least: float) -> int:
    enough = scores >= least
    return int(np.count_nonzero(enough[in_scope]) - np.count_nonzero(enough[rows]))
