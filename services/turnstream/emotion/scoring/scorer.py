"""Scoring a turn of any length at a bounded cost."""

from typing import TYPE_CHECKING

import numpy as np

from turnstream.contract.emotion import DIMENSIONS, Scores
from turnstream.emotion.scoring.offers import without_offers
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.profiles import Profile
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.sentences import sentences
from turnstream.emotion.scoring.uncertainty import uncertainty

if TYPE_CHECKING:
    from turnstream.models.classifier import Classifier

TOKEN_BUDGET = 94
MOST_SENTENCES = 4
# Below these log odds of feeling, a sentence is not worth a run of the model.
LEAST_ODDS = -3.0
# More than 1 MiB of real replies has. Past it, a text's middle is left out.
MOST_CANDIDATES = 10_000


class Scorer:
    """Safe to share between threads."""

    def __init__(self, classifier: "Classifier", profile: Profile) -> None:
        self._classifier = classifier
        self._read = profile.reader(classifier.labels)
        self._picker = load_picker()
        self._budget = min(TOKEN_BUDGET, classifier.max_tokens)

    def score(self, text: str) -> Scores:
        """A turn has each feeling of its strongest sentence, and is as neutral as its least."""
        if not text.strip():
            return Scores(**dict.fromkeys(DIMENSIONS, 0.0))
        spoken = without_offers(prose(text))
        found = [self._read(self._classifier.logits(ids)) for ids in self._passages(spoken)]
        by_dimension = dict(
            zip(DIMENSIONS, np.reshape(found, (-1, len(DIMENSIONS))).T, strict=True)
        )
        unsure = uncertainty(spoken)
        scores = {name: values.max(initial=0) for name, values in by_dimension.items()}
        scores["confused"] = max(scores["confused"], unsure)
        scores["neutral"] = by_dimension["neutral"].min(initial=1 - unsure)
        return Scores(**{name: round(float(value), 4) for name, value in scores.items()})

    def _passages(self, spoken: str) -> list[list[int]]:
        """Token ids: the whole of a short text, or else its most telling sentences."""
        candidates = sentences(spoken)
        if not candidates:
            return []
        whole = self._classifier.tokenize(spoken, self._budget + 1)
        if len(whole) <= self._budget:
            return [whole]

        del candidates[MOST_CANDIDATES // 2 : -MOST_CANDIDATES // 2]
        (first, _), *others = self._picker.best(candidates, 2 * MOST_SENTENCES)
        passages = [self._classifier.tokenize(first, self._budget)]
        for sentence, odds in others:
            if odds < LEAST_ODDS or len(passages) == MOST_SENTENCES:
                break
            ids = self._classifier.tokenize(sentence)
            if sum(map(len, passages)) + len(ids) <= self._budget:
                passages.append(ids)
        return passages
