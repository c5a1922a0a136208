"""Turns in which the words mislead: denied feelings, bad news after courtesy, and emoji."""

import random

import msgspec
from msgspec import Struct

from turnstream.emotion.scoring.emoji import EMOJI
from turnstream.emotion.training.examples import Example, with_best_label, with_dimensions
from turnstream.emotion.training.written import SENTENCES, framed_feelings, is_chinese, together
from turnstream.inputs.files import read_toml

TURNS = SENTENCES / "turns"
_NOT_BAD = dict.fromkeys(("sad", "angry", "anxious", "unwell", "confused"), 0.0)


class _Parts(Struct):
    denials: str
    bad_feelings: str
    lacks: str
    good_feelings: str
    courtesies: str
    bad_news: str
    good_news: str


def misleading_turns(plain: list[Example], chance: random.Random) -> list[Example]:
    """A new draw at each call. `plain` holds short sentences with no feeling."""
    made = []
    failures = [row for row in framed_feelings() if "fail" in row.text or "失败" in row.text]
    for path in sorted(TURNS.glob("*.toml")):
        parts = msgspec.convert(read_toml(path), _Parts)
        chinese = path.stem == "zh"
        facts = [row.text for row in plain if is_chinese(row) == chinese]
        failed = [row.text for row in failures if row.is_neutral and is_chinese(row) == chinese]
        made += _denials(parts, facts, chance) + _news(parts, failed, chance)
        made += _emoji(facts + failed, chance)
    return made


def _denials(parts: _Parts, facts: list[str], chance: random.Random) -> list[Example]:
    denied, lacking = (
        [frame.format(word) for frame in frames.splitlines() for word in words.split("|")]
        for frames, words in (
            (parts.denials, parts.bad_feelings),
            (parts.lacks, parts.good_feelings),
        )
    )
    calm = chance.sample(denied, 220)
    calm += [together([text, chance.choice(facts)]) for text in chance.sample(denied, 50)]
    return [
        *(Example(text, dimensions=_NOT_BAD | {"neutral": 0.7}) for text in calm),
        *(
            Example(text, {"disappointment": 0.7}, {"pleasant": 0, "neutral": 0})
            for text in lacking
        ),
    ]


def _news(parts: _Parts, failures: list[str], chance: random.Random) -> list[Example]:
    courtesies, bad = parts.courtesies.splitlines(), parts.bad_news.splitlines()

    def politely(news: list[str], count: int) -> list[str]:
        pairs = ([chance.choice(courtesies), chance.choice(news)] for _ in range(count))
        return [together(pair[::-1] if chance.random() < 0.2 else pair) for pair in pairs]

    good = politely(parts.good_news.splitlines(), 25) + courtesies[:6]
    return [
        *(with_best_label(text, "disappointment") for text in bad + politely(bad, 110)),
        *(Example(text, dimensions={"pleasant": 0, "sad": 0.5}) for text in politely(failures, 30)),
        *(with_dimensions(text, ["pleasant"]) for text in good),
    ]


def _emoji(facts: list[str], chance: random.Random) -> list[Example]:
    # An emoji that is not in the vocabulary reads as any unknown character, so these teach only
    # that it is no ground for another feeling.
    return [
        Example(
            chance.choice(["", f"{chance.choice(facts)} "]) + emoji * chance.randint(1, 2),
            dimensions={name: 0.0 for name in ("pleasant", *_NOT_BAD) if name != dimension},
        )
        for (dimension, _), group in EMOJI.items()
        for emoji in chance.sample(group, 4)
    ]
