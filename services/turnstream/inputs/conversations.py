"""A labelled file read as conversations. A lone request is one of a single turn."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import UNSET, Struct, UnsetType, defstruct

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_text
from turnstream.inputs.labelled import read_labelled
from turnstream.message.text import fold_text


class Columns(NamedTuple):
    """What a kind of file calls a row's text and its label, and the label's type."""

    text: str
    label: str
    label_type: Any


class Turn(Struct):
    text: str
    role: str = "user"
    label: Any = UNSET
    """Unset for a turn that only gives context."""
    opens: bool | None = None

    def __post_init__(self) -> None:
        check_text("text", self.text)


def read_turns(path: Path, columns: Columns) -> list[list[Turn]]:
    """The user's turns of each conversation.

    A conversation is a row's `earlier`, the rows that share a `conversation`, or a `turns` list.
    """
    together: dict[object, list[Turn]] = {}
    for row in read_labelled(path, _row_shape(columns)):
        earlier = [Turn(each) if isinstance(each, str) else each for each in row.earlier]
        turns = row.turns or [*earlier, Turn(row.text, row.role, row.label, row.opens)]
        named = (
            fold_text(row.conversation) if isinstance(row.conversation, str) else row.conversation
        )
        key = object() if named is None else named
        together[key] = together.pop(key, [])  # Conversations come in the order in which they end.
        together[key] += [turn for turn in turns if _is_users(turn.role) and turn.text.strip()]
    if all(turn.label is UNSET for turns in together.values() for turn in turns):
        raise InvalidInput(f"{path} has no rows; each needs `{columns.text}` and `{columns.label}`")
    return list(together.values())


def _row_shape(columns: Columns) -> type[Any]:
    def check(row: Any) -> None:
        if row.turns or not _is_users(row.role):
            return
        if not row.text.strip():
            raise ValueError(f"`{columns.text}` is empty or missing")
        if row.label is UNSET:
            raise ValueError(f"`{columns.label}` is missing; it is null where nothing should match")
        check_text(columns.text, row.text)

    label = ("label", columns.label_type | UnsetType | None, UNSET)
    turn = defstruct("Turn", [label], bases=(Turn,), rename={"label": columns.label})
    fields = [
        ("text", str, ""),
        label,
        ("earlier", list[str | turn], []),  # type: ignore[valid-type]
        ("conversation", str | int | float | None, None),
        ("role", str, "user"),
        ("opens", bool | None, None),
        ("turns", list[turn], []),  # type: ignore[valid-type]
    ]
    names = {"text": columns.text, "label": columns.label}
    return defstruct("Row", fields, rename=names, namespace={"__post_init__": check})


def _is_users(role: str) -> bool:
    return role.casefold() == "user"
