"""Choosing what the model reads of a turn, so that any length costs about the same."""

import re
from collections.abc import Callable
from typing import NamedTuple

from turnstream.contract.emotion import Role
from turnstream.emotion.scoring.courtesy import without_offers
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.sentences import sentences
from turnstream.message.pasted import separate
from turnstream.message.text import HAN

TOKEN_BUDGET = 94
MOST_SENTENCES = 4
# Below these log odds of feeling, a sentence is not worth a run of the model.
LEAST_ODDS = -2.0
# More than 1 MiB of real replies has. Past it, a text's middle is left out.
MOST_CANDIDATES = 10_000

# A user's words in front of something pasted on the same line, as in "same error: {...}".
_LEAD_IN = re.compile(
    rf"\A((?:[A-Za-z'’,.!]{{1,20}} ){{1,12}}[A-Za-z]{{1,20}}:(?= )|[{HAN}，]{{2,30}}[:：])"
)


class Passage(NamedTuple):
    text: str
    ids: list[int]
    whole: bool = False
    """It is the whole turn, and not a sentence out of its context."""


def spoken_part(text: str, role: Role) -> str:
    """What the speaker says in their own words."""
    if role == "user":
        lead_in = _LEAD_IN.match(text)
        own, _ = separate(_LEAD_IN.sub("\\1\n", text))
        return prose(own or (lead_in[0] if lead_in else ""))
    return without_offers(prose(text))


def passages(
    spoken: str, role: Role, tokenize: Callable[[str, int], list[int]], budget: int
) -> list[Passage]:
    """The whole of a short text, or else its most telling sentences, in `budget` tokens."""
    candidates = sentences(spoken)
    if not candidates:
        return []
    whole = tokenize(spoken, budget + 1)
    if len(whole) <= budget:
        return [Passage(spoken, whole, whole=True)]

    del candidates[MOST_CANDIDATES // 2 : -MOST_CANDIDATES // 2]
    (first, _), *others = load_picker().best(candidates, 2 * MOST_SENTENCES)
    # Users say what they think of the last answer at the start or at the end.
    edges = [candidates[0], candidates[-1]] if role == "user" else []
    likely = [sentence for sentence, odds in others if odds >= LEAST_ODDS]
    chosen: list[Passage] = []
    for sentence in dict.fromkeys([first, *edges, *likely]):
        ids = tokenize(sentence, budget)
        if sum(len(each.ids) for each in chosen) + len(ids) <= budget:
            chosen.append(Passage(sentence, ids))
        if len(chosen) == MOST_SENTENCES:
            break
    return chosen
