"""A query as the rankers read it: bounded, expanded, and with a weight for each term."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from turnstream.message.text import mainland_wording
from turnstream.skills.ranking.access import only_reads
from turnstream.skills.ranking.follow_up import dependence
from turnstream.skills.ranking.synonyms import Synonyms, built_in_synonyms
from turnstream.skills.ranking.terms import (
    UNSPACED,
    is_character,
    phrases,
    stem,
    terms_of,
    word_terms,
    words,
)
from turnstream.skills.ranking.vocabulary import VAGUE
from turnstream.skills.ranking.wording import Passage, Wording, read_wording

_VAGUE_STEMS = frozenset(map(stem, VAGUE))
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
    def can_teach(self) -> bool:
        return not (self.is_closing or self.is_small_talk)

    @property
    def is_small_talk(self) -> bool:
        return all(term in _VAGUE_STEMS or is_character(term) for term in self.own_terms)


def read_query(text: str, options: Options) -> Query:
    return query_of(read_wording(text, options.synonyms), options)


def query_of(wording: Wording, options: Options) -> Query:
    query = _read(wording.whole, options)
    for weight, weak in (_REFERENCE_WEIGHT, wording.references), (_PASTED_WEIGHT, wording.pasted):
        for term in terms_of(weak):
            query.terms.setdefault(term, weight * _weight(term))
    steps = tuple(_read(step, options) for step in wording.steps)
    return query._replace(is_closing=wording.is_closing, steps=steps)


def _read(passage: Passage, options: Options) -> Query:
    written, text = passage.wanted, passage.mainland
    query_words = words(text)
    counts = Counter(term for word in query_words for term in word_terms(word))
    # Repeating a word adds up to half its weight again.
    own = {term: _weight(term) * 1.5 * times / (times + 0.5) for term, times in counts.items()}
    terms = dict.fromkeys(phrases(query_words), _PHRASE_WEIGHT) | own

    if text != written:
        # A Traditional catalogue uses Taiwan's terms, and not the mainland's.
        terms = {term: _weight(term) for term in terms_of(written)} | terms

    scripts = {bool(UNSPACED.match(term)) for term in own}
    synonyms = {
        member: _TRANSLATION_WEIGHT
        if scripts - {bool(UNSPACED.match(member))}
        else _REWORDING_WEIGHT
        for member in built_in_synonyms().additions(query_words)
    } | dict.fromkeys(options.synonyms.additions(query_words), 1.0)
    for member, weight in synonyms.items():
        added = terms_of(member)
        added = [term for term in added if not is_character(term)] or added
        for term in added:
            terms[term] = max(terms.get(term, 0), weight * _weight(term) / len(added) ** 0.5)
    return Query(
        query_words,
        list(synonyms),
        own,
        terms,
        passage.encoded,
        written,
        only_reads(text),
        dependence(mainland_wording(passage.request)),
    )


def _weight(term: str) -> float:
    if UNSPACED.match(term):
        # An unspaced word is counted several times over, as characters and as pairs.
        return _CHARACTER_WEIGHT if len(term) == 1 else _PAIR_WEIGHT
    return _VAGUE_WEIGHT if term in _VAGUE_STEMS else 1.0
