"""Text as the terms that BM25 counts. Every script gives some."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import Stemmer

from turnstream.message.text import CJK, simplified
from turnstream.skills.ranking.vocabulary import CHINESE_FILLERS, FILLERS

# Thai, Lao, Tibetan, Myanmar and Khmer put no spaces between words either.
_UNSPACED = CJK + "\u0e01-\u0e4e\u0e81-\u0edf\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3"
# Combining marks are no word characters to `re`, which would shred Hindi or pointed Arabic.
_MARKS = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
_PICTURES = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(
    rf"[^\W_{_UNSPACED}]+(?:[{_MARKS}]+[^\W_{_UNSPACED}]*)*(?:\+\+|#(?!\w))?"
    rf"|[{_UNSPACED}]+|[{_PICTURES}]"
)
UNSPACED = re.compile(f"[{_UNSPACED}]")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LATIN_WORD = re.compile("[A-Za-z]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_CHINESE_FILLER = re.compile("|".join(CHINESE_FILLERS))
_LONGEST_WORD = 48


def words(text: str) -> list[str]:
    """Words as written, but in Simplified characters. A run of an unspaced script is one word."""
    return _WORD.findall(simplified(unicodedata.normalize("NFKC", text)))


def is_mostly_unspaced(text: str) -> bool:
    """Chinese with a few English terms in it is still Chinese."""
    start = text[:400]
    return len(UNSPACED.findall(start)) > len(_LATIN_WORD.findall(start))


def humps(word: str) -> list[str]:
    return _HUMP.split(word)


def word_terms(word: str) -> tuple[str, ...]:
    """Characters and their pairs for an unspaced run; else the stems of a word and its humps."""
    if UNSPACED.match(word):
        return tuple(term for run in _CHINESE_FILLER.split(word) for term in (*run, *pairs(run)))
    return _stems(word[:_LONGEST_WORD])


def terms_of(text: str) -> list[str]:
    return [term for word in words(text) for term in word_terms(word)]


def is_character(term: str) -> bool:
    return len(term) == 1 and UNSPACED.match(term) is not None


def phrases(text_words: list[str]) -> list[str]:
    """Neighbouring stems, joined, so that "key vault" is also the word "keyvault"."""
    stems = (_stems(word[:_LONGEST_WORD]) for word in text_words if not UNSPACED.match(word))
    in_order = [part for found in stems for part in found[1:] or found]
    return [first + second for first, second in pairwise(in_order)]


def count_terms(text: str, phrase_words: int) -> Counter[str]:
    """The terms of every word, and the phrases among the first `phrase_words`."""
    text_words = words(text)
    counts = Counter(phrases(text_words[:phrase_words]))
    for word, times in Counter(text_words).items():
        for term in word_terms(word):
            counts[term] = counts.get(term, 0) + times
    return counts


def term_id(term: str) -> int:
    """A checksum stands for the term, so that an index needs no vocabulary."""
    return crc32(term.encode())


def pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    plain = _ACCENT.sub("", unicodedata.normalize("NFD", word)).casefold()
    # A stemmer may not be shared between threads, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(plain))


@lru_cache(maxsize=1 << 15)
def _stems(word: str) -> tuple[str, ...]:
    spellings = dict.fromkeys([word, *humps(word)])
    return tuple(stem(part) for part in spellings if part.casefold() not in FILLERS)
