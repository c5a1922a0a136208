"""Examples of signals: real turns, and written ones as people might type them."""

import random
import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from opencc import OpenCC

from turnstream.contract.emotion import BAD_SIGNALS
from turnstream.emotion.labelled import GROUPS
from turnstream.emotion.scoring.user_turn import PASTED_FAULT, user_turn
from turnstream.emotion.training.examples import SIGNAL_OUTPUTS, Example, is_chinese, some, together
from turnstream.emotion.training.feelings import SENTENCES, filled
from turnstream.emotion.training.public import Session
from turnstream.inputs.files import read_toml

# Real turns are fewer than the written ones, and count for more.
REAL_WEIGHT = 3.0
_UNPLEASANT = {"pleasant": 0.0, "anxious": 0.0, "unwell": 0.0}
_CALM = _UNPLEASANT | {"angry": 0.15, "neutral": 0.6}
_FEELINGS = {
    "furious": _UNPLEASANT | {"angry": 1.0, "neutral": 0.0, "confused": 0.0},
    "complaint": _UNPLEASANT,
    "correction": _UNPLEASANT,
    "giving_up": _UNPLEASANT | {"sad": 0.6, "neutral": 0.2},
    "wants_human": _UNPLEASANT,
    "thanks": {name: float(name == "pleasant") for name in GROUPS},
    "apology": {name: float(name == "sad") for name in GROUPS},
}
_THANKS = re.compile(r"(?i)thank|appreciat|grateful|谢")
# A comment on social media with one of these might be meant for whoever it answers.
_ADDRESSED = re.compile(
    r"(?i)\b(?:you\w*|u|that|this|it|still|same|what|wrong|no|sorry|thank\w*)\b|[你您谢歉]|算了"
)
_ENDINGS = ("", "", "", "", "", "", "!", "!!", "...")


class _File(Struct):
    sentences: dict[str, str]
    calm: bool = False
    openers: str = ""
    quotations: str = ""
    frames: str = ""
    fillers: str = ""


def with_signal(text: str, kind: str, *, calm: bool = False) -> Example:
    """`kind` is a signal, "none", "furious" (a complaint), "apology" or "no_apology"."""
    signal = "complaint" if kind == "furious" else kind
    labels = {name: float(name == f"signal:{signal}") for name in SIGNAL_OUTPUTS}
    if "apology" in kind:
        labels = {"signal:apology": float(kind == "apology")}
    elif kind == "none":
        del labels["signal:apology"]  # a user may apologise too
    feelings = _FEELINGS.get(kind, {})
    if calm and kind != "thanks":
        feelings = _CALM if kind in BAD_SIGNALS else {"angry": 0.0}
    return Example(text, labels, feelings)


def without_signal(example: Example) -> Example:
    """Marks a text of an emotion set as having no signal, where that is plain."""
    if _ADDRESSED.search(example.text) or len(example.text.encode()) < 40:
        return example
    return replace(example, labels={**example.labels, **dict.fromkeys(SIGNAL_OUTPUTS, 0.0)})


def plain_request(text: str) -> Example:
    if _THANKS.search(text):
        return with_signal(text, "thanks")
    neutral = {name: float(name == "neutral") for name in GROUPS}
    return replace(with_signal(text, "none"), dimensions=neutral)


def real_turns(sessions: list[Session]) -> list[Example]:
    """A first turn counts for little: as a reply, its report of a bug would be a complaint."""
    return [
        replace(
            with_signal(passage, turn.signal or "none", calm=True),
            weight=REAL_WEIGHT if place else 0.5,
        )
        for session in sessions
        for place, turn in enumerate(session.turns)
        if turn.user and turn.signal != "unclear" and (passage := user_turn(turn.user).passage)
    ]


def _is_leaving(row: Example) -> bool:
    return bool(row.labels["signal:wants_human"] or row.labels["signal:giving_up"])


