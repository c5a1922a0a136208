"""The encoder's side of a search: items' vectors, and what past queries taught about them."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnstream.message.text import estimate_tokens, mainland_wording
from turnstream.skills.catalog.item import Item
from turnstream.skills.prose import clip, sentences
from turnstream.skills.ranking.learned import PACKING_SCALE, digest, packed
from turnstream.skills.ranking.postings import Rows, Scores
from turnstream.skills.ranking.terms import humps, words

Vector = NDArray[np.float32]

# Embedding takes time by the token, so each item has a budget of them.
_ITEM_TOKENS = 130
_PASSAGE_TOKENS = 24
_MOST_PASSAGES = 4
_NAME_WEIGHT = 0.6
_BEST_PASSAGE_SHARE = 0.42
_SLOTS = 2 + _MOST_PASSAGES
_LEARNED_WEIGHT = 1.2
_HALF_TRUSTED_QUERIES = 2.0
_NEAREST_QUERY_SHARE = 0.45


def embedding_texts(item: Item) -> list[str]:
    """The name, then the description a sentence or two at a time: averaged, they would blur."""
    name = " ".join(part for word in words(item.name) for part in humps(word)) or item.name
    about = f"{item.description} {item.trigger}".strip()
    if not about and item.kind == "skill":
        about = item.body
    passages: list[str] = []
    for sentence in sentences(mainland_wording(clip(about, _ITEM_TOKENS))):
        if passages and estimate_tokens(passages[-1] + sentence) <= _PASSAGE_TOKENS:
            passages[-1] += f" {sentence}"
        else:
            passages.append(sentence)
    return [name, *passages[:_MOST_PASSAGES]]


class Likeness(NamedTuple):
    own: Scores
    # Without the name: to the encoder, a made-up name resembles any nonsense.
    described: Scores
    # What learning adds to `own`.
    learned: Scores


class Meanings:
    def __init__(self, size: int) -> None:
        self.embedded = np.zeros(size, np.bool_)
        # One vector an item, to choose the few that are then compared closely.
        self._overview = np.zeros((size, 0), np.float32)
        # By row: the item's pooled vector, then those of its `embedding_texts`, all packed.
        self._vectors = np.zeros((size, _SLOTS, 0), np.int8)
        # By row: the mean of its learned queries, then a sample of them.
        self._learned: dict[int, NDArray[np.int8]] = {}
        # How far those count, from 0 to 1.
        self._trust = np.zeros(size)

    @property
    def taught(self) -> float:
        """How much the catalogue as a whole has learned, from 0 to 1."""
        return float(self._trust.mean()) if self._learned else 0.0

    def embed(self, row: int, vectors: NDArray[np.floating]) -> None:
        texts = vectors.astype(np.float32)
        pooled = _NAME_WEIGHT * texts[0]
        if len(texts) > 1:
            pooled += _unit(texts[1] + texts[1:].sum(axis=0))
        self._make_room(len(pooled))
        # The last text fills any slots that are left.
        padded = texts.take(range(_SLOTS - 1), axis=0, mode="clip")
        self._vectors[row] = packed(np.vstack([_unit(pooled), padded]))
        self.embedded[row] = True
        self._survey(row)

    def adopt(self, other: "Meanings", new_rows: Rows) -> None:
        """Take the vectors of `other`, whose row `r` is now `new_rows[r]`, or gone if -1."""
        old = np.flatnonzero(other.embedded & (new_rows >= 0))
        if len(old):
            self._make_room(other._overview.shape[1])
            self._vectors[new_rows[old]] = other._vectors[old]
            self.embedded[new_rows[old]] = True
            np.divide(self._vectors[:, 0], PACKING_SCALE, out=self._overview, dtype=np.float32)

    def learn(self, row: int, queries: Counter[bytes]) -> None:
        """From how often each query, as `pack_query` gave it, was learned."""
        self._trust[row] = queries.total() / (queries.total() + _HALF_TRUSTED_QUERIES)
        if queries:
            self._learned[row] = digest(queries)
        else:
            self._learned.pop(row, None)
        if self.embedded[row]:
            self._survey(row)

    def roughly(self, query: Vector) -> Scores:
        # Not `@`, which would wake a pool of BLAS threads to fight the encoder for its core.
        likeness: Scores = np.vecdot(self._overview, query)
        return likeness

    def closely(self, rows: Rows, query: Vector) -> Likeness:
        query = query / np.float32(PACKING_SCALE)
        likeness = np.vecdot(self._vectors[rows].astype(np.float32), query)
        own = likeness[:, 0] + _BEST_PASSAGE_SHARE * (likeness[:, 1:].max(axis=1) - likeness[:, 0])
        learned = np.zeros(len(rows))
        for place, row in enumerate(rows.tolist()):
            if row in self._learned and self.embedded[row]:
                mean, *each = self._learned[row].dot(query).tolist()
                taught = mean + _NEAREST_QUERY_SHARE * (max(each) - mean)
                # Never less: an item stays findable for what it has not been asked to do yet.
                learned[place] = max(taught - own[place], 0)
        learned *= _LEARNED_WEIGHT * self._trust[rows]
        return Likeness(own, likeness[:, 2:].max(axis=1), learned)

    def pooled(self, rows: Rows) -> Vector:
        """One vector for each of these items, apart from what it has learned."""
        pooled: Vector = self._vectors[rows, 0] / np.float32(PACKING_SCALE)
        return pooled

    def _make_room(self, dimensions: int) -> None:
        if not self._overview.size:
            self._overview = np.zeros((len(self.embedded), dimensions), np.float32)
            self._vectors = np.zeros((len(self.embedded), _SLOTS, dimensions), np.int8)

    def _survey(self, row: int) -> None:
        self._overview[row] = self._vectors[row, 0] / np.float32(PACKING_SCALE)
        if row in self._learned:
            pull = 2 * _LEARNED_WEIGHT * self._trust[row] / PACKING_SCALE
            self._overview[row] = _unit(self._overview[row] + pull * self._learned[row][0])


def _unit(vector: Vector) -> Vector:
    return vector / np.float32(np.linalg.norm(vector) or 1)
