"""Scoring a turn of any length at a bounded cost."""

from math import inf
from typing import TYPE_CHECKING, NamedTuple

from turnstream.contract.emotion import DIMENSIONS, Dimension, Role, Scores, Signal
from turnstream.emotion.scoring.courtesy import is_courtesy
from turnstream.emotion.scoring.emoji import emoji_feelings
from turnstream.emotion.scoring.passages import TOKEN_BUDGET, Passage, passages, spoken_part
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.profiles import Profile
from turnstream.emotion.scoring.signals import BAD_SIGNALS, Told, apologises, signal_of
from turnstream.emotion.scoring.uncertainty import uncertainty

if TYPE_CHECKING:
    from turnstream.models.classifier import Classifier

# A passage leaves the network early when its log odds of a feeling, and of a signal, are below
# these. An assistant's apology counts as a feeling.
LEAST_FEELING = -2.5
LEAST_SIGNAL = -4.0
# Beside this much of a bad feeling, "thanks for your patience" is only good manners.
_BAD_NEWS = 0.4
_BAD_FEELINGS: tuple[Dimension, ...] = ("sad", "angry", "anxious", "unwell")


class Reading(NamedTuple):
    scores: Scores
    signal: Signal | None = None
    apology: bool = False


class Scorer:
    """Safe to share between threads. `signals` tells them for a classifier that has none."""

    def __init__(
        self, classifier: "Classifier", profile: Profile, signals: "Classifier | None" = None
    ) -> None:
        self._classifier, self._signals = classifier, signals
        self._read = profile.reader(classifier.labels)
        load_picker()  # now, so that no turn waits for it

    def score(self, text: str) -> Scores:
        return self.read(text).scores

    def read(self, text: str, role: Role = "assistant") -> Reading:
        if not text.strip():
            return Reading(Scores())
        spoken = spoken_part(text, role)
        felt = []
        told: list[Told] = []
        for passage in _passages(self._classifier, spoken, role):
            least = (LEAST_FEELING, LEAST_SIGNAL if role == "user" else inf)
            logits, chances = self._classifier.run(passage.ids, None if passage.whole else least)
            felt.append((passage, Scores(*self._read(logits).tolist())))
            told += [(chances, passage.whole)] if chances else []
        if self._signals:
            told = _told(self._signals, spoken, role)

        scores = _together(felt, spoken)
        signal = signal_of(told) if role == "user" else None
        if signal in BAD_SIGNALS:
            scores["pleasant"] = 0.0
        rounded = Scores(*(round(scores[name], 4) for name in DIMENSIONS))
        return Reading(rounded, signal, role == "assistant" and apologises(told))


def _passages(classifier: "Classifier", spoken: str, role: Role) -> list[Passage]:
    return passages(spoken, role, classifier.tokenize, min(TOKEN_BUDGET, classifier.max_tokens))


def _told(classifier: "Classifier", spoken: str, role: Role) -> list[Told]:
    """No feelings are wanted of this model, so most passages leave it early."""
    return [
        (classifier.run(passage.ids, (inf, LEAST_SIGNAL)).signals, passage.whole)
        for passage in _passages(classifier, spoken, role)
    ]


def _together(felt: list[tuple[Passage, Scores]], spoken: str) -> dict[Dimension, float]:
    """A turn has each feeling of its strongest sentence, and is as neutral as its least."""
    if any(scores[name] >= _BAD_NEWS for _, scores in felt for name in _BAD_FEELINGS):
        felt = [each for each in felt if not is_courtesy(each[0].text)] or felt
    stated = emoji_feelings(spoken)
    stated["confused"] = max(stated.get("confused", 0.0), uncertainty(spoken))
    together = {
        name: max([stated.get(name, 0.0), *(scores[name] for _, scores in felt)])
        for name in DIMENSIONS
    }
    together["neutral"] = min([1 - max(stated.values()), *(each.neutral for _, each in felt)])
    # "Great 😡" is not pleasant, however the words sound.
    together["pleasant"] = min(together["pleasant"], 1 - stated.get("angry", 0.0))
    return together
