"""The encoder's side of a search: items' vectors, and what past queries taught about them."""

import numpy as np
from numpy.typing import NDArray

from turnstream.skills.item import Item
from turnstream.skills.prose import clip, sentences
from turnstream.skills.ranking.postings import Rows, Scores
from turnstream.skills.ranking.terms import humps, words
from turnstream.text import estimate_tokens

Vector = NDArray[np.float32]

# Embedding takes time by the token, so each item has a budget of them.
_ITEM_TOKENS = 130
_PASSAGE_TOKENS = 24
_MOST_PASSAGES = 4
_NAME_WEIGHT = 0.6
_BEST_PASSAGE_SHARE = 0.47
# A unit vector's components stay under 0.25 or so, and this spreads them over a byte.
_PACKING_SCALE = 400
_LEARNED_WEIGHT = 1.0
_LEARNED_HALF = 2.0


def embedding_texts(item: Item) -> list[str]:
    """The name, then the description a sentence or two at a time: averaged, they would blur."""
    name = " ".join(part for word in words(item.name) for part in humps(word)) or item.name
    about = f"{item.description} {item.trigger}".strip()
    if not about and item.kind == "skill":
        about = item.body
    passages: list[str] = []
    for sentence in sentences(clip(about, _ITEM_TOKENS)):
        if passages and estimate_tokens(passages[-1] + sentence) <= _PASSAGE_TOKENS:
            passages[-1] += f" {sentence}"
        else:
            passages.append(sentence)
    return [name, *passages[:_MOST_PASSAGES]]


def pack_query(vector: Vector) -> bytes:
    """A query's vector in signed bytes. One scale serves all, so that they can be summed."""
    return np.clip(np.rint(vector * _PACKING_SCALE), -127, 127).astype(np.int8).tobytes()


class Meanings:
    def __init__(self, size: int) -> None:
        self.embedded = np.zeros(size, np.bool_)
        # By row: the item's pooled vector, then those of its `embedding_texts`.
        self._vectors: dict[int, Vector] = {}
        self._learned: dict[int, tuple[Vector, float]] = {}
        # One vector an item, to choose the few that are then compared closely.
        self._overview: Vector | None = None

    def embed(self, row: int, vectors: NDArray[np.floating]) -> None:
        passages = vectors.astype(np.float32)
        pooled = _NAME_WEIGHT * passages[0]
        if len(passages) > 1:
            pooled += _unit(passages[1] + passages[1:].sum(axis=0))
        self._store(row, np.vstack([_unit(pooled), passages]))

    def adopt(self, row: int, other: "Meanings", other_row: int) -> None:
        if (vectors := other._vectors.get(other_row)) is not None:
            self._store(row, vectors)

    def learn(self, row: int, total: NDArray[np.integer] | None, count: int) -> None:
        if total is None or count <= 0:
            self._learned.pop(row, None)
        else:
            trust = _LEARNED_WEIGHT * count / (count + _LEARNED_HALF)
            self._learned[row] = (_unit(total.astype(np.float32)), trust)
        if row in self._vectors:
            self._store(row, self._vectors[row])

    def roughly(self, query: Vector) -> Scores:
        if self._overview is None:
            return np.zeros(len(self.embedded))
        return self._overview @ query

    def closely(self, rows: Rows, query: Vector) -> tuple[Scores, Scores]:
        """Each row's likeness to the query by its own text, and what learning adds to that."""
        own, learned = np.zeros(len(rows)), np.zeros(len(rows))
        for place, row in enumerate(rows.tolist()):
            if row in self._vectors:
                pooled, *passages = (self._vectors[row] @ query).tolist()
                own[place] = pooled + _BEST_PASSAGE_SHARE * (max(passages) - pooled)
                if row in self._learned:
                    direction, trust = self._learned[row]
                    learned[place] = trust * max(direction @ query - own[place], 0)
        return own, learned

    def _store(self, row: int, vectors: Vector) -> None:
        if self._overview is None:
            self._overview = np.zeros((len(self.embedded), vectors.shape[1]), np.float32)
        direction, trust = self._learned.get(row, (vectors[0], 0.0))
        self._overview[row] = _unit(vectors[0] + 2 * trust * direction)
        self._vectors[row] = vectors
        self.embedded[row] = True


def _unit(vector: Vector) -> Vector:
    return vector / np.float32(np.linalg.norm(vector) or 1)
