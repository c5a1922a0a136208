"""Intents files: reading one, and refusing a bad one with its cause."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from turnstream.contract.errors import InvalidInput, TooLarge, TurnstreamError
from turnstream.contract.intent import Intent
from turnstream.inputs.files import read_toml
from turnstream.intent.matching.rules import Rules
from turnstream.message.text import one_spelling

MAX_INTENTS = 1000
MAX_NAME_LENGTH = 256
MAX_ENTRIES = 100_000
MAX_EXAMPLES = 20_000
MAX_ENTRY_LENGTH = 4000

_LISTS = [field.name for field in structs.fields(Intent) if field.default == ()]
_CHOICES_NAMED = 20
_DEFAULTS = Path(__file__).with_name("defaults.toml")


def read_intents(path: Path) -> dict[str, Intent]:
    document = read_toml(path)
    try:
        base = document.pop("extends", None)
        if base not in (None, "defaults"):
            raise InvalidInput('`extends` can only be "defaults"')
        intents = with_defaults(_intents_in(document)) if base else _intents_in(document)
        check_intents(intents)
    except TurnstreamError as error:
        raise type(error)(f"{path}: {error}") from None
    return intents


@cache
def default_intents() -> Mapping[str, Intent]:
    return _intents_in(read_toml(_DEFAULTS))


def with_defaults(own: Mapping[str, Intent]) -> dict[str, Intent]:
    """New intents come first, to win ties. A keyword of one's own is taken from the defaults."""
    claimed = {one_spelling(word) for intent in own.values() for word in intent.keywords}
    merged = {name: intent for name, intent in own.items() if name not in default_intents()}
    for name, base in default_intents().items():
        added = own.get(name, Intent())
        lists = {key: getattr(base, key) for key in _LISTS}
        for key in ("keywords", "hints"):
            lists[key] = tuple(word for word in lists[key] if one_spelling(word) not in claimed)
        merged[name] = structs.replace(
            Intent(**{key: lists[key] + getattr(added, key) for key in _LISTS}),
            description=added.description or base.description,
            capabilities=added.capabilities + base.capabilities,
            follow_ups=base.follow_ups and added.follow_ups,
        )
    return merged


def intent_named(label: str, intents: Collection[str]) -> str:
    """The intent that a person means by a label, whatever its case or width."""
    if label in intents:
        return label
    alike = [name for name in intents if one_spelling(name) == one_spelling(label)]
    if len(alike) == 1:
        return alike[0]
    nearest = get_close_matches(one_spelling(label), list(intents), n=1)
    choices = ", ".join(list(intents)[:_CHOICES_NAMED]) + (", …" * (len(intents) > _CHOICES_NAMED))
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"use null or one of: {choices}"
    raise InvalidInput(f"the label {label[:40]!r} is no intent; {advice}", code="unknown_intent")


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
        if unknown := [each for each in intent.covers if each not in intents]:
            raise InvalidInput(
                f"intents.{name}.covers names {unknown[0][:40]!r}, which is no intent"
            )
        for key in ("description", *_LISTS):
            value = getattr(intent, key)
            entries = [value] if isinstance(value, str) else value
            total += len(entries)
            if any(len(entry) > MAX_ENTRY_LENGTH for entry in entries):
                raise TooLarge(
                    f"intents.{name}.{key} has an entry over {MAX_ENTRY_LENGTH:,} characters"
                )
    if total > MAX_ENTRIES:
        raise TooLarge(f"{total:,} entries in all are more than the limit of {MAX_ENTRIES:,}")
    if (examples := sum(len(it.examples + it.unlike) for it in intents.values())) > MAX_EXAMPLES:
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
        if isinstance(table, dict) and "extends" in table:
            raise InvalidInput('`extends = "defaults"` must stand above the first table') from None
        lists = ", ".join(_LISTS)
        raise InvalidInput(
            f"[intents.{name}]: {str(error).replace('`$.', '`')}; "
            f"an intent has a description, follow_ups, and lists of strings: {lists}"
        ) from None
