"""An event as people and their tools write it, put in the one form that its Struct takes."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec import inspect, json

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import EARLIEST_MS
from turnstream.contract.validation import unwrapped

# No field's name is as long, nor any choice.
_SHORT = 80
# Beyond it, a number written with a fraction has lost digits.
_EXACT = 2**53
_members = json.Decoder(dict[str, Any]).decode


@dataclass
class _Field:
    name: str
    null_counts: bool = False
    """Null says something other than leaving the field out."""
    choices: set[Any] = field(default_factory=set)
    of_items: dict[str, "_Field"] = field(default_factory=dict)
    """For a list of objects."""


def respelled(data: bytes | str, shape: Any) -> bytes | str:
    """What cannot be an event, since it has no `user_id`, stays as it is."""
    fields = _event_fields(shape)
    return json.encode(_object(_members(data), fields)) if fields else data


@lru_cache
def _event_fields(shape: Any) -> dict[str, _Field]:
    fields = _fields(inspect.type_info(shape))
    return fields if "user_id" in fields else {}


def _fields(shape: inspect.Type, *, nested: bool = False) -> dict[str, _Field]:
    """By name and by folded name. Of a union, those of all its members."""
    fields: dict[str, _Field] = {}
    for declared in (each for kind in unwrapped(shape) for each in getattr(kind, "fields", ())):
        name, kinds = declared.encode_name, list(unwrapped(declared.type))
        found = fields[name] = fields[_folded(name)] = fields.get(name) or _Field(name)
        for kind in kinds:
            if isinstance(kind, inspect.NoneType) and declared.default is not None:
                found.null_counts = True
            elif isinstance(kind, inspect.LiteralType):
                found.choices.update(kind.values)
            elif isinstance(kind, inspect.CollectionType) and not nested:
                found.of_items |= _fields(kind.item_type, nested=True)
    return fields


def _folded(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text[:_SHORT]).casefold()))


def _object(given: Mapping[str, Any], fields: Mapping[str, _Field]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, spelt in given.items():
        if not (known := fields.get(key) or fields.get(_folded(key))):
            found[key] = spelt
            continue
        value = _value(spelt, known)
        counts = value is not None or known.null_counts
        if counts and found.setdefault(known.name, value) != value:
            raise InvalidInput(f"`{known.name}` is given twice, spelt in two ways; give one")
    return found


def _value(value: Any, known: _Field) -> Any:
    if known.of_items and type(value) is list:
        return [_object(each, known.of_items) if type(each) is dict else each for each in value]
    if type(value) is float and value.is_integer() and abs(value) <= _EXACT:
        value = int(value)
    if known.name == "occurred":
        return _milliseconds(value)
    if type(value) is int and known.name.rpartition("_")[2] == "id":
        return str(value)
    if type(value) is str and known.choices and value not in known.choices:
        return next((each for each in known.choices if _folded(str(each)) == _folded(value)), value)
    return value


def _milliseconds(value: Any) -> Any:
    if type(value) is str:
        value = (
            int(value) if value.isdecimal() and len(value) < _SHORT else _iso_milliseconds(value)
        )
    if type(value) not in (int, float):
        return value
    if value < EARLIEST_MS:
        raise InvalidInput(
            "`occurred` is before 1973, so it looks like seconds; "
            "send Unix milliseconds, or an ISO time such as 2026-12-01T09:30:00Z"
        )
    return int(value)


def _iso_milliseconds(text: str) -> int:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InvalidInput(
            "`occurred` must be Unix milliseconds, or an ISO time such as 2026-12-01T09:30:00Z"
        ) from None
    if time.tzinfo is None:
        raise InvalidInput("`occurred` has no time zone; end it with Z, or such as +08:00")
    return round(time.timestamp() * 1000)
