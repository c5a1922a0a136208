"""The model-labelled sentences that ship in the package, and texts put together from them."""

import random
from pathlib import Path

import msgspec
from msgspec import Struct

from turnstream.emotion.training.examples import Example, with_best_label, with_dimensions
from turnstream.inputs.files import read_toml

SENTENCES = Path(__file__).parent / "sentences"
REMARKS = SENTENCES / "remarks"
IDIOMS = SENTENCES / "idioms"


class _Language(Struct):
    sentences: dict[str, str]
    frames: str = ""
    feelings: dict[str, str] = {}


def written_sentences(folder: Path = SENTENCES) -> list[Example]:
    return [
        with_best_label(text, label)
        for language in _languages(folder)
        for label, lines in language.sentences.items()
        for text in lines.splitlines()
    ]


def framed_feelings() -> list[Example]:
    """Every word for a feeling, in every frame of its language."""
    return [
        with_best_label(frame.format(word), label)
        for language in _languages(SENTENCES)
        for label, words in language.feelings.items()
        for word in words.split("|")
        for frame in language.frames.splitlines()
    ]


def passages(
    sentences: list[Example],
    plain: list[Example],
    count: int,
    chance: random.Random,
    beside: tuple[int, ...] = (1, 1, 2, 3),
) -> list[Example]:
    """One sentence or two among plain ones, as many as a draw from `beside`."""
    plain_by_script, by_script = _by_script(plain), _by_script(sentences)
    made = []
    for first in chance.choices(sentences, k=count):
        chinese = is_chinese(first)
        parts = [first, *chance.sample(plain_by_script[chinese], chance.choice(beside))]
        if chance.random() < 0.25:
            parts[-1] = chance.choice(by_script[chinese])
        chance.shuffle(parts)
        made.append(joined(parts))
    return made


def joined(parts: list[Example]) -> Example:
    """One text, with the feelings of all its parts."""
    felt = {name for part in parts for name, value in part.dimensions.items() if value}
    return with_dimensions(together([part.text for part in parts]), felt - {"neutral"} or felt)


def together(texts: list[str]) -> str:
    """Chinese takes no space after its own punctuation."""
    return "".join(text if text[-1] in "。！？，：" else f"{text} " for text in texts).rstrip()


def _languages(folder: Path) -> list[_Language]:
    paths = sorted(folder.glob("*.toml"))
    return [msgspec.convert(read_toml(path), _Language) for path in paths]


def _by_script(examples: list[Example]) -> dict[bool, list[Example]]:
    return {side: [row for row in examples if is_chinese(row) == side] for side in (False, True)}


def is_chinese(example: Example) -> bool:
    return len(example.text.encode()) > 1.5 * len(example.text)
