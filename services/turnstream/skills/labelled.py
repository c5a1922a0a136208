"""Labelled queries, alone or in conversations, as `eval skills` reads them."""

from collections import defaultdict
from pathlib import Path

from msgspec import UNSET, Struct, UnsetType

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_text
from turnstream.inputs import labelled

_Names = str | tuple[str, ...] | None
_TURNS_KEPT = 20


class Labelled(Struct, frozen=True):
    query: str
    # Any of these names is right. With none, the right answer is that nothing fits.
    relevant: _Names
    # The user's messages before it, oldest first.
    earlier: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        names = (self.relevant,) if isinstance(self.relevant, str) else self.relevant or ()
        return tuple(name for name in names if name.strip())


class _Turn(Struct, frozen=True):
    text: str
    role: str = "user"
    relevant: _Names | UnsetType = UNSET

    def __post_init__(self) -> None:
        check_text("text", self.text)


class _Row(Struct, frozen=True):
    query: str
    relevant: _Names
    earlier: tuple[str | _Turn, ...] = ()
    conversation: str | int | None = None

    def __post_init__(self) -> None:
        check_text("query", self.query)
        if not self.query.strip():
            raise InvalidInput("`query` is empty")


class _Dialogue(Struct, frozen=True):
    turns: tuple[_Turn, ...]


def read_labelled(path: Path) -> list[Labelled]:
    """A conversation is a row's `earlier`, rows that share a `conversation`, or a `turns` list."""
    try:
        rows = _from_rows(labelled.read_labelled(path, _Row))
    except InvalidInput as refusal:
        try:
            rows = _from_dialogues(labelled.read_labelled(path, _Dialogue))
        except InvalidInput:
            raise refusal from None
        if not rows:
            raise refusal from None
    if not rows:
        raise InvalidInput(f"{path} has no rows; each needs a `query` and its `relevant` names")
    return rows


def _from_rows(rows: list[_Row]) -> list[Labelled]:
    said: dict[object, list[str]] = defaultdict(list)
    found = []
    for row in rows:
        before = [] if row.conversation is None else said[row.conversation]
        turns = (_Turn(turn) if isinstance(turn, str) else turn for turn in row.earlier)
        before += [turn.text for turn in turns if _is_users(turn)]
        found.append(Labelled(row.query, row.relevant, tuple(before[-_TURNS_KEPT:])))
        before.append(row.query)
    return found


def _from_dialogues(dialogues: list[_Dialogue]) -> list[Labelled]:
    found = []
    for dialogue in dialogues:
        before: list[str] = []
        for turn in filter(_is_users, dialogue.turns):
            if turn.relevant is not UNSET:
                found.append(Labelled(turn.text, turn.relevant, tuple(before[-_TURNS_KEPT:])))
            before.append(turn.text)
    return found


def _is_users(turn: _Turn) -> bool:
    return turn.role == "user" and bool(turn.text.strip())
