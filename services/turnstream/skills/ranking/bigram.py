"""The reference ranker: the share of a query's character bigrams found in each field."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from turnstream.skills.catalog.item import Item
from turnstream.skills.ranking.bm25 import weighted_fields
from turnstream.skills.ranking.postings import Postings, Scores, item_postings
from turnstream.skills.ranking.query import Query
from turnstream.skills.ranking.terms import UNSPACED, pairs, words

_ALL_FIELDS = 3 + 2 + 1


def bigram_postings(row: int, item: Item) -> NDArray[np.void]:
    weights: Counter[str] = Counter()
    for weight, text in weighted_fields(item):
        weights.update(dict.fromkeys(_bigrams(words(text)), weight))
    return item_postings(row, weights, {})


def bigram_scores(postings: Postings, size: int, query: Query) -> Scores:
    """From 0 to 1, which is every bigram in every field."""
    bigrams = _bigrams(query.words)
    found = postings.gather(*postings.spans(bigrams))
    return np.bincount(found["row"], found["metadata"], size) / (_ALL_FIELDS * len(bigrams) or 1)


def _bigrams(text_words: list[str]) -> set[str]:
    bigrams: set[str] = set()
    for word in map(str.casefold, text_words):
        bigrams.update(pairs(word), word if UNSPACED.match(word) or len(word) == 1 else ())
    return bigrams
