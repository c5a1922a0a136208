"""The part of reading a query that the encoder waits for: which of its words to encode."""

from typing import NamedTuple

from turnstream.message import is_closing, read_message
from turnstream.message.negation import wanted_part
from turnstream.message.text import estimate_tokens, mainland_wording
from turnstream.skills.prose import sentences
from turnstream.skills.ranking.synonyms import Synonyms
from turnstream.skills.ranking.terms import is_character, stem, terms_of, word_terms, words
from turnstream.skills.ranking.vocabulary import ABOUT_A_PASTE, VAGUE

# Of a longer query, the start and the end are read: a request seldom sits amid what was pasted.
_HEAD = 4000
_TAIL = 1000
_ENCODED_CHARACTERS = 1000
_STEP_CHARACTERS = 200
_ENOUGH_STEP_TOKENS = 10
_PASTED_CHARACTERS = 300
_PASTE_TERMS = frozenset(map(stem, VAGUE)).union(*map(word_terms, ABOUT_A_PASTE))


class Passage(NamedTuple):
    """A request, or one of its steps."""

    request: str
    wanted: str
    """The request less what it refuses."""
    mainland: str
    """That, in the mainland's terms."""
    encoded: str
    """What to give the encoder."""


class Wording(NamedTuple):
    whole: Passage
    steps: tuple[Passage, ...]
    references: str
    pasted: str
    is_closing: bool

    @property
    def texts(self) -> list[str]:
        """One to encode for the whole, and one for each step."""
        return [passage.encoded for passage in (self.whole, *self.steps)]


def read_wording(text: str, synonyms: Synonyms) -> Wording:
    message = read_message(text)
    request, pasted = message.request, message.pasted[:_PASTED_CHARACTERS]
    if len(request) > _HEAD + _TAIL:
        request = f"{request[:_HEAD]} {request[-_TAIL:]}"
    whole = _passage(request, synonyms)
    # "Why does this fail?" says nothing without what was pasted.
    if pasted and all(t in _PASTE_TERMS or is_character(t) for t in terms_of(whole.mainland)):
        whole = _passage(f"{request}\n{pasted}", synonyms)
    steps = tuple(_passage(_opening(step), synonyms) for step in message.steps)
    return Wording(whole, steps, message.references[:_TAIL], pasted, is_closing(text))


def _opening(step: str) -> str:
    """The last step often runs on into the details of them all."""
    opening = ""
    for sentence in sentences(step[:_STEP_CHARACTERS]):
        if estimate_tokens(opening) < _ENOUGH_STEP_TOKENS:
            opening += f" {sentence}"
    return opening.strip()


def _passage(request: str, synonyms: Synonyms) -> Passage:
    wanted = wanted_part(request)
    mainland = mainland_wording(wanted)
    start = mainland[:_ENCODED_CHARACTERS]
    added = synonyms.additions(words(start)) if synonyms else []
    return Passage(request, wanted, mainland, " ".join([start, *added]))
