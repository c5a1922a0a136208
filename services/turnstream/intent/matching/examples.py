"""The classifier fitted from each intent's examples: kernel ridge regression, in closed form.

Two texts are alike by meaning (the encoder's last layer), by phrasing (its middle layer) and by
wording. An intent's score is near 1 at its own examples and falls to 0 away from all of them,
which is what lets the classifier abstain. A wary intent, one that has `unlike` requests, is also
fitted to score below 0 at those of every intent.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil
from threading import Event
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from turnstream.contract.intent import Intent
from turnstream.intent.matching.wording import Wording
from turnstream.message.text import mainland_wording
from turnstream.message.typos import WORD, Speller, is_likely_slip
from turnstream.models.encoder import Encoder

Floats = NDArray[np.float32]
T = TypeVar("T")

# Chosen on the dev splits of CLINC150 and MASSIVE; one set for every size and language.
_MEANING_SHARPNESS, _PHRASING_SHARPNESS = 2.5, 3.0
_PHRASING_WEIGHT = 1.5
_RIDGE = 0.2
_UNRELATED = 0.3  # the kernel between unrelated texts, which would add up with few intents
_EVEN_SCORE = 0.22  # the score that is reported as confidence 0.5
_SIZE_PENALTY = 0.27
_UNLIKE_PENALTY = 0.5  # the score, below 0, of a request that is unlike every intent
_FEW, _USUAL, _MANY = 3, 11, 100  # examples of one intent

_SHARD = 2500  # the most examples solved at once, so that time grows in step with their number
_MAX_CHARACTERS = 512


class Unwanted(Exception):
    """A fit was given up, since newer intents came or the worker is stopping."""


class Vectors:
    """Encodes texts, and remembers those of the last fit: an edit re-encodes only what changed."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self.is_word = encoder, encoder.is_word
        self._known: dict[str, Floats] = {}

    def of(self, text: str, shared: bytes | None = None) -> Floats:
        """Two unit rows: meaning and phrasing."""
        return self._encoder.encode_with_middle(_plain(text), shared=shared)

    def packed(self, text: str) -> bytes:
        """As a correction keeps it. Rows have length 1, so their scale need not be kept."""
        rows = self.of(text)
        scaled = rows * (127 / np.abs(rows).max(axis=1, keepdims=True))
        return bytes(scaled.round().astype(np.int8).tobytes())

    def of_examples(self, texts: Sequence[str], unwanted: Event) -> Floats:
        known = self._known
        for text in _while_wanted(texts, unwanted):
            if text not in known:
                known[text] = self.of(text)
        self._known = {text: known[text] for text in texts}
        return np.stack([known[text] for text in texts], axis=1)


