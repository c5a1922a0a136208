"""A query as the rankers read it: all of its words, each with a weight, and the text to encode."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from turnstream.message import gives_thanks, read_message
from turnstream.message.negation import blanked, refused_spans
from turnstream.message.text import mainland_wording
from turnstream.skills.ranking.access import only_reads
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
from turnstream.skills.ranking.vocabulary import ABOUT_A_PASTE, VAGUE

_VAGUE_TERMS = frozenset(map(stem, VAGUE))
_PASTE_TERMS = _VAGUE_TERMS.union(*map(terms_of, ABOUT_A_PASTE))
# What a term counts, beside an ordinary word's 1. An unspaced word is counted several times over,
# as characters and as pairs.
_VAGUE, _CHARACTER, _PAIR, _PHRASE, _SYNONYM = 0.5, 0.15, 0.5, 0.18, 0.7
# That of a paste, an address or a refusal.
_WEAK = 0.15
_WEAK_CHARACTERS = 300
_ENCODED_CHARACTERS = 1000
# From this leaning, a message of one word at most is only an answer: "yes", "commit it".
_LEANS = 0.5


class Options:
    def __init__(
        self,
        ranker: Literal["hybrid", "bigram"] = "hybrid",
        synonyms: Sequence[Sequence[str]] = (),
    ) -> None:
        self.ranker = ranker
        self.synonyms = Synonyms(synonyms)


class Query(NamedTuple):
    """A request, or one of its steps."""

    # What to give the encoder.
    text: str
    # Where items' names are looked for: the request as it was written, with refusals blanked.
    wanted: str
    # Its words, and those that synonym groups added.
    words: list[str]
    # Weights of the terms of its own words, and of those plus its phrases, synonyms and pastes.
    own_terms: dict[str, float]
    terms: dict[str, float]
    # The terms that it has only in saying what it does not want.
    refused: set[str]
    only_reads: bool
    leaning: float = 0.0
    is_closing: bool = False
    steps: tuple["Query", ...] = ()

    @property
    def whole(self) -> "Query":
        return self._replace(steps=())

    @property
    def asks_nothing(self) -> bool:
        """It has no subject of its own, so it brings up no new item, and teaches none."""
        subject = [term for term in self.own_terms if not _is_vague(term, _VAGUE_TERMS)]
        return self.is_closing or len(subject) <= (self.leaning >= _LEANS)


def read_query(text: str, options: Options, mend: Callable[[str], str] = str) -> Query:
    """`mend` puts the typing slips of a request right."""
    message = read_message(text)
    request, pasted = mend(message.request), message.pasted[:_WEAK_CHARACTERS]
    # "Why does this fail?" says nothing without what was pasted.
    if pasted and all(_is_vague(term, _PASTE_TERMS) for term in terms_of(request)):
        request = f"{request}\n{pasted}"
    query = _read(request, options)
    for term in terms_of(f"{pasted} {message.references[:_WEAK_CHARACTERS]}"):
        query.terms.setdefault(term, _WEAK * _weight(term))
    return query._replace(
        leaning=0.0 if gives_thanks(request) else message.leaning,
        is_closing=message.closing,
        steps=tuple(_read(mend(step), options) for step in message.steps),
    )


def _read(request: str, options: Options) -> Query:
    text, wanted = mainland_wording(request), blanked(request, refused_spans(request))
    query_words = words(text)
    counts = Counter(term for word in query_words for term in word_terms(word))
    # A long task repeats its subject, which adds up to half a word's weight again.
    own = {term: _weight(term) * 1.5 * times / (times + 0.5) for term, times in counts.items()}
    terms = dict.fromkeys(phrases(query_words), _PHRASE) | own
    if text != request:
        # A Traditional catalogue uses Taiwan's terms, and not the mainland's.
        terms |= {term: _weight(term) for term in terms_of(request)}

    refused, wanted_words = set(), query_words
    if wanted != request:
        wanted_words = words(mainland_wording(wanted))
        refused = own.keys() - terms_of(" ".join(wanted_words))
        terms |= {term: _WEAK * own[term] for term in refused}

    configured = options.synonyms.additions(wanted_words)
    synonyms = dict.fromkeys(built_in_synonyms().additions(wanted_words), _SYNONYM)
    synonyms |= dict.fromkeys(configured, 1.0)
    for member, weight in synonyms.items():
        added = terms_of(member)
        for term in added:
            terms[term] = max(terms.get(term, 0), weight * _weight(term) / len(added) ** 0.5)
    return Query(
        text=" ".join([text[:_ENCODED_CHARACTERS], *configured]),
        wanted=wanted,
        words=query_words + words(" ".join(synonyms)),
        own_terms=own,
        terms=terms,
        refused=refused,
        only_reads=only_reads(text),
    )


def _is_vague(term: str, vague: frozenset[str]) -> bool:
    return term in vague or is_character(term)


def _weight(term: str) -> float:
    if UNSPACED.match(term):
        return _CHARACTER if len(term) == 1 else _PAIR
    return _VAGUE if term in _VAGUE_TERMS else 1.0
