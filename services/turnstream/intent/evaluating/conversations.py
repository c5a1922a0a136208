"""A labelled file of intents, read as conversations. A lone request is one of a single turn."""

from collections.abc import Collection, Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_text
from turnstream.inputs.labelled import read_labelled
from turnstream.intent.file import intent_named
from turnstream.message.text import fold_text


class Labelled(NamedTuple):
    text: str
    intent: str | None
    opens: bool = True
    """It starts its intent, rather than following up on an earlier turn."""
    scored: bool = True
    """False for an earlier turn that has no label, and only gives context."""


class _Turn(Struct):
    text: str
    role: str = "user"
    intent: str | UnsetType | None = UNSET
    opens: bool | None = None

    def __post_init__(self) -> None:
        check_text("text", self.text)


class _Row(Struct):
    text: str | None = None
    intent: str | UnsetType | None = UNSET
    earlier: list[str | _Turn] = []
    conversation: str | int | None = None
    role: str = "user"
    opens: bool | None = None
    turns: list[_Turn] = []

    def __post_init__(self) -> None:
        if not self.turns and self.text is None:
            raise ValueError("give `text` and `intent`, or else `turns`")
        if not self.turns and self.intent is UNSET and self.role == "user":
            raise ValueError("`intent` is missing; it is null where no intent should match")
        check_text("text", self.text or "")

    def all_turns(self) -> list[_Turn]:
        earlier = [_Turn(each) if isinstance(each, str) else each for each in self.earlier]
        return self.turns or [*earlier, _Turn(self.text or "", self.role, self.intent, self.opens)]


def read_conversations(path: Path, intents: Collection[str] | None = None) -> list[list[Labelled]]:
    """The user's turns of each conversation. With `intents`, every label must name one of them."""
    rows = read_labelled(path, _Row)
    together = groupby(
        rows, lambda row: id(row) if row.conversation is None else fold_text(str(row.conversation))
    )
    try:
        found = [
            _labelled((t for row in some for t in row.all_turns()), intents) for _, some in together
        ]
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    if not any(turn.scored for turns in found for turn in turns):
        raise InvalidInput(f'{path} is empty; add lines such as {{"text": "hi", "intent": null}}')
    return found


def _labelled(turns: Iterable[_Turn], intents: Collection[str] | None) -> list[Labelled]:
    found: list[Labelled] = []
    topic: str | UnsetType | None = None
    for turn in turns:
        if turn.role.casefold() != "user":
            continue
        if turn.intent is UNSET:
            found.append(Labelled(turn.text, None, scored=False))
            topic = UNSET
            continue
        intent = turn.intent
        if intent is not None and intents is not None:
            intent = intent_named(intent, intents)
        opens = topic not in (intent, UNSET) if turn.opens is None else turn.opens
        found.append(Labelled(turn.text, intent, opens))
        topic = intent or topic
    return found
