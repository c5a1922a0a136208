"""What people keep saying: their corrections, and the requests that have no intent."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import tomlkit

from turnstream.history.review.grouping import Vectors, group
from turnstream.history.review.transcript import Exchange
from turnstream.message import is_closing, leaning
from turnstream.message.text import CJK, fold_text

_THEMES, _QUOTES, _EXAMPLES = 20, 4, 10
_LEANS = 0.5
_ASKS = re.compile(r"[?？请]|\bplease\b", re.I)
_WORD = re.compile(r"[a-z]{3,}")
_CHARACTERS = re.compile(f"[{CJK}]+")


class Quote(NamedTuple):
    session_id: str
    text: str
    meant: str
    """The words by which it is grouped."""


class Theme(NamedTuple):
    quotes: list[Quote]
    """The most typical, each from another conversation."""
    messages: int
    sessions: int
    block: str = ""
    """TOML for an intents file."""


class Themes(NamedTuple):
    corrections: Sequence[Theme] = ()
    uncovered: Sequence[Theme] = ()


def corrections_in(exchanges: Sequence[Exchange]) -> Iterator[Exchange]:
    return (each for each in exchanges if each.signal in ("complaint", "correction"))


def uncovered_in(exchanges: Sequence[Exchange]) -> Iterator[Exchange]:
    """A reaction, a follow-up, an answer, a lone word or a goodbye asks for nothing new."""
    for before, each in zip([None, *exchanges], exchanges, strict=False):
        request = each.said.request
        if each.intent or each.signal or len(_words(request)) < 2 or is_closing(request):
            continue
        if before is None or (
            each.said.reply and not _ASKS.search(before.said.reply) and leaning(request) < _LEANS
        ):
            yield each


def find_themes(
    corrections: Sequence[Quote], uncovered: Sequence[Quote], encode: Callable[[list[str]], Vectors]
) -> Themes:
    asked = _recurring(uncovered, encode)
    names = _names(asked, uncovered)
    return Themes(
        [_theme(quotes) for quotes in _recurring(corrections, encode)],
        [_theme(quotes, _block(name, quotes)) for name, quotes in zip(names, asked, strict=True)],
    )


def _recurring(
    quotes: Sequence[Quote], encode: Callable[[list[str]], Vectors]
) -> list[list[Quote]]:
    """One person's long struggle is not a theme, so groups are ranked by their conversations."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(each.meant for each in quotes))}
    vectors = encode(list(rows))[[rows[each.meant] for each in quotes]]
    groups = [[quotes[row] for row in members] for members in group(vectors)]
    recurring = [each for each in groups if _sessions(each) > 1]
    return sorted(recurring, key=_sessions, reverse=True)[:_THEMES]


def _sessions(quotes: Sequence[Quote]) -> int:
    return len({each.session_id for each in quotes})


def _theme(quotes: Sequence[Quote], block: str = "") -> Theme:
    shown: list[Quote] = []
    for quote in quotes:
        if all(quote.session_id != each.session_id and quote.meant != each.meant for each in shown):
            shown.append(quote)
        if len(shown) == _QUOTES:
            break
    return Theme(shown, len(quotes), _sessions(quotes), block)


def _block(name: str, quotes: Sequence[Quote]) -> str:
    """Examples are spread over the group, so that they teach more than its middle."""
    texts = list(dict.fromkeys(" ".join(each.meant.split()) for each in quotes))
    examples = tomlkit.array().multiline(True)
    examples.extend(texts[:: max(1, len(texts) // _EXAMPLES)][:_EXAMPLES])
    return tomlkit.dumps({"intents": {name: {"examples": examples}}})


def _names(groups: Sequence[Sequence[Quote]], everything: Sequence[Quote]) -> list[str]:
    """The two words that are most common in a group and least so outside it. No two are equal."""
    overall = Counter(word for quote in everything for word in _words(quote.meant))
    names: list[str] = []
    for quotes in groups:
        inside = Counter(word for quote in quotes for word in _words(quote.meant))
        telling = sorted(inside, key=lambda word: -(inside[word] ** 2) / overall[word])
        name = "_".join(telling[:2]) or "request"
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return names


def _words(text: str) -> list[str]:
    text = fold_text(text)
    pairs = (a + b for run in _CHARACTERS.findall(text) for a, b in pairwise(run))
    return list(dict.fromkeys([*_WORD.findall(text), *pairs]))
