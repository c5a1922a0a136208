"""A query as the rankers read it: bounded, expanded, and with a weight for each term."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from turnstream.message import is_closing, read_message
from turnstream.message.negation import wanted_part
from turnstream.skills.prose import sentences
from turnstream.skills.ranking.access import only_reads
from turnstream.skills.ranking.follow_up import dependence
from turnstream.skills.ranking.synonyms import Synonyms, built_in_synonyms
from turnstream.skills.ranking.terms import UNSPACED, phrases, stem, word_terms, words
from turnstream.skills.ranking.vocabulary import ABOUT_A_PASTE, VAGUE
from turnstream.text import estimate_tokens, mainland_wording

# Of a longer query, the start and the end are read: a request seldom sits amid what was pasted.
_HEAD = 4000
_TAIL = 1000
_ENCODED_CHARACTERS = 1000
_STEP_CHARACTERS = 200
_ENOUGH_STEP_TOKENS = 10
_PASTED_CHARACTERS = 300

_VAGUE_STEMS = frozenset(map(stem, VAGUE))
_PASTE_TERMS = _VAGUE_STEMS.union(*map(word_terms, ABOUT_A_PASTE))
_VAGUE_WEIGHT = 0.5
_PASTED_WEIGHT = 0.1
_REFERENCE_WEIGHT = 0.25
_PHRASE_WEIGHT = 0.18
_CHARACTER_WEIGHT = 0.15
_PAIR_WEIGHT = 0.5
_TRANSLATION_WEIGHT = 0.8
_REWORDING_WEIGHT = 0.3


class Options:
    def __init__(
        self,
        ranker: Literal["hybrid", "bigram"] = "hybrid",
        synonyms: Sequence[Sequence[str]] = (),
    ) -> None:
        self.ranker = ranker
        self.synonyms = Synonyms(synonyms)


class Query(NamedTuple):
    words: list[str]
    # The members that synonym groups added.
    synonyms: list[str]
    # Weights of the terms of its own words, and of those plus its phrases and synonyms.
    own_terms: dict[str, float]
    terms: dict[str, float]
    # What to give the encoder.
    text: str
    # The request as it was written, where items' names are looked for.
    written: str
    only_reads: bool
    dependence: float
    is_closing: bool = False
    steps: tuple["Query", ...] = ()

    @property
    def texts(self) -> list[str]:
        """One to encode for the whole, and one for each step."""
        return [self.text, *(step.text for step in self.steps)]

    @property
    def can_teach(self) -> bool:
        return not (self.is_closing or self.is_small_talk)

    @property
    def is_small_talk(self) -> bool:
        return all(term in _VAGUE_STEMS or _is_character(term) for term in self.own_terms)


def read_query(text: str, options: Options) -> Query:
    message = read_message(text)
    request, pasted = message.request, message.pasted[:_PASTED_CHARACTERS]
    if len(request) > _HEAD + _TAIL:
        request = f"{request[:_HEAD]} {request[-_TAIL:]}"
    query = _read(request, options)
    # "Why does this fail?" says nothing without what was pasted.
    if pasted and all(term in _PASTE_TERMS or _is_character(term) for term in query.own_terms):
        query = _read(f"{request}\n{pasted}", options)
    for weight, weak in (_REFERENCE_WEIGHT, message.references), (_PASTED_WEIGHT, pasted):
        for term in (term for word in words(weak[:_TAIL]) for term in word_terms(word)):
            query.terms.setdefault(term, weight * _weight(term))
    steps = tuple(_read(_opening(step), options) for step in message.steps)
    return query._replace(is_closing=is_closing(text), steps=steps)


def _opening(step: str) -> str:
    """The last step often runs on into the details of them all."""
    opening = ""
    for sentence in sentences(step[:_STEP_CHARACTERS]):
        if estimate_tokens(opening) < _ENOUGH_STEP_TOKENS:
            opening += f" {sentence}"
    return opening.strip()


def _read(request: str, options: Options) -> Query:
    written = wanted_part(request)
    text = mainland_wording(written)
    query_words = words(text)
    counts = Counter(term for word in query_words for term in word_terms(word))
    # Repeating a word adds up to half its weight again.
    own = {term: _weight(term) * 1.5 * times / (times + 0.5) for term, times in counts.items()}
    terms = dict.fromkeys(phrases(query_words), _PHRASE_WEIGHT) | own

    if text != written:
        # A Traditional catalogue uses Taiwan's terms, and not the mainland's.
        terms = {
            term: _weight(term) for word in words(written) for term in word_terms(word)
        } | terms

    scripts = {bool(UNSPACED.match(term)) for term in own}
    synonyms = {
        member: _TRANSLATION_WEIGHT
        if scripts - {bool(UNSPACED.match(member))}
        else _REWORDING_WEIGHT
        for member in built_in_synonyms().additions(query_words)
    } | dict.fromkeys(options.synonyms.additions(query_words), 1.0)
    for member, weight in synonyms.items():
        added = [term for word in words(member) for term in word_terms(word)]
        added = [term for term in added if not _is_character(term)] or added
        for term in added:
            terms[term] = max(terms.get(term, 0), weight * _weight(term) / len(added) ** 0.5)
    encoded = text[:_ENCODED_CHARACTERS]
    encoded = " ".join([encoded, *options.synonyms.additions(words(encoded))])
    return Query(
        query_words,
        list(synonyms),
        own,
        terms,
        encoded,
        written,
        only_reads(text),
        dependence(mainland_wording(request)),
    )


def _weight(term: str) -> float:
    if UNSPACED.match(term):
        # An unspaced word is counted several times over, as characters and as pairs.
        return _CHARACTER_WEIGHT if len(term) == 1 else _PAIR_WEIGHT
    return _VAGUE_WEIGHT if term in _VAGUE_STEMS else 1.0


def _is_character(term: str) -> bool:
    return len(term) == 1 and UNSPACED.match(term) is not None
