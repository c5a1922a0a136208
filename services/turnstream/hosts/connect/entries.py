"""Putting our entries into one of a host's files, and taking exactly those out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from turnstream.hosts.connect.documents import Document, Place
from turnstream.hosts.folders import list_at, table_at

SERVER = "turnstream"
ALLOWED_TOOLS = (f"mcp__{SERVER}__capability_search", f"mcp__{SERVER}__capability_load")


@dataclass(frozen=True)
class Entry:
    place: Place
    value: Any
    listed: bool = False
    """It is one item of the list at `place`."""

    @property
    def is_hook(self) -> bool:
        return self.place[0] == "hooks"

    @property
    def is_server(self) -> bool:
        return self.place[-1] == SERVER

    @property
    def name(self) -> str:
        return json.dumps([*self.place, self.value] if self.listed else self.place)


class Before(Struct):
    """What was the user's own in a file, where it could be mistaken for ours."""

    values: dict[str, Any] = {}
    """By the entry's name."""
    containers: list[list[str | int]] = []
    """These stay even when taking ours out leaves them empty."""
    file: bool = True
    folder: bool = True
    ending: str | None = None


def has_ours(document: Document) -> bool:
    data = document.get(())
    servers = {**table_at(data, "mcpServers"), **table_at(data, "mcp_servers")}
    return SERVER in servers or any(_our_hooks(document))


class Editor:
    """`lines` says what was changed. It shows only what is ours, since the rest may be secret."""

    def __init__(self, document: Document, before: Before) -> None:
        self._document, self._before = document, before
        self._emptied: list[Place] = []
        self.lines: list[str] = []

    def connect(self, entries: Sequence[Entry], *, again: bool) -> None:
        """`again` says that the host is connected already, so what equals ours is ours."""
        document, before = self._document, self._before
        for entry in entries:
            present = document.get(entry.place)
            if not again:
                places = (entry.place[:size] for size in range(1, len(entry.place) + 1))
                before.containers += [list(p) for p in places if document.get(p) in ({}, [])]
            if entry.listed and not isinstance(present, list | None):
                raise ValueError(f"its {_dotted(entry.place)} is not a list")
            has_it = entry.value in (present or []) if entry.listed else present == entry.value
            replaced = not (entry.listed or has_it or present is None)
            if not (entry.is_hook or entry.is_server) and (replaced or (has_it and not again)):
                before.values[entry.name] = True if entry.listed else present
        for entry in entries:
            self._put(entry)
        self._drop_hooks(keeping=entries)
        self._prune()

    def disconnect(self, entries: Sequence[Entry]) -> None:
        self._drop_hooks(keeping=())
        for entry in (entry for entry in entries if not entry.is_hook):
            present, own = self._document.get(entry.place), self._before.values.get(entry.name)
            if entry.listed:
                if own is None and isinstance(present, list) and entry.value in present:
                    self._drop((*entry.place, present.index(entry.value)))
            elif present is not None and (entry.is_server or present == entry.value):
                if own is None:
                    self._drop(entry.place, shown=not entry.is_server)
                elif own != present:
                    self._set(entry.place, own)
        self._prune()

    def _put(self, entry: Entry) -> None:
        present = self._document.get(entry.place)
        if not entry.listed:
            if present != entry.value:
                self._set(entry.place, entry.value)
        elif entry.value not in (present := present or []):
            # In the old one's place, since Codex keeps its trust in each hook by position.
            ours = (n for n, group in enumerate(present) if entry.is_hook and _is_all_ours(group))
            self._set((*entry.place, next(ours, len(present))), entry.value)

    def _drop_hooks(self, keeping: Sequence[Entry]) -> None:
        kept = [(entry.place, entry.value) for entry in keeping]
        for place in reversed(list(_our_hooks(self._document))):
            group = self._document.get(place[:3])
            if (place[:2], group) not in kept:
                self._drop(place[:3] if len(group["hooks"]) == 1 else place, shown=False)

    def _set(self, place: Place, value: Any) -> None:
        mark = "+" if self._document.get(place) is None else "~"
        self._document.put(place, value)
        if self._document.get(place) != value:
            raise ValueError(f"its {_dotted(place)} is written in a way that cannot be edited")
        self.lines.append(f"{mark} {_dotted(place)} = {json.dumps(value, ensure_ascii=False)}")

    def _drop(self, place: Place, *, shown: bool = True) -> None:
        value = json.dumps(self._document.get(place), ensure_ascii=False)
        self._document.drop(place)
        self._emptied += [place[:size] for size in range(1, min(len(place), 3))]
        self.lines.append(f"- {_dotted(place)}{f' = {value}' if shown else ''}")

    def _prune(self) -> None:
        for place in sorted(set(self._emptied), key=len, reverse=True):
            if self._document.get(place) in ({}, []) and list(place) not in self._before.containers:
                self._document.drop(place)


def _our_hooks(document: Document) -> Iterator[Place]:
    events = table_at(document.get(()), "hooks")
    for event in events:
        for position, group in enumerate(list_at(events, event)):
            for number, handler in enumerate(list_at(group, "hooks")):
                if _is_ours(handler):
                    yield "hooks", event, position, "hooks", number


def _is_ours(handler: object) -> bool:
    return table_at(handler).get("server") == SERVER


def _is_all_ours(group: Any) -> bool:
    handlers = list_at(group, "hooks")
    return bool(handlers) and all(map(_is_ours, handlers))


def _dotted(place: Place) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place)[1:]
