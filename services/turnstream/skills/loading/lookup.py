"""Finding an item, a section or a file by what a model typed, or else naming the nearest."""

import heapq
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import TypeVar

from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.skills.catalog.item import Item
from turnstream.skills.loading.outline import Outline, Section
from turnstream.skills.prose import LONGEST_NAME, plain_name

T = TypeVar("T")

_NEAREST = 5
_TITLE = 100
# An emoji or "2.1" in front of a title.
_ORNAMENT = re.compile(r"^[\W\d]+")


def find_item(items: Mapping[str, Item], name: str, server: str | None = None) -> Item:
    """By key or by own name, in any case style."""
    if name in items and server in (None, items[name].server):
        return items[name]
    offered = [
        item
        for item in items.values()
        if not server or plain_name(item.server or "") == plain_name(server)
    ]
    found = _named(name, offered, lambda item: {item.name, item.key, item.short_name})
    if len(found) == 1:
        return found[0]
    if found:
        keys = ", ".join(sorted(item.key for item in found)[:20])
        raise InvalidInput(f"several items have that name; load one of: {keys}", code="ambiguous")
    if not items:
        raise NotFound("the catalogue is empty; fill it with `turnstream catalog sync PATH`")
    nearest = _nearest(name, {item.key: item.name for item in items.values()})
    where = " on that server" if server else ""
    raise NotFound(f"no skill or tool{where} has that name; the nearest are: {nearest}")


def find_sections(item: Item, outline: Outline, title: str) -> list[Section]:
    """Every section with that title, since a skill may repeat one."""
    titled = [section for section in outline.sections if section.title]
    if not titled:
        raise NotFound(f"{item.key} has no sections; load it with full=true")
    title = title.strip().lstrip("#").strip()
    if found := _named(title, titled, lambda s: {s.title, _ORNAMENT.sub("", s.title)}):
        # One that lies inside the one before it comes with that.
        outermost = found[:1]
        for section in found:
            if section.start >= outermost[-1].end:
                outermost.append(section)
        return outermost
    nearest = _nearest(title, {f'"{s.title[:_TITLE]}"': s.title[:_TITLE] for s in titled})
    raise NotFound(f"{item.key} has no such section; the nearest are: {nearest}")


def find_resource(item: Item, ref: str) -> str:
    """One of `item.resources`, so no path can lead out of the skill's folder."""
    if not item.resources:
        raise NotFound(f"{item.key} has no resource files; load it without ref")
    if ref in item.resources:
        return ref
    path = posixpath.normpath(ref.strip().replace("\\", "/"))
    if item.folder:
        path = path.removeprefix(f"{item.folder}/")
    if path in item.resources:
        return path
    nearest = _nearest(path, {resource: resource for resource in item.resources})
    raise NotFound(f"{item.key} has no such file in its folder; the nearest are: {nearest}")


def _named(name: str, things: list[T], spellings: Callable[[T], set[str]]) -> list[T]:
    if exact := [thing for thing in things if name in spellings(thing)]:
        return exact
    plain = plain_name(name[:LONGEST_NAME])
    return [thing for thing in things if plain and plain in map(plain_name, spellings(thing))]


def _nearest(wanted: str, names: Mapping[str, str]) -> str:
    """The labels of the names that share the most letters and letter pairs with `wanted`."""
    pieces = _pieces(wanted)

    def likeness(label: str) -> float:
        other = _pieces(names[label])
        shared = len(pieces & other)
        return shared / len(pieces | other) + shared / len(pieces)

    return ", ".join(heapq.nlargest(_NEAREST, names, key=likeness))


def _pieces(name: str) -> set[Iterable[str]]:
    letters = f" {plain_name(name[:LONGEST_NAME])} "
    return {*letters, *pairwise(letters)}
