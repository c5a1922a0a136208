"""Examples of feelings: the written, model-labelled sentences, and texts put together from them."""

import random
from pathlib import Path

import msgspec
from msgspec import Struct

from turnstream.emotion.scoring.emoji import EMOJI
from turnstream.emotion.training.examples import (
    Example,
    is_chinese,
    some,
    together,
    with_best_label,
    with_dimensions,
)
from turnstream.inputs.files import read_toml

SENTENCES = Path(__file__).parent / "sentences"
_NOT_BAD = dict.fromkeys(("sad", "angry", "anxious", "unwell", "confused"), 0.0)


class _File(Struct):
    sentences: dict[str, str]
    frames: str = ""
    feelings: dict[str, str] = {}
    denials: str = ""
    bad_feelings: str = ""
    lacks: str = ""
    good_feelings: str = ""
    courtesies: str = ""
    bad_news: str = ""
    good_news: str = ""


def filled(frames: str, words: str) -> list[str]:
    """Every word in every frame."""
    return [frame.format(word) for frame in frames.splitlines() for word in words.split("|")]


class WrittenFeelings:
    def __init__(self) -> None:
        paths = sorted(SENTENCES.glob("feelings/*.toml"))
        self._files = [msgspec.convert(read_toml(path), _File) for path in paths]
        self.sentences = [
            with_best_label(text, label)
            for file in self._files
            for label, lines in file.sentences.items()
            for text in lines.splitlines()
        ]
        self.framed = [
            with_best_label(text, label)
            for file in self._files
            for label, words in file.feelings.items()
            for text in filled(file.frames, words)
        ]

    def in_company(self, plain: list[str], count: int, chance: random.Random) -> list[Example]:
        """Beside sentences with no feeling, so that a topic alone does not mean neutral."""
        others = {side: [t for t in plain if is_chinese(t) == side] for side in (False, True)}
        made = []
        for row in chance.choices(self.sentences * 4 + self.framed, k=count):
            parts = [row.text, *some(others[is_chinese(row.text)], chance.choice((1, 2)), chance)]
            chance.shuffle(parts)
            made.append(Example(together(parts), dimensions=row.dimensions))
        return made

    def misleading(self, chance: random.Random) -> list[Example]:
        """Denied feelings, bad news after courtesy, and emoji. A new draw at each call."""
        made = [row for file in self._files if file.denials for row in _misleading(file, chance)]
        facts = [row.text for row in self.sentences if row.is_neutral]
        # An emoji that is not in the vocabulary reads as any unknown character, so these teach
        # only that it is no ground for another feeling.
        return made + [
            Example(
                chance.choice(["", f"{chance.choice(facts)} "]) + emoji * chance.randint(1, 2),
                dimensions={name: 0.0 for name in ("pleasant", *_NOT_BAD) if name != dimension},
            )
            for (dimension, _), group in EMOJI.items()
            for emoji in chance.sample(group, 4)
        ]


def _misleading(file: _File, chance: random.Random) -> list[Example]:
    courtesies, bad = file.courtesies.splitlines(), file.bad_news.splitlines()

    def politely(news: list[str], count: int) -> list[str]:
        pairs = ([chance.choice(courtesies), chance.choice(news)] for _ in range(count))
        return [together(pair[::-1] if chance.random() < 0.2 else pair) for pair in pairs]

    denied = some(filled(file.denials, file.bad_feelings), 150, chance)
    lacking = filled(file.lacks, file.good_feelings)
    good = politely(file.good_news.splitlines(), 25) + courtesies[:6]
    return [
        *(Example(text, dimensions=_NOT_BAD | {"neutral": 0.7}) for text in denied),
        *(Example(t, {"disappointment": 0.7}, {"pleasant": 0, "neutral": 0}) for t in lacking),
        *(with_best_label(text, "disappointment") for text in bad + politely(bad, 60)),
        *(with_dimensions(text, ["pleasant"]) for text in good),
    ]