class WrittenSignals:
    def __init__(self, folder: str = "signals") -> None:
        paths = sorted(SENTENCES.glob(f"{folder}/*.toml"))
        self._files = [msgspec.convert(read_toml(path), _File) for path in paths]
        self._openers = [each for file in self._files for each in file.openers.split("|") if each]
        self._traditional = OpenCC("s2twp")
        rows = [
            with_signal(text, kind, calm=file.calm)
            for file in self._files
            for kind, lines in file.sentences.items()
            for text in lines.splitlines()
        ]
        self.turns = [row for row in rows if "signal:complaint" in row.labels]
        self.replies = [row for row in rows if "signal:complaint" not in row.labels]

    def alone(self, chance: random.Random) -> list[Example]:
        """Every sentence once, typed in a new way at each call, and some answers to questions."""
        answers = [text for file in self._files for text in filled(file.frames, file.fillers)]
        turns = self.turns + list(map(plain_request, some(answers, 200, chance)))
        return self.typed(turns, chance) + self.replies

    def furious(self) -> list[Example]:
        """The real turns have almost none. Each is also shouted."""
        rows = [row for row in self.turns if row.dimensions.get("angry") == 1]
        return rows + [replace(row, text=f"{row.text.upper().rstrip('.!。！')}!!!") for row in rows]

    def in_company(self, real: list[Example], count: int, chance: random.Random) -> list[Example]:
        """Beside a pasted error, or another request, since real turns say several things."""
        plain = [
            row.text
            for row in self.turns + real
            if not any(row.labels.values()) and 20 < len(row.text.encode()) < 140
        ]
        others = {side: [t for t in plain if is_chinese(t) == side] for side in (False, True)}
        made = []
        for row in self.typed(some(self.turns, count, chance), chance):
            if chance.random() < 0.25:
                text = row.text + PASTED_FAULT
            else:
                parts = [row.text, chance.choice(others[is_chinese(row.text)])]
                text = together(parts[:: chance.choice((1, 1, -1))])
            made.append(Example(text, row.labels))
        return made

    def buried(self, rows: list[Example], count: int, chance: random.Random) -> list[Example]:
        """Asking for a person is often one sentence of several, and must be certain even so."""
        asking = [row for row in rows if row.labels["signal:wants_human"]]
        staying = [row for row in rows if not _is_leaving(row)]
        others = {
            side: [r for r in staying if is_chinese(r.text) == side] for side in (False, True)
        }
        made = []
        # More without than with, or several sentences would be taken for a sign by themselves.
        for row in chance.choices(asking, k=count) + chance.choices(staying, k=2 * count):
            parts = [row, *some(others[is_chinese(row.text)], chance.choice((1, 1, 2, 3)), chance)]
            chance.shuffle(parts)
            stop = "。" if is_chinese(row.text) else "."
            text = together([part.text + stop * part.text[-1].isalnum() for part in parts])
            labels = {name: row.labels[name] for name in ("signal:wants_human", "signal:giving_up")}
            made.append(Example(text, labels, weight=2.0))
        return made

    def quoted(self, count: int, chance: random.Random) -> list[Example]:
        """A signal that is only quoted is none."""
        frames = [frame for file in self._files for frame in file.quotations.splitlines()]
        said = [r.text for r in self.turns if any(r.labels.values()) and len(r.text.encode()) < 40]
        made = []
        for text in some(said, count, chance):
            frame = chance.choice([each for each in frames if each.isascii() == text.isascii()])
            made.append(with_signal(frame.format(text.rstrip(".。")), "none"))
        return made

    def typed(self, examples: list[Example], chance: random.Random) -> list[Example]:
        """Every kind of turn is typed as carelessly, or the typing would give a signal away."""
        return [replace(row, text=self._typed(row.text, chance)) for row in examples]

    def _typed(self, text: str, chance: random.Random) -> str:
        chinese = is_chinese(text)
        if text.isupper():  # shouting is part of what it says
            return text
        if chance.random() < 0.45:
            text = text.rstrip(".。!！") + chance.choice(_ENDINGS)
        elif text[-1].isalnum() and chance.random() < 0.5:
            text = text[0].upper() + text[1:] + ("。" if chinese else ".")
        if chance.random() < 0.12:
            openers = [each for each in self._openers if is_chinese(each) == chinese]
            text = together([chance.choice(openers), text])
        if chance.random() < 0.1 and len(text) > (12 if chinese else 18):
            at = chance.randrange(1, len(text) - 2)
            text = text[:at] + chance.choice(("", text[at + 1] + text[at])) + text[at + 2 :]
        if chinese:
            text = text.replace("，", " ") if chance.random() < 0.15 else text
            return str(self._traditional.convert(text)) if chance.random() < 0.12 else text
        draw = chance.random()
        return text.lower().replace("'", "" if draw < 0.15 else "'") if draw < 0.35 else text
