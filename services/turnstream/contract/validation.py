"""msgspec's validation errors in plain words. They name the field, and never quote its value."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import inspect

_KINDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "bytes": "base64 text",
}
_BOUNDS = {">=": "at least", "<=": "at most", ">": "more than", "<": "less than"}
_LOCATED = re.compile(r"(.*?)(?: - at (`key` in )?`\$\.?([^`]*)`)?", re.DOTALL)


def explain(message: str, shape: Any = Any, name: str = "") -> str:
    """`name` is what to call the whole value, and `shape` is where the choices are found."""
    cause, in_key, path = _LOCATED.fullmatch(message).groups("")  # type: ignore[union-attr]
    if found := re.fullmatch(r"Object missing required field `(.*)`", cause):
        return f"`{'.'.join(filter(None, [name, path, found[1]]))}` is missing"
    full = f"{name}{'.' if name and path[:1].isalpha() else ''}{path}"
    subject = ("a key of " if in_key else "") + (f"`{full}`" if full else "the value")
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        return f"{subject} has an unknown field `{found[1]}`"
    if found := re.fullmatch(r"Expected `(\w+)` of length (?:([<>]=) )?(\d+)", cause):
        if found.group(2, 3) == (">=", "1"):
            return f"{subject} must not be empty"
        unit = "characters" if found[1] == "str" else "items"
        return f"{subject} must have {_BOUNDS.get(found[2], 'exactly')} {int(found[3]):,} {unit}"
    if found := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+)", cause):
        return f"{subject} must be {_BOUNDS[found[1]]} {found[2].removesuffix('.0')}"
    if found := re.fullmatch(r"Expected `([^`]+)`, got `(\w+)`", cause):
        wanted = [_KINDS.get(kind, kind) for kind in found[1].split(" | ")]
        return f"{subject} must be {_either(wanted)}, not {_KINDS.get(found[2], found[2])}"
    if found := re.fullmatch(r"Expected `str` matching regex (.*)", cause):
        return f"{subject} must be {next(_forms(shape, path), f'of the form {found[1]}')}"
    if re.match(r"Invalid (enum )?value", cause):
        choices = [f"`{choice}`" for choice in dict.fromkeys(_choices(shape, path))]
        return f"{subject} must be {_either(choices)}" if choices else f"{subject} is not allowed"
    return f"{subject} is not valid: {cause}" if full else cause


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _choices(shape: Any, path: str) -> Iterator[Any]:
    for kind in _types_at(shape, path):
        if isinstance(kind, inspect.LiteralType):
            yield from kind.values


def _forms(shape: Any, path: str) -> Iterator[str]:
    for kind in _types_at(shape, path):
        if isinstance(kind, inspect.Metadata) and kind.extra_json_schema:
            yield kind.extra_json_schema["description"]


def _types_at(shape: Any, path: str) -> list[inspect.Type]:
    kinds = list(unwrapped(inspect.type_info(shape)))
    for step in re.findall(r"\[[^]]*\]|[^.[]+", path):
        kinds = [each for kind in kinds for at in _inside(kind, step) for each in unwrapped(at)]
    return kinds


def unwrapped(kind: inspect.Type) -> Iterator[inspect.Type]:
    yield kind
    for inner in [kind.type] if isinstance(kind, inspect.Metadata) else getattr(kind, "types", ()):
        yield from unwrapped(inner)


def _inside(kind: inspect.Type, step: str) -> Iterator[inspect.Type]:
    if isinstance(kind, inspect.CollectionType):
        yield kind.item_type
    elif isinstance(kind, inspect.DictType):
        yield kind.value_type
    elif isinstance(kind, inspect.StructType | inspect.DataclassType):
        yield from (field.type for field in kind.fields if field.encode_name == step)
        if isinstance(kind, inspect.StructType) and step == kind.tag_field and kind.tag:
            yield inspect.LiteralType((str(kind.tag),))
