"""Intents files: reading one, and refusing a bad one with its cause."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from turnstream.contract.errors import InvalidInput, TooLarge, TurnstreamError
from turnstream.contract.intent import Intent
from turnstream.files import read_toml
from turnstream.intent.rules import Rules

MAX_INTENTS = 1000
MAX_NAME_LENGTH = 256
MAX_ENTRIES = 100_000
MAX_EXAMPLES = 20_000
MAX_ENTRY_LENGTH = 4000

_DEFAULTS = Path(__file__).with_name("defaults.toml")


def read_intents(path: Path) -> dict[str, Intent]:
    document = read_toml(path)
    try:
        intents = _intents_in(document)
        check_intents(intents)
    except TurnstreamError as error:
        raise type(error)(f"{path}: {error}") from None
    return intents


@cache
def default_intents() -> Mapping[str, Intent]:
    return _intents_in(read_toml(_DEFAULTS))


def check_intents(intents: Mapping[str, Intent]) -> None:
    """Raise unless every worker will be able to use this set."""
    if not intents:
        raise InvalidInput("there are no intents; add a table such as [intents.billing]")
    if len(intents) > MAX_INTENTS:
        raise TooLarge(f"{len(intents):,} intents are more than the limit of {MAX_INTENTS:,}")
    total = 0
    for name, intent in intents.items():
        if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise InvalidInput(
                f"{name[:40]!r} is no intent name; use 1 to {MAX_NAME_LENGTH} printable characters"
            )
        for index, example in enumerate(intent.examples):
            if not example.strip():
                raise InvalidInput(f"intents.{name}.examples[{index}] is blank; remove it")
        for key, value in msgspec.structs.asdict(intent).items():
            entries = [value] if isinstance(value, str) else value
            total += len(entries)
            if any(len(entry) > MAX_ENTRY_LENGTH for entry in entries):
                raise TooLarge(
                    f"intents.{name}.{key} has an entry over {MAX_ENTRY_LENGTH:,} characters"
                )
    if total > MAX_ENTRIES:
        raise TooLarge(f"{total:,} entries in all are more than the limit of {MAX_ENTRIES:,}")
    if (examples := count_examples(intents)) > MAX_EXAMPLES:
        raise TooLarge(f"{examples:,} examples are more than the limit of {MAX_EXAMPLES:,}")
    Rules(intents)


def count_examples(intents: Mapping[str, Intent]) -> int:
    return sum(len(intent.examples) for intent in intents.values())


def _intents_in(document: Mapping[str, Any]) -> dict[str, Intent]:
    tables = document.get("intents", {})
    if stray := [key for key in document if key != "intents"]:
        raise InvalidInput(f"unknown key {stray[0]!r}; every table is named [intents.NAME]")
    if not isinstance(tables, dict):
        raise InvalidInput("`intents` must be tables named [intents.NAME], not a list or a value")
    return {name: _intent(name, table) for name, table in tables.items()}


def _intent(name: str, table: object) -> Intent:
    try:
        return msgspec.convert(table, Intent)
    except msgspec.ValidationError as error:
        lists = ", ".join(Intent.__struct_fields__[1:])
        raise InvalidInput(
            f"[intents.{name}]: {str(error).replace('`$.', '`')}; "
            f"an intent has a description and lists of strings: {lists}"
        ) from None
