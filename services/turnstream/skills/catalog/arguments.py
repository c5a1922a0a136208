"""A tool's arguments, read from its JSON Schema. Servers write these freely: nothing is assumed."""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from msgspec import Struct

from turnstream.skills.catalog.item import Item

_MAX_DEPTH = 4
_MAX_ARGUMENTS = 300
# A `$ref` can repeat one large definition in every argument.
_MAX_CHOICES, _MAX_CHARACTERS = 100, 2000
_Schema = Mapping[str, Any]


class Argument(Struct, frozen=True):
    # A member of a nested object is `outer.inner`, and of a list of objects `outer[].inner`.
    path: str
    type: str
    required: bool
    description: str
    choices: tuple[str, ...]
    default: str | None


def arguments(tool: Item) -> list[Argument]:
    try:
        root = _mapping(json.loads(tool.body))
    except (ValueError, RecursionError):
        return []
    return list(islice(_members(root, root, "", 0), _MAX_ARGUMENTS))


def _members(schema: _Schema, root: _Schema, prefix: str, depth: int) -> Iterator[Argument]:
    if depth == _MAX_DEPTH:
        return
    for form in _forms(schema, root):
        for name, value in _mapping(form.get("properties")).items():
            member = _mapping(value)
            yield _argument(prefix + name, _forms(member, root), name in _list(form, "required"))
            yield from _members(member, root, f"{prefix}{name}.", depth + 1)
        if prefix and "items" in form:
            yield from _members(_mapping(form["items"]), root, f"{prefix[:-1]}[].", depth + 1)


def _argument(path: str, forms: list[_Schema], required: bool) -> Argument:
    types = [_short(kind) for form in forms for kind in _list(form, "type")[:8]]
    return Argument(
        path[:_MAX_CHARACTERS],
        " or ".join(dict.fromkeys(types)) or "any",
        required,
        next((_short(form["description"]) for form in forms if form.get("description")), ""),
        _choices(forms),
        next((_literal(form["default"]) for form in forms if "default" in form), None),
    )


def _choices(forms: list[_Schema]) -> tuple[str, ...]:
    shown: list[str] = []
    for choice in (choice for form in forms for choice in _list(form, "enum")):
        if len(shown) == _MAX_CHOICES or sum(map(len, shown)) > _MAX_CHARACTERS:
            return (*shown, "…")
        shown.append(_literal(choice))
    return tuple(shown)


def _forms(schema: _Schema, root: _Schema) -> list[_Schema]:
    """The schema and its alternatives, each with its local `$ref` followed."""
    schema = _followed(schema, root)
    others = [form for key in ("anyOf", "oneOf", "allOf") for form in _list(schema, key)[:8]]
    return [schema, *(_followed(_mapping(form), root) for form in others[:8])]


def _followed(schema: _Schema, root: _Schema) -> _Schema:
    reference = schema.get("$ref")
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return schema
    target = root
    for step in reference[:_MAX_CHARACTERS].split("/", 16)[1:]:
        target = _mapping(target.get(step))
    return ChainMap(schema, target)  # type: ignore[arg-type]  # It is only read.


def _mapping(value: object) -> _Schema:
    return value if isinstance(value, dict) else {}


def _list(schema: _Schema, key: str) -> list[Any]:
    value = schema.get(key, [])
    return value if isinstance(value, list) else [value]


def _literal(value: object) -> str:
    pieces = json.JSONEncoder(ensure_ascii=False).iterencode(_short(value) or value)
    return "".join(islice(pieces, _MAX_CHOICES))[:_MAX_CHARACTERS]


def _short(text: object) -> str:
    return text[:_MAX_CHARACTERS] if isinstance(text, str) else ""
