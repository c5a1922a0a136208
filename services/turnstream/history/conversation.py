"""What is taken from a transcript, whichever host wrote it."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from turnstream.contract.limits import MAX_TEXT_BYTES
from turnstream.message import is_closing
from turnstream.skills.catalog.sources.reading import printable

Row = dict[str, Any]
Kind = Literal["user", "assistant", "skill"]

_MOST_CHARACTERS = MAX_TEXT_BYTES // 4
_ASSENT = re.compile(
    r"(?:\W|ok|okay|y|yes|yep|yeah|sure|please|go ahead|go on|go|do it|continue|proceed|try again"
    r"|retry|[好行对對是嗯的吧啊请請]|可以|继续|繼續|开始|開始|没问题|沒問題)+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Place:
    """Where and when a row was written."""

    session_id: str
    time: int
    cwd: str
    # The same in every copy of the row, since a forked session repeats its parent's.
    row_id: str


@dataclass(frozen=True)
class Step:
    kind: Kind
    place: Place
    turn: str
    # A message, or the request that a skill was used for.
    text: str
    skill: str = ""


@dataclass
class Conversation:
    """As with the hooks, a turn gives the user's message and the assistant's last one."""

    steps: list[Step] = field(default_factory=list)
    _turn: str = ""
    _request: str = ""
    _reply: Step | None = None
    _skills: set[str] = field(default_factory=set)

    def begin_turn(self, turn: str) -> None:
        self.end_turn()
        self._turn, self._skills = turn, set()

    def user_said(self, place: Place, text: str, request: str | None = None) -> None:
        """`request` is the text without the name of a skill that it calls for."""
        if text.strip():
            self.steps.append(Step("user", place, self._turn or place.row_id, _storable(text)))
            # After "yes, go ahead", a skill is used for what was asked before.
            if request is not None or not (is_closing(text) or _is_assent(text)):
                self._request = _storable(text if request is None else request)

    def assistant_said(self, place: Place, text: str) -> None:
        if text.strip():
            self._reply = Step("assistant", place, self._turn or place.row_id, _storable(text))

    def assistant_went_on(self) -> None:
        """What it said before was not its last word."""
        self._reply = None

    def skill_used(self, place: Place, name: str) -> None:
        if name and name not in self._skills:
            self._skills.add(name)
            turn = self._turn or place.row_id
            self.steps.append(Step("skill", place, turn, self._request, printable(name)))

    def end_turn(self) -> None:
        if self._reply:
            self.steps.append(self._reply)
        self._reply = None


def time_of(row: Row) -> int | None:
    try:
        moment = datetime.fromisoformat(row["timestamp"])
    except (KeyError, TypeError, ValueError):
        return None
    milliseconds = round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    return milliseconds if 0 < milliseconds < 10**13 else None


def mapping(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def blocks(content: object) -> list[Row]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(map(mapping, content)) if isinstance(content, list) else []


def texts(content: object) -> list[str]:
    """Reasoning, images and tools' results are other types of block."""
    wanted = (
        block for block in blocks(content) if string(block.get("type")).lower().endswith("text")
    )
    return [text for block in wanted if (text := string(block.get("text")))]


def _is_assent(text: str) -> bool:
    return len(text) < 40 and _ASSENT.fullmatch(text) is not None


def _storable(text: str) -> str:
    return printable(text[:_MOST_CHARACTERS])
