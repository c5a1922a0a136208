"""A labelled file of intents, read as conversations."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET, UnsetType

from turnstream.contract.errors import InvalidInput
from turnstream.inputs.conversations import Columns, Turn, read_turns
from turnstream.intent.file import intent_named


class Labelled(NamedTuple):
    text: str
    intent: str | None
    opens: bool = True
    """It starts its intent, rather than following up on an earlier turn."""
    scored: bool = True
    """False for an earlier turn that has no label, and only gives context."""


def read_conversations(path: Path, intents: Collection[str] | None = None) -> list[list[Labelled]]:
    """The user's turns of each conversation. With `intents`, every label must name one of them."""
    conversations = read_turns(path, Columns("text", "intent", str))
    try:
        return [_labelled(turns, intents) for turns in conversations]
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def _labelled(turns: Iterable[Turn], intents: Collection[str] | None) -> list[Labelled]:
    found: list[Labelled] = []
    topic: str | UnsetType | None = None
    for turn in turns:
        if turn.label is UNSET:
            found.append(Labelled(turn.text, None, scored=False))
            topic = UNSET
            continue
        intent = turn.label
        if intent is not None and intents is not None:
            intent = intent_named(intent, intents)
        opens = topic not in (intent, UNSET) if turn.opens is None else turn.opens
        found.append(Labelled(turn.text, intent, opens))
        topic = intent or topic
    return found
