"""A query as the rankers read it: bounded, expanded, and with a weight for each term."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from turnstream.skills.ranking.synonyms import Synonyms, built_in_synonyms
from turnstream.skills.ranking.terms import UNSPACED, phrases, stem, word_terms, words
from turnstream.skills.ranking.vocabulary import VAGUE

# Of a longer query, the start and the end are read: a request seldom sits amid what was pasted.
_HEAD = 4000
_TAIL = 1000
_ENCODED_CHARACTERS = 1000

_VAGUE_STEMS = frozenset(map(stem, VAGUE))
_VAGUE_WEIGHT = 0.5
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

    @property
    def is_small_talk(self) -> bool:
        return all(term in _VAGUE_STEMS or _is_character(term) for term in self.own_terms)


def query_text(query: str, options: Options) -> str:
    """What to give the encoder."""
    text = query[:_HEAD].strip()[:_ENCODED_CHARACTERS]
    return " ".join([text, *options.synonyms.additions(words(text))])


def read_query(text: str, options: Options) -> Query:
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]} {text[-_TAIL:]}"
    query_words = words(text)
    counts = Counter(term for word in query_words for term in word_terms(word))
    # Repeating a word adds up to half its weight again.
    own = {term: _weight(term) * 1.5 * times / (times + 0.5) for term, times in counts.items()}
    terms = dict.fromkeys(phrases(query_words), _PHRASE_WEIGHT) | own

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
    return Query(query_words, list(synonyms), own, terms)


def _weight(term: str) -> float:
    if UNSPACED.match(term):
        # An unspaced word is counted several times over, as characters and as pairs.
        return _CHARACTER_WEIGHT if len(term) == 1 else _PAIR_WEIGHT
    return _VAGUE_WEIGHT if term in _VAGUE_STEMS else 1.0


def _is_character(term: str) -> bool:
    return len(term) == 1 and UNSPACED.match(term) is not None
