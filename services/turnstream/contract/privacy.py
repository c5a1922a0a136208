"""The fields of a record from which a short text could be guessed."""

import re
from typing import Any

_VECTOR = re.compile(r"(^|_)vectors?$")
_MADE_FROM_TEXT = re.compile(r"(^|_)(vector|hash|digest)(s|es)?$")


def without_vectors(record: dict[str, Any]) -> dict[str, Any]:
    """As anyone gets it. Anybody can encode guesses to compare, so only an export has vectors."""
    return _without(_VECTOR, record)


def shareable(record: dict[str, Any]) -> dict[str, Any]:
    """As other systems and read-only tokens get it: without hashes too."""
    return _without(_MADE_FROM_TEXT, record)


def _without(names: re.Pattern[str], record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if not names.search(name)}
