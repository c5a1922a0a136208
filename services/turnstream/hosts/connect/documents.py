"""Editing a user's JSON or TOML in place, so that everything else in it stays as they wrote it."""

import json
import re
import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import InlineTable

Place = tuple[str | int, ...]

_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)


class Document:
    """Raises ValueError for text that is not of its format."""

    EMPTY = ""

    def __init__(self, text: str) -> None:
        self.text = text if text.strip() else self.EMPTY
        if not isinstance(self.get(()), dict):
            raise ValueError("it does not hold an object")

    def get(self, place: Place) -> Any:
        """None where there is nothing."""
        found = self._data()
        for key in place:
            if isinstance(key, int) and isinstance(found, list):
                found = found[key] if key < len(found) else None
            elif isinstance(key, str) and isinstance(found, dict):
                found = found.get(key)
            elif found is not None:
                raise ValueError(f"it has something unexpected at {'.'.join(map(str, place))}")
        return found

    def _data(self) -> Any:
        raise NotImplementedError

    def put(self, place: Place, value: Any) -> None:
        """Makes any missing parents. An index just past a list's end appends."""
        raise NotImplementedError

    def drop(self, place: Place) -> None:
        raise NotImplementedError


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


class JsonDocument(Document):
    EMPTY = "{}\n"

    def _data(self) -> Any:
        return json.loads(self.text)

    def put(self, place: Place, value: Any) -> None:
        while len(place) > 1 and self.get(place[:-1]) is None:
            value = [value] if isinstance(place[-1], int) else {place[-1]: value}
            place = place[:-1]
        opening, members, closing = self._container(place[:-1])
        label = "" if isinstance(place[-1], int) else f"{json.dumps(place[-1])}: "
        if there := _named(members, place[-1]):
            self._splice(there.value, there.end, self._render(value, self._margin(there.start)))
        elif members:
            margin, end = self._margin(members[-1].start), members[-1].end
            self._splice(end, end, f",{margin or ' '}{label}{self._render(value, margin)}")
        else:
            line = self.text[:opening].rpartition("\n")[2]
            outer = "\n" + line[: len(line) - len(line.lstrip())]
            margin = outer + self._step()
            self._splice(
                opening + 1, closing, f"{margin}{label}{self._render(value, margin)}{outer}"
            )

    def drop(self, place: Place) -> None:
        opening, members, closing = self._container(place[:-1])
        if (there := _named(members, place[-1])) is None:
            return
        position = members.index(there)
        if position:
            self._splice(members[position - 1].end, there.end, "")
        elif len(members) > 1:
            self._splice(there.start, members[1].start, "")
        else:
            self._splice(opening + 1, closing, "")

    def _container(self, place: Place) -> tuple[int, list[_Member], int]:
        """Where the object or list opens, its members, and where it closes."""
        opening = self._past_gap(0)
        members, closing = self._members(opening)
        for key in place:
            opening = next(member.value for member in reversed(members) if member.key == key)
            members, closing = self._members(opening)
        return opening, members, closing

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        read, members = json.JSONDecoder().raw_decode, list[_Member]()
        start = self._past_gap(opening + 1)
        while self.text[start] not in "]}":
            key, value = len(members), start
            if self.text[opening] == "{":
                key, value = read(self.text, start)
                value = self._past_gap(value)
            members.append(_Member(key, start, value, read(self.text, value)[1]))
            start = self._past_gap(members[-1].end)
        return members, start

    def _past_gap(self, position: int) -> int:
        gap = _GAP.match(self.text, position)
        return gap.end() if gap else position

    def _margin(self, start: int) -> str:
        """The line break and indent before a member. Empty where it does not begin its line."""
        indent = self.text[:start].rpartition("\n")[2]
        return "" if indent.strip() else f"\n{indent}"

    def _step(self) -> str:
        indent = _INDENT.search(self.text)
        return indent[0] if indent else "  "

    def _render(self, value: Any, margin: str) -> str:
        indent = self._step() if margin else None
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", margin)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of a key that is written twice, the last counts."""
    return next((member for member in reversed(members) if member.key == key), None)


class TomlDocument(Document):
    def _data(self) -> Any:
        return tomllib.loads(self.text)

    def put(self, place: Place, value: Any) -> None:
        text = self.text.removesuffix("\n") + "\n"
        if len(place) > 1 and self.get(place) is None:
            # A table at the end disturbs nothing, wherever TOML allows one.
            with suppress(tomllib.TOMLDecodeError):
                longer = f"{text}\n{tomlkit.dumps(_nested(place, value))}".lstrip("\n")
                tomllib.loads(longer)
                self.text = longer
                return
        document = tomlkit.parse(text)
        parent: Any = document
        while len(place) > 1 and place[0] in parent:
            parent, place = parent[place[0]], place[1:]
        value = _nested(place[1:], value)
        if isinstance(parent, InlineTable) and isinstance(value, dict):
            fields, value = value, tomlkit.inline_table()
            value.update(fields)
        parent[place[0]] = value
        self.text = tomlkit.dumps(document)

    def drop(self, place: Place) -> None:
        document = tomlkit.parse(self.text)
        parent: Any = document
        for key in place[:-1]:
            parent = parent[key]
        del parent[place[-1]]
        self.text = _with_comments(self.text, tomlkit.dumps(document))
        header = re.escape(".".join(map(str, place[:-1])))
        shorter = re.sub(rf"(?m)(^\n)?^\[{header}\]\n(?=\s*(\[|\Z))", "", self.text)
        if tomllib.loads(shorter) == self._data():
            self.text = shorter


def _nested(place: Place, value: Any) -> Any:
    return {place[0]: _nested(place[1:], value)} if place else value


def _with_comments(before: str, after: str) -> str:
    """tomlkit drops a table with the comments below it, which belong to the next table."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines = []
    for kind, start, end, *kept in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lines += new[slice(*kept)]
        if kind == "delete":
            lines += [line for line in old[start:end] if line.lstrip().startswith("#")]
    return "".join(lines)
