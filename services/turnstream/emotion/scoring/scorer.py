"""Scoring a turn of any length at a bounded cost."""

from typing import TYPE_CHECKING, NamedTuple

from turnstream.contract.emotion import BAD_SIGNALS, DIMENSIONS, Dimension, Role, Scores, Signal
from turnstream.emotion.scoring.courtesy import is_courtesy, without_offers
from turnstream.emotion.scoring.emoji import emoji_feelings
from turnstream.emotion.scoring.passages import TOKEN_BUDGET, passages
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.profiles import Profile
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.signals import Place, apologises, signal_of
from turnstream.emotion.scoring.uncertainty import uncertainty
from turnstream.emotion.scoring.user_turn import user_turn

if TYPE_CHECKING:
    from turnstream.models.classifier import Classifier, Result

# A reply's sentence leaves the network early when its log odds of a feeling are below this.
LEAST_FEELING = -1.5
# Beside this much of a bad feeling, "thanks for your patience" is only good manners.
_BAD_NEWS = 0.4
_BAD_FEELINGS: tuple[Dimension, ...] = ("sad", "angry", "anxious", "unwell")

Results = dict[str, "Result"]
"""What a classifier made of each passage that it read."""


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

    def read(self, text: str, role: Role = "assistant", place: Place = "reply") -> Reading:
        if not text.strip():
            return Reading(Scores())
        if role == "user":
            spoken, shown = user_turn(text)
        else:
            spoken = shown = without_offers(prose(text))
        run = _run_whole if role == "user" else _run_passages
        felt = run(self._classifier, shown)
        results = run(self._signals, shown) if self._signals else felt
        told = {passage: each.signals for passage, each in results.items() if each.signals}

        scores = self._together(felt, spoken)
        signal = signal_of(told[shown], place) if role == "user" and told else None
        if signal in BAD_SIGNALS:
            scores["pleasant"] = 0.0
        apology = role == "assistant" and any(apologises(told[each], each, spoken) for each in told)
        return Reading(Scores(*(round(scores[name], 4) for name in DIMENSIONS)), signal, apology)

    def _together(self, results: Results, spoken: str) -> dict[Dimension, float]:
        """A turn has each feeling of its strongest sentence, and is as neutral as its least."""
        by_text = {text: Scores(*self._read(r.logits).tolist()) for text, r in results.items()}
        felt = list(by_text.values())
        if any(scores[name] >= _BAD_NEWS for scores in felt for name in _BAD_FEELINGS):
            felt = [scores for text, scores in by_text.items() if not is_courtesy(text)] or felt
        stated = emoji_feelings(spoken)
        stated["confused"] = max(stated.get("confused", 0.0), uncertainty(spoken))
        together = {
            name: max([stated.get(name, 0.0), *(scores[name] for scores in felt)])
            for name in DIMENSIONS
        }
        together["neutral"] = min([1 - max(stated.values()), *(each.neutral for each in felt)])
        # "Great 😡" is not pleasant, however the words sound.
        together["pleasant"] = min(together["pleasant"], 1 - stated.get("angry", 0.0))
        return together


def _run_whole(classifier: "Classifier", passage: str) -> Results:
    ids = classifier.tokenize(passage, min(TOKEN_BUDGET, classifier.max_tokens))
    return {passage: classifier.run(ids)} if ids else {}


def _run_passages(classifier: "Classifier", spoken: str) -> Results:
    return {
        passage.text: classifier.run(passage.ids, None if passage.whole else LEAST_FEELING)
        for passage in passages(spoken, classifier)
    }
