"""The items that a query names."""

import re
from itertools import pairwise
from typing import NamedTuple

from turnstream.message.text import CJK
from turnstream.skills.ranking.index import Index

MOST_NAMED = 20
_JOINER = r"[,;|+&，；、\n]|\b(?:and|or)\b|以及|[和与或及]"
_JOINED = re.compile(_JOINER, re.IGNORECASE)
_ONLY_JOINERS = re.compile(rf"(?:{_JOINER}|[\s`'\"])+", re.IGNORECASE)
_PREFIX = re.compile(r"\A(?:select|load|use|find|get)\b:? *", re.IGNORECASE)
_TOKEN = re.compile(rf"[^\W{CJK}]+(?:[-.:][^\W{CJK}]+)*")
# No ordinary word is spelled like this.
_IDENTIFIER = re.compile(r"\w[-_.:]\w|[a-z][A-Z][a-z]")
# Model-written: the words before and after a name with which people ask for an item.
_ASKING = re.compile(
    r"(?:\b(?:use|using|run|load|call|invoke|try|apply|follow|need|want|only|via|with|before|after)"
    r"(?: the| my| our| your)? `?|(?:用|运行|加载|执行|通过|按照?) ?`?|(?<!\S)[/$@])\Z",
    re.IGNORECASE,
)
_KIND = re.compile(r"`? ?(?:skills?\b|tools?\b|please\b|技能|工具)", re.IGNORECASE)


class Named(NamedTuple):
    rows: tuple[int, ...] = ()
    # The query is nothing but these names.
    exactly: bool = False
    # Items whose name it has without asking for them, as in "night-shift is down again".
    mentioned: tuple[int, ...] = ()


def named_in(index: Index, query: str) -> Named:
    if rows := index.rows_named(query):
        return Named(tuple(rows), exactly=True)
    parts = [part for part in _JOINED.split(_PREFIX.sub("", query)) if part.strip()]
    listed = [_listed(index, part) for part in parts[: 2 * MOST_NAMED]]
    if listed and all(listed) and (len(parts) > 1 or _IDENTIFIER.search(query)):
        return Named(_distinct([row for rows in listed for row in rows]), exactly=True)
    several = [row for rows in listed for row in rows] if sum(map(bool, listed)) > 1 else []
    asked, mentioned = _in_sentence(index, query)
    return Named(_distinct(several + asked), mentioned=_distinct(mentioned))


def _listed(index: Index, part: str) -> list[int]:
    """Its rows, if `part` is one name, or several with spaces between."""
    if rows := index.rows_named(part):
        return rows
    names = part.split()[: 2 * MOST_NAMED]
    if not all(map(index.rows_named, names)):
        return []
    return [row for name in names for row in index.rows_named(name)]


def _in_sentence(index: Index, query: str) -> tuple[list[int], list[int]]:
    """The items that it asks for, and those that it only mentions.

    A name that is also a plain word counts only in a list with another name.
    """
    found = [(token, rows) for token in _TOKEN.finditer(query) if (rows := _rows(index, token[0]))]
    listed = {
        token
        for (one, _), (other, _) in pairwise(found)
        if _ONLY_JOINERS.fullmatch(query, one.end(), other.start())
        for token in (one, other)
    }
    asked: list[int] = []
    mentioned: list[int] = []
    for token, rows in found:
        if token in listed:
            asked += rows
        elif _IDENTIFIER.search(token[0]):
            before = _ASKING.search(query, max(token.start() - 20, 0), token.start())
            (asked if before or _KIND.match(query, token.end()) else mentioned).extend(rows)
    return asked, mentioned


def _rows(index: Index, token: str) -> list[int]:
    """In a sentence, `GitHub` does not name `git-hub`: only case and hyphens may differ."""
    spelling = _spelling(token)
    items = ((row, index.items[index.keys[row]]) for row in index.rows_named(token))
    return [
        row
        for row, item in items
        if spelling in map(_spelling, (item.key, item.name, item.short_name))
    ]


def _spelling(name: str) -> str:
    return name.casefold().replace("_", "-")


def _distinct(rows: list[int]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(rows))[:MOST_NAMED]
