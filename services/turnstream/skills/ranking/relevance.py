"""How well items answer a query, before use is considered. A unit is one of cosine similarity."""

import math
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
_LEARNED_EVIDENCE = 0.5
_SHORT_QUERY_MASS = 4.0
_LONG_QUERY_EFFECT = 0.4
_SMALL_TALK_PENALTY = 0.25
# The evidence needed among ten items, and how much more for each tenfold: chance grows with them.
_TO_MATCH = (0.26, 0.04)
_TO_FIT = (0.50, 0.12)
# Without a vector, one shared word is often all that the right item has to show.
_WORDS_ALONE_LENIENCE = 0.45
# An item that holds most of a query with a rare word in it matches on no other evidence.
_MOST_OF_QUERY = 0.65
_RARE_WORD_MASS = 0.5
# Once one item has enough evidence, others need these shares of that bar and of the best score.
_RUNNER_UP_BAR = 0.75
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


class HybridRanker:
    def __init__(self, index: Index, query: Query) -> None:
        self.query = query
        self._meanings = index.meanings
        self._lenience = index.lenience.get(is_mostly_unspaced(query.text), 0.0)
        self._words = index.bm25.score(query)
        self._is_small_talk = query.is_small_talk

    def candidates(self, vector: Vector | None, in_scope: Rows, kept: list[int]) -> Candidates:
        words, embedded = self._words, self._meanings.embedded
        if vector is None or not embedded.any():
            vector, embedded = None, np.zeros_like(embedded)
        weights = np.where(embedded, _WORD_WEIGHT, _WORD_WEIGHT + _LIKENESS_PER_WORD_SCORE)
        share = 1 - _YIELDED_TO_LEARNING * self._meanings.taught if vector is not None else 1
        rough = share * weights * (words.metadata + words.body)
        if vector is not None:
            rough += self._meanings.roughly(vector)
        rows = _best(rough, in_scope, kept)

        if vector is None:
            likeness = Likeness(*np.zeros((3, len(rows))))
        else:
            likeness = self._meanings.closely(rows, vector)
        body = weights[rows] * words.body[rows]
        metadata = weights[rows] * words.metadata[rows]
        parts = {
            "words": share * metadata,
            "body": share * body,
            "meaning": likeness.own,
            "learned": likeness.learned,
        }
        relevance = share * (metadata + body) + likeness.own + likeness.learned
        evidence = self._evidence(metadata, body, likeness)
        best = relevance.max(initial=0)
        margin = evidence - _needed(_TO_FIT, len(in_scope))
        if vector is not None:
            margin += self._lenience

        matches, more = self._hold_the_query(rows), 0
        bar = _needed(_TO_MATCH, len(in_scope)) * np.where(embedded[rows], 1, _WORDS_ALONE_LENIENCE)
        if (evidence >= bar).any():
            least = max(_MATCHES_BEST * best, _RUNNER_UP_BAR * bar.min())
            matches |= relevance >= least
            more = _more(rough, in_scope, rows, least)
        return Candidates(rows, parts, matches, margin, more)

    def unlearned_margin(self, vector: Vector, in_scope: Rows) -> float:
        """The best margin before any calibration or learning, so that every replica agrees."""
        found = self.candidates(vector, in_scope, [])
        margin = found.margin - _LEARNED_EVIDENCE * found.parts["learned"]
        return float(margin.max(initial=-1)) - self._lenience

    def _evidence(self, metadata: Scores, body: Scores, likeness: Likeness) -> Scores:
        brevity = max(self._words.mass / _SHORT_QUERY_MASS, 1) ** -_LONG_QUERY_EFFECT
        evidence: Scores = (
            brevity * (metadata + _BODY_EVIDENCE * body)
            + np.minimum(likeness.own, likeness.described)
            + _LEARNED_EVIDENCE * likeness.learned
            - _SMALL_TALK_PENALTY * self._is_small_talk
        )
        return evidence

    def _hold_the_query(self, rows: Rows) -> NDArray[np.bool_]:
        enough = max(_MOST_OF_QUERY * self._words.mass, _RARE_WORD_MASS)
        return (self._words.held[rows] >= enough) & (not self._is_small_talk)


class BigramRanker:
    def __init__(self, index: Index, query: Query) -> None:
        self.query = query
        self._scores = bigram_scores(index.bigrams, len(index), query)
        self._is_small_talk = query.is_small_talk

    def candidates(self, vector: Vector | None, in_scope: Rows, kept: list[int]) -> Candidates:
        rows = _best(self._scores, in_scope, kept)
        scores = self._scores[rows]
        margin = scores - _BIGRAMS_FIT - self._is_small_talk
        more = _more(self._scores, in_scope, rows, _BIGRAMS_MATCH)
        return Candidates(rows, {"bigrams": scores}, scores >= _BIGRAMS_MATCH, margin, more)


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
