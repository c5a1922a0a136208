"""The public sets, read from the folder that docs/benchmarks.md lays out."""

from pathlib import Path

from msgspec import Struct

from turnstream.inputs.files import read_rows

BRIGHTER_DIMENSIONS = {
    "joy": "pleasant",
    "sadness": "sad",
    "anger": "angry",
    "fear": "anxious",
    "disgust": "unwell",
    "surprise": "confused",
}
# One Chinese training row in so many is never trained on, and is there to choose thresholds.
HELD_OUT_EVERY = 7
# CLINC150's "that is wrong" and "never mind" may well be signals.
_NO_REQUESTS = ("no", "cancel")


class Row(Struct, frozen=True):
    text: str
    labels: list[str] = []


class _Request(Struct):
    text: str
    intent: str | None


class _Search(Struct):
    query: str


class _Turn(Struct):
    role: str
    text: str


class _Dialogue(Struct):
    turns: list[_Turn]


class SessionTurn(Struct):
    user: str | None = None
    signal: str | None = None
    reply: str | None = None


class Session(Struct):
    id: str
    turns: list[SessionTurn]


def sessions(data: Path, split: str) -> list[Session]:
    """Real conversations with coding agents. A turn that the host began has no `user`."""
    return read_rows(data / "sessions" / "coding" / f"{split}.jsonl", Session)


def goemotions(data: Path, split: str) -> list[Row]:
    return read_rows(data / "emotion" / "goemotions" / f"{split}.jsonl", Row)


def brighter(data: Path, language: str, split: str) -> list[Row]:
    """Rows labelled with dimensions, in place of BRIGHTER's names for them."""
    rows = read_rows(data / "emotion" / "brighter" / f"{language}_{split}.jsonl", Row)
    return [
        Row(row.text, [BRIGHTER_DIMENSIONS[label] for label in row.labels] or ["neutral"])
        for row in rows
    ]


def brighter_chinese(data: Path, *, held_out: bool) -> list[Row]:
    rows = brighter(data, "chn", "train")
    return [row for at, row in enumerate(rows) if (at % HELD_OUT_EVERY == 0) == held_out]


def requests(data: Path) -> list[str]:
    """What people ask of an assistant, from training splits only."""
    asked = [
        row.text
        for name in ("clinc150", "massive_zh")
        for row in read_rows(data / "intent" / name / "train.jsonl", _Request)
        if row.intent not in _NO_REQUESTS
    ]
    history = read_rows(data / "skills" / "toole" / "history.jsonl", _Search)
    return asked + [row.query for row in history] + user_turns(data, "crosswoz", "train")


def user_turns(data: Path, name: str, split: str) -> list[str]:
    dialogues = read_rows(data / "conversations" / name / f"{split}.jsonl", _Dialogue)
    return [turn.text for each in dialogues for turn in each.turns if turn.role == "user"]


def replies(data: Path, split: str) -> list[str]:
    return [row.text for row in read_rows(data / "emotion" / "replies" / f"{split}.jsonl", Row)]
