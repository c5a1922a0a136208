"""Synonym groups: any member found in a query adds the rest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from turnstream.skills.ranking.terms import UNSPACED, stem, words

_Units = tuple[str, ...]


class Synonyms:
    def __init__(self, groups: Iterable[Sequence[str]]) -> None:
        self._by_first_unit: dict[str, list[tuple[_Units, list[str]]]] = defaultdict(list)
        for group in groups:
            for member in group:
                if units := _units(words(member)):
                    rest = [other for other in group if other != member]
                    self._by_first_unit[units[0]].append((units, rest))

    def additions(self, query_words: list[str]) -> list[str]:
        query = _units(query_words) if self._by_first_unit else ()
        added: dict[str, None] = {}
        for start, unit in enumerate(query):
            for member, rest in self._by_first_unit.get(unit, ()):
                if query[start : start + len(member)] == member:
                    added.update(dict.fromkeys(rest))
        return list(added)


@cache
def built_in_synonyms() -> Synonyms:
    lines = files(__package__).joinpath("synonyms.txt").read_text("utf-8").splitlines()
    groups = (group for line in lines if not line.startswith("#") for group in line.split("|"))
    return Synonyms([member.strip() for member in group.split(",")] for group in groups)


def _units(text_words: list[str]) -> _Units:
    """Whole words, but single characters where a script has no spaces."""
    return tuple(
        unit for word in text_words for unit in (word if UNSPACED.match(word) else [stem(word)])
    )