class Examples:
    """Fitting and scoring both run the encoder: call them off the event loop."""

    def __init__(
        self, intents: Mapping[str, Intent], vectors: Vectors, unwanted: Event | None = None
    ) -> None:
        unwanted = unwanted or Event()
        taught = {name: it for name, it in intents.items() if it.examples}
        groups = [_texts(name, it) for name, it in taught.items()]
        unlike = [_plain(text) for it in taught.values() for text in it.unlike if text.strip()]
        groups += [unlike] if unlike else []
        texts = [text for group in groups for text in group]
        self._names = list(taught)
        self._wary = np.array([bool(it.unlike) for it in taught.values()])
        self._vectors = vectors
        self._examples = vectors.of_examples(texts, unwanted)
        self._wording = Wording(texts)
        self._speller = Speller(WORD.findall(" ".join(texts).lower()))
        sizes = np.array([len(group) for group in groups])
        self._starts = np.cumsum(sizes) - sizes
        self._weights = self._solve(texts, sizes, unwanted)

    def confidences(self, text: str, vector: Floats | None = None) -> dict[str, float]:
        """`vector` is that of `text`, if the caller has it already."""
        if not (typed := _plain(text)):
            return {}
        text = self._speller.mend(typed, self._is_typo)
        if vector is None or text != typed:
            vector = self._vectors.of(text)
        # Not `@`, whose pool of BLAS threads waits tens of milliseconds for a core that is busy.
        cosines = np.vecdot(self._examples, vector[:, None])
        kernel = _kernel(cosines, self._wording.similarity(text))
        scores = np.einsum("e,ei->i", kernel - _UNRELATED, self._weights)
        # Strictly rising, so that intents stay ranked even far from every example.
        odds = (np.hypot(scores, 0.02) + scores) / (2 * _EVEN_SCORE)
        return dict(zip(self._names, (1 - 0.5**odds).tolist(), strict=True))

    def nearest(self, vector: Floats) -> dict[str, float]:
        """For each intent, how alike its nearest example is to a text with this vector."""
        alike = np.vecdot(self._examples, vector[:, None]).mean(axis=0)
        best = np.maximum.reduceat(alike, self._starts)
        return dict(zip(self._names, best.tolist(), strict=False))

    def _is_typo(self, typed: str, word: str) -> bool:
        return (
            typed != f"{word}s" and is_likely_slip(typed, word) and not self._vectors.is_word(typed)
        )

    def _solve(self, texts: Sequence[str], sizes: NDArray[np.intp], unwanted: Event) -> Floats:
        """One weight for each example and intent: the mean of the shards' solutions."""
        labels, intents = np.repeat(np.arange(len(sizes)), sizes), len(self._names)
        weights = np.zeros((len(texts), intents), np.float32)
        shards = _shards(sizes)
        for rows in _while_wanted(shards, unwanted):
            vectors = self._examples[:, rows]
            wording = np.stack([self._wording.similarity(texts[row])[rows] for row in rows])
            kernel = _kernel(vectors @ vectors.transpose(0, 2, 1), wording)
            kernel[np.diag_indices(len(rows))] += _RIDGE
            # More examples cover more ground and so score higher everywhere; even that out.
            present = np.bincount(labels[rows]).clip(_FEW, _MANY)
            targets = np.diag((present / _USUAL) ** -_SIZE_PENALTY)[labels[rows], :intents]
            # The rows that are unlike every intent come last. Only wary intents are fitted to them.
            taught = np.count_nonzero(labels[rows] < intents)
            targets[taught:] = -_UNLIKE_PENALTY
            for end, columns in (taught, ~self._wary), (len(rows), self._wary):
                if columns.any():
                    wanted = targets[:end, columns].astype(np.float32)
                    weights[np.ix_(rows[:end], columns)] += np.linalg.solve(
                        kernel[:end, :end], wanted
                    )
        return weights / np.float32(len(shards))


def _while_wanted(steps: Iterable[T], unwanted: Event) -> Iterator[T]:
    """A thread cannot be cancelled, so a long fit has to look for itself."""
    for step in steps:
        if unwanted.is_set():
            raise Unwanted
        yield step


def _texts(name: str, intent: Intent) -> list[str]:
    """An intent's name and description say what it means too, so they count as examples."""
    texts = (*intent.examples, re.sub(r"[_.-]+", " ", name), intent.description)
    return list(dict.fromkeys(_plain(text) for text in texts if text.strip()))


def _plain(text: str) -> str:
    return mainland_wording(text.strip()[:_MAX_CHARACTERS])


def _kernel(cosines: Floats, wording: Floats) -> Floats:
    meaning = np.exp(_MEANING_SHARPNESS * (cosines[0] - 1))
    phrasing = np.exp(_PHRASING_SHARPNESS * (cosines[1] - 1))
    return np.asarray(meaning + _PHRASING_WEIGHT * phrasing + wording * (0.5 + meaning))


def _shards(sizes: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Rows to solve together. Small intents stand whole in each; large ones take turns."""
    share = max(n for n in range(1, sizes.max() + 1) if np.minimum(sizes, n).sum() <= _SHARD)
    count = min(ceil(sizes.max() / share), 2 * ceil(sizes.sum() / _SHARD))
    starts = np.cumsum(sizes) - sizes
    return [
        np.concatenate(
            [
                start + (shard * share + np.arange(min(size, share))) % size
                for start, size in zip(starts, sizes, strict=True)
            ]
        )
        for shard in range(count)
    ]
