"""Choosing what the model reads of a reply, so that any length costs about the same."""

from typing import TYPE_CHECKING, NamedTuple

from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.sentences import sentences

if TYPE_CHECKING:
    from turnstream.models.classifier import Classifier

TOKEN_BUDGET = 94
MOST_SENTENCES = 4
# Below these log odds of feeling, a sentence is not worth a run of the model.
LEAST_ODDS = -2.0
# More than 1 MiB of real replies has. Past it, a text's middle is left out.
MOST_CANDIDATES = 10_000


class Passage(NamedTuple):
    text: str
    ids: list[int]
    whole: bool = False
    """It is the whole turn, and not a sentence out of its context."""


def passages(spoken: str, classifier: "Classifier") -> list[Passage]:
    """The whole of a short text, or else its most telling sentences."""
    candidates = sentences(spoken)
    if not candidates:
        return []
    budget = min(TOKEN_BUDGET, classifier.max_tokens)
    whole = classifier.tokenize(spoken, budget + 1)
    if len(whole) <= budget:
        return [Passage(spoken, whole, whole=True)]

    del candidates[MOST_CANDIDATES // 2 : -MOST_CANDIDATES // 2]
    (first, _), *others = load_picker().best(candidates, 2 * MOST_SENTENCES)
    chosen: list[Passage] = []
    for sentence in [first, *(sentence for sentence, odds in others if odds >= LEAST_ODDS)]:
        ids = classifier.tokenize(sentence, budget)
        if sum(len(each.ids) for each in chosen) + len(ids) <= budget:
            chosen.append(Passage(sentence, ids))
        if len(chosen) == MOST_SENTENCES:
            break
    return chosen
