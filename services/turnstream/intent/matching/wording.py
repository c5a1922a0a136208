"""How alike texts are in their wording: words, word pairs and pieces of words."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray

from turnstream.message.text import CJK, fold_text

_WORD = re.compile(f"[{CJK}]|[^\\W{CJK}]+")
_PIECE_LENGTHS = (3, 4, 5)

_Feature = tuple[int, str]


class Wording:
    """An inverted index of some texts. Each CJK character counts as a word."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        families = [_families(text) for text in texts]
        self._frequency = Counter(
            feature for text in families for family in text for feature in family
        )
        postings: dict[_Feature, list[tuple[int, float]]] = defaultdict(list)
        for row, text in enumerate(families):
            for feature, weight in self._weights(text):
                postings[feature].append((row, weight))
        self._postings = {
            feature: (np.array([row for row, _ in found]), np.array([w for _, w in found]))
            for feature, found in postings.items()
        }

    def similarity(self, text: str) -> NDArray[np.float32]:
        """For each indexed text, the mean of the three families' cosines with `text`."""
        rows, products = [np.empty(0, np.intp)], [np.empty(0)]
        for feature, weight in self._weights(_families(text)):
            if posting := self._postings.get(feature):
                rows.append(posting[0])
                products.append(posting[1] * weight)
        sums = np.bincount(np.concatenate(rows), np.concatenate(products), self._size)
        return (sums / 3).astype(np.float32)

    def _weights(self, families: Sequence[Sequence[_Feature]]) -> list[tuple[_Feature, float]]:
        """Square-root IDF, of length 1 in each family. Unseen features count towards length."""
        weights = []
        for family in families:
            idf = [1 + log((1 + self._size) / (1 + self._frequency[each])) for each in family]
            total = sum(idf)
            weights += [(each, sqrt(i / total)) for each, i in zip(family, idf, strict=True)]
        return weights


def _families(text: str) -> list[list[_Feature]]:
    words = _WORD.findall(fold_text(text))
    pairs = [f"{a} {b}" for a, b in zip(["^", *words], [*words, "$"], strict=True)]
    pieces = [
        f"<{word}>"[start : start + length]
        for word in words
        for length in _PIECE_LENGTHS
        for start in range(len(word) + 3 - length)
    ]
    return [
        [(family, feature) for feature in dict.fromkeys(features)]
        for family, features in enumerate((words, pairs, pieces))
    ]
