"""Which examples the model sees, in which stage. docs/model-card.md gives the results."""

import random
import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from turnstream.emotion.labelled import Labelled
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.scorer import MOST_SENTENCES
from turnstream.emotion.scoring.sentences import sentences
from turnstream.emotion.training import public
from turnstream.emotion.training.examples import Example, Stage, with_dimensions, with_labels
from turnstream.emotion.training.written import (
    REMARKS,
    framed_feelings,
    is_chinese,
    joined,
    passages,
    written_sentences,
)

OTHER_LANGUAGES = ("deu", "esp", "hin", "ptbr", "ron", "rus", "ukr")
ENOUGH_ROWS = 1500

# The replies have no labels. What is left of them without these signs is taken as neutral.
_PERSONAL = re.compile(
    r"(?i)\b(?:i|me|my|he|she|his|her|him|sorry|apolog\w+|thanks?|happy|glad|hope|luck)\b"
    r"|[!！?？\"“”]|我(?!们)|[她谢歉祝]|(?<!其)他|希望|高兴"
)


class Corpus:
    def __init__(self, data: Path) -> None:
        self.goemotions = [with_labels(r.text, r.labels) for r in public.goemotions(data, "train")]
        self.chinese = [
            with_dimensions(row.text, row.labels)
            for row in public.brighter_chinese(data, held_out=False)
        ]
        self.other_languages = [
            with_dimensions(row.text, row.labels)
            for language in OTHER_LANGUAGES
            for row in public.brighter(data, language, "train")
            if len(row.text) <= 120
        ]
        self.plain = [
            with_dimensions(sentence, ["neutral"])
            for reply in public.replies(data, "train")
            for sentence in sentences(prose(reply))
            if not _PERSONAL.search(sentence)
        ]


def builtin_stages(corpus: Corpus, seed: int) -> list[Stage]:
    chance = random.Random(seed)
    first = [
        _thinned(corpus.goemotions, chance)
        + corpus.chinese * copies
        + _some(corpus.other_languages, 2000, chance)
        for copies in (1, 2)
    ]

    written, framed = written_sentences(), framed_feelings()
    short_plain = [row for row in corpus.plain + written if row.is_neutral and _is_short(row)]
    second = [
        *_thinned(corpus.goemotions, chance),
        *corpus.chinese,
        *_some(corpus.other_languages, 1500, chance),
        *_some(corpus.plain, 3000, chance),
        *_some(framed, 3500, chance),
        *written * 4,
        *passages(written * 4 + framed, short_plain, 2000, chance),
    ]

    remarks = written_sentences(REMARKS)
    third = [
        *_thinned(corpus.goemotions, chance),
        *_varied_chinese(corpus.chinese, remarks, chance),
        *_some(list(filter(_is_scarce, corpus.other_languages)), 700, chance),
        *_some(corpus.plain, 1500, chance),
        *_some(framed, 1200, chance),
        *written * 2,
        *remarks * 6,
        *passages(written * 4 + framed, short_plain, 700, chance),
    ]

    # The cues are cheap to train, so they see every row.
    fourth = [
        [
            *corpus.goemotions,
            *_varied_chinese(corpus.chinese, remarks, chance),
            *_some(corpus.other_languages, 2000, chance),
            *_some(corpus.plain, 3000, chance),
            *_some(framed, 1500, chance),
            *(written + remarks) * 2,
            *passages(written * 4 + framed, short_plain, 1000, chance),
        ]
        for _ in range(4)
    ]
    return [
        Stage("public", first, 1.2e-3),
        Stage("assistant", [second], 6e-4),
        Stage("remarks", [third], 4e-4),
        Stage("cues", fourth, 2e-3, "cues"),
    ]


def own_stage(rows: list[Labelled], seed: int) -> Stage:
    """A user's rows, beside as many shipped sentences so that those are not forgotten."""
    chance = random.Random(seed)
    own = [with_dimensions(_telling_first(row.text), row.dimensions) for row in rows]
    # A small file is repeated, or it would be over in a few steps.
    own *= max(1, 128 // len(own))
    shipped = written_sentences()
    passes = [own + _some(shipped, len(own), chance) for _ in range(4)]
    return Stage("your file", passes, 6e-4, "both")


def _telling_first(text: str) -> str:
    """A long text is cut in training, and must keep the sentences that scoring will pick."""
    spoken = prose(text)
    if len(spoken.encode()) <= 300:
        return spoken or text
    candidates = sentences(spoken)
    return " ".join(text for text, _ in load_picker().best(candidates, MOST_SENTENCES))


def _thinned(examples: list[Example], chance: random.Random) -> list[Example]:
    """All rows with a rare label and a draw of the rest, which have less left to teach."""
    given = [[label for label, value in row.labels.items() if value] for row in examples]
    counts = Counter(label for labels in given for label in labels)
    return [
        row
        for row, labels in zip(examples, given, strict=True)
        if chance.random() ** 2 < ENOUGH_ROWS / min(counts[label] for label in labels)
    ]


def _varied_chinese(
    rows: list[Example], remarks: list[Example], chance: random.Random
) -> list[Example]:
    """The set is small and has few topics, which the model would learn in place of feelings.

    So characters go missing, and some rows gain a remark with a feeling of its own.
    """
    worn = [
        replace(row, text="".join(each for each in row.text if chance.random() > 0.08))
        for row in rows + list(filter(_is_scarce, rows))
    ]
    remarks = list(filter(is_chinese, remarks))
    short = [row for row in rows if len(row.text) < 50]
    pairs = ([chance.choice(short), chance.choice(remarks)] for _ in range(500))
    return worn + [joined(chance.sample(pair, 2)) for pair in pairs]


def _is_scarce(example: Example) -> bool:
    return bool(example.dimensions["anxious"] or example.dimensions["confused"])


def _is_short(example: Example) -> bool:
    return 20 <= len(example.text.encode()) <= 130


def _some(examples: list[Example], count: int, chance: random.Random) -> list[Example]:
    return chance.sample(examples, min(count, len(examples)))
