"""BM25 over an item's metadata and its body, saturating together as in BM25F."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnstream.skills.catalog.arguments import arguments
from turnstream.skills.catalog.item import Item
from turnstream.skills.ranking.postings import Postings, Rows, Scores, item_postings
from turnstream.skills.ranking.query import Query
from turnstream.skills.ranking.terms import count_terms

_SATURATION = 2.5
_LENGTH_EFFECT = 0.8
_METADATA_OVER_BODY = 5.0
# Rarity is judged as if the catalogue had this many more items, so that a small one behaves.
_UNSEEN_ITEMS = 30
# And as if each item had this many more terms, so that one word does not cover a short one.
_UNSEEN_TERMS = 10
# Between a sum over the query's terms (0), which favours long queries, and their mean (1).
_QUERY_LENGTH_EFFECT = 0.4
# A long task is mostly incidental words, and a long body holds them all. From a short query's mass
# to a long one's, weight moves to the rarest words, and in a body more steeply.
_SHORT_MASS, _LONG_MASS = 4.0, 20.0
_LONG_METADATA, _LONG_BODY = 3.6, 2.1
_PHRASE_WORDS = 300
_READ_CHARACTERS = 100_000
# A query reads its rarest terms first and stops here; the commonest hardly move a score.
_MOST_POSTINGS = 100_000


class WordScores(NamedTuple):
    metadata: Scores
    # What the body adds to that.
    body: Scores
    # The share of an item's metadata terms that the query has.
    covered: Scores
    # What the metadata would score for the words that the query refuses.
    refused: Scores
    # The weight of the query's words: about 1 for each rare one.
    mass: float


def word_postings(row: int, item: Item) -> NDArray[np.void]:
    metadata: Counter[str] = Counter()
    for weight, text in weighted_fields(item):
        counts = count_terms(text, _PHRASE_WORDS)
        metadata.update({term: weight * times for term, times in counts.items()})
    return item_postings(row, metadata, count_terms(_body(item)[:_READ_CHARACTERS], _PHRASE_WORDS))


def weighted_fields(item: Item) -> list[tuple[int, str]]:
    name = f"{item.server} {item.name}" if item.server else item.name
    fields = [(3, name), (2, item.trigger), (1, item.description)]
    return [(weight, text[:_READ_CHARACTERS]) for weight, text in fields]


class Bm25:
    def __init__(self, postings: Postings, size: int) -> None:
        self.postings = postings
        self._size = size
        described = postings.every["row"][postings.every["metadata"] > 0]
        self._metadata_terms = np.bincount(described, minlength=size) + _UNSEEN_TERMS
        self._metadata_scale = _METADATA_OVER_BODY * self._length_scale("metadata")
        self._body_scale = self._length_scale("body")

    def score(self, query: Query) -> WordScores:
        starts, sizes = self.postings.spans(query.terms)
        rarity = self._rarity(sizes)
        mass = float(rarity @ [query.own_terms.get(term, 0.0) for term in query.terms])
        scale = max(mass, 1) ** -_QUERY_LENGTH_EFFECT

        read = sizes.argsort(kind="stable")
        read = read[(sizes[read] > 0) & (sizes[read].cumsum() <= _MOST_POSTINGS)]
        sizes = sizes[read]
        found = self.postings.gather(starts[read], sizes)
        rows = found["row"].astype(np.intp)
        # Long bodies mention most words in passing, so metadata has half the say on rarity.
        described = np.add.reduceat(found["metadata"] > 0, sizes.cumsum() - sizes, dtype=np.intp)
        rarity = rarity[read]
        blended = (rarity + self._rarity(described)) / 2
        weights = np.array(list(query.terms.values()))[read] * scale * blended
        length = min(math.log(max(mass / _SHORT_MASS, 1), _LONG_MASS / _SHORT_MASS), 1)
        for_metadata = weights * (_LONG_METADATA * rarity) ** length
        for_body = weights * (_LONG_BODY * rarity**2 / blended) ** length

        count = found["metadata"] * self._metadata_scale[rows]
        metadata = count / (count + _SATURATION)
        count += found["body"] * self._body_scale[rows]
        body = count / (count + _SATURATION) - metadata
        refused = np.array([query.own_terms[t] if t in query.refused else 0 for t in query.terms])
        wanted = (refused[read] == 0).repeat(sizes)
        return WordScores(
            self._sum_by_row(rows, metadata * for_metadata.repeat(sizes)),
            self._sum_by_row(rows, body * for_body.repeat(sizes)),
            self._sum_by_row(rows, (found["metadata"] > 0) * wanted) / self._metadata_terms,
            self._sum_by_row(rows, metadata * (refused[read] * blended).repeat(sizes)),
            mass,
        )

    def _sum_by_row(self, rows: Rows, values: Scores) -> Scores:
        return np.asarray(np.bincount(rows, values, self._size), np.float64)

    def _rarity(self, holders: Rows) -> Scores:
        """Inverse document frequency, scaled to be 1 for an unknown word in any catalogue."""
        odds = (self._size + _UNSEEN_ITEMS) / (holders + 0.5)
        rarity: Scores = np.log(odds) / np.log((self._size + _UNSEEN_ITEMS) / 0.5)
        return rarity

    def _length_scale(self, field: str) -> NDArray[np.float32]:
        every = self.postings.every
        lengths = np.bincount(every["row"], every[field], self._size)
        usual = max(lengths.sum() / max(np.count_nonzero(lengths), 1), 1)
        scale = 1 / (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths / usual)
        return np.asarray(scale, np.float32)


def _body(item: Item) -> str:
    if item.kind == "skill":
        return item.body
    return " ".join(
        f"{argument.path} {argument.description} {' '.join(argument.choices)}"
        for argument in arguments(item)
    )
