"""Examples of signals: the written ones as people might type them, and turns that have none."""

import random
import re
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from opencc import OpenCC

from turnstream.emotion.labelled import GROUPS
from turnstream.emotion.training import public
from turnstream.emotion.training.examples import SIGNAL_OUTPUTS, Example, with_dimensions
from turnstream.emotion.training.written import SENTENCES, is_chinese, together
from turnstream.inputs.files import read_toml

# When a turn has several, it is given the first of them.
_BAD = ("wants_human", "giving_up", "correction", "complaint")
USUAL = SENTENCES / "signals"
HARD = USUAL / "hard"
IDIOMATIC = USUAL / "idioms"
NO_SIGNAL = ("none", "no_apology")
_CALM = {"pleasant": 0.0, "anxious": 0.0, "unwell": 0.0}
_FEELINGS = {
    "complaint": _CALM | {"angry": 0.8, "neutral": 0.1, "confused": 0.0},
    "correction": _CALM | {"angry": 0.35},
    "giving_up": _CALM | {"sad": 0.6, "neutral": 0.2},
    "wants_human": _CALM,
    "thanks": {name: float(name == "pleasant") for name in GROUPS},
    "apology": {name: float(name == "sad") for name in GROUPS},
}
_THANKS = re.compile(r"(?i)thank|appreciat|grateful|谢")
# A comment on social media with one of these might be meant for whoever it answers.
_ADDRESSED = re.compile(
    r"(?i)\b(?:you\w*|u|that|this|it|still|same|what|wrong|no|sorry|thank\w*)\b|[你您谢歉]|算了"
)
_ENDINGS = ("", "", "", "", "!", "!!", "...", " :(")


class _File(Struct):
    sentences: dict[str, str]
    logs: str = ""
    openers: str = ""
    quotations: str = ""
    frames: str = ""
    fillers: str = ""


def with_signal(text: str, kind: str) -> Example:
    """`kind` is a signal or "apology". Any other word means that the text has neither."""
    labels = {name: float(name == f"signal:{kind}") for name in SIGNAL_OUTPUTS}
    if kind in ("apology", "no_apology"):
        labels = {"signal:apology": float(kind == "apology")}
    elif kind == "none":
        del labels["signal:apology"]  # a user may apologise too
    return Example(text, labels, _FEELINGS.get(kind, {}))


def without_signal(example: Example) -> Example:
    """Marks a text of an emotion set as having no signal, where that is plain."""
    if _ADDRESSED.search(example.text) or len(example.text.encode()) < 40:
        return example
    return replace(example, labels={**example.labels, **dict.fromkeys(SIGNAL_OUTPUTS, 0.0)})


def public_requests(data: Path) -> list[Example]:
    return [
        with_signal(text, "thanks")
        if _THANKS.search(text)
        else without_feeling(with_signal(text, "none"))
        for text in public.requests(data)
    ]


def without_feeling(example: Example) -> Example:
    return replace(example, dimensions=with_dimensions("", ["neutral"]).dimensions)


class WrittenSignals:
    def __init__(self, *folders: Path) -> None:
        paths = [path for folder in folders for path in sorted(folder.glob("*.toml"))]
        self._files = [(path.name[:2], msgspec.convert(read_toml(path), _File)) for path in paths]
        self._traditional = OpenCC("s2twp")

    def rows(self, language: str | None = None) -> list[tuple[str, str]]:
        """Each text with its kind."""
        return [
            (text, kind)
            for own, file in self._files
            if language in (None, own)
            for kind, lines in file.sentences.items()
            for text in lines.splitlines()
        ]

    def alone(self, chance: random.Random) -> list[Example]:
        """Every sentence once, typed in a new way at each call, and some answers to questions."""
        written = [
            with_signal(text if "apology" in kind else self._typed(text, language, chance), kind)
            for language in ("en", "zh")
            for text, kind in self.rows(language)
        ]
        answers = [
            without_feeling(with_signal(frame.format(filler), "none"))
            for _, file in self._files
            for frame in file.frames.splitlines()
            for filler in file.fillers.split("|")
        ]
        return written + self.retyped(chance.sample(answers, min(200, len(answers))), chance)

    def in_company(self, others: list[Example], count: int, chance: random.Random) -> list[Example]:
        """Beside a log line, another signal, or one of `others`, which have none."""
        made = []
        for language in ("en", "zh"):
            rows = self.rows(language)
            bad = [row for row in rows if row[1] in _BAD]
            logs = [line for _, file in self._files for line in file.logs.splitlines()]
            plain = [row.text for row in others if is_chinese(row) == (language == "zh")]
            for text, kind in chance.choices(rows, k=count // 2):
                draw = chance.random()
                if kind in (*_BAD, "thanks") and draw < 0.2:
                    other, its_kind = chance.choice(bad)
                    kind = min(kind, its_kind, key=(*_BAD, "thanks").index)
                elif draw < 0.5 and kind != "thanks":
                    other = " ".join(chance.sample(logs, chance.randint(1, 2)))
                else:
                    other = chance.choice(plain)
                parts = [self._typed(text, language, chance), other]
                made.append(with_signal(together(parts[:: chance.choice((1, 1, -1))]), kind))
        return made

    def quoted(self, count: int, chance: random.Random) -> list[Example]:
        """A signal that is only quoted is none."""
        made = []
        for language, file in self._files:
            if frames := file.quotations.splitlines():
                said = [text for text, kind in self.rows(language) if kind in (*_BAD, "thanks")]
                for text in chance.sample([text for text in said if len(text) < 40], count // 2):
                    made.append(
                        with_signal(chance.choice(frames).format(text.rstrip(".。")), "none")
                    )
        return made

    def retyped(self, examples: list[Example], chance: random.Random) -> list[Example]:
        """Requests are typed as carelessly as signals, or the typing would give a signal away."""
        return [
            replace(row, text=self._typed(row.text, "zh" if is_chinese(row) else "en", chance))
            for row in examples
        ]

    def _typed(self, text: str, language: str, chance: random.Random) -> str:
        if chance.random() < 0.45:
            text = text.rstrip(".。!！") + chance.choice(_ENDINGS)
        elif text[-1].isalnum() and chance.random() < 0.5:
            text = text[0].upper() + text[1:] + ("。" if language == "zh" else ".")
        if chance.random() < 0.12:
            openers = [file.openers for own, file in self._files if own == language]
            text = together([chance.choice("".join(openers).split("|")), text])
        if chance.random() < 0.15 and len(text) > (9 if language == "zh" else 14):
            at = chance.randrange(1, len(text) - 2)
            text = text[:at] + chance.choice(("", text[at + 1] + text[at])) + text[at + 2 :]
        if language == "zh":
            return str(self._traditional.convert(text)) if chance.random() < 0.12 else text
        draw = chance.random()
        if draw < 0.35:
            return text.lower().replace("'", "" if draw < 0.15 else "'")
        return text.upper() if draw > 0.96 else text
