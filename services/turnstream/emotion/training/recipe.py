"""Which examples the model sees, in which stage. docs/model-card.md gives the results."""

import random
import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from turnstream.emotion.labelled import Labelled
from turnstream.emotion.scoring.passages import MOST_SENTENCES
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.sentences import sentences
from turnstream.emotion.training import public
from turnstream.emotion.training.examples import Example, Stage, with_dimensions, with_labels
from turnstream.emotion.training.signals import (
    HARD,
    IDIOMATIC,
    USUAL,
    WrittenSignals,
    public_requests,
    with_signal,
    without_signal,
)
from turnstream.emotion.training.turns import TURNS, misleading_turns
from turnstream.emotion.training.written import (
    IDIOMS,
    REMARKS,
    framed_feelings,
    is_chinese,
    joined,
    passages,
    written_sentences,
)

OTHER_LANGUAGES = ("deu", "esp", "hin", "ptbr", "ron", "rus", "ukr")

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
        self.replies = [sentences(prose(reply)) for reply in public.replies(data, "train")]
        self.plain = [
            with_dimensions(sentence, ["neutral"])
            for reply in self.replies
            for sentence in reply
            if not _PERSONAL.search(sentence)
        ]
        self.requests = public_requests(data)


def builtin_stages(corpus: Corpus, seed: int) -> list[Stage]:
    chance = random.Random(seed)
    first = [
        _thinned(corpus.goemotions, chance)
        + corpus.chinese * copies
        + _some(corpus.other_languages, 2000, chance)
        for copies in (1, 2)
    ]

    mix = _Mix(corpus, chance)
    goemotions = list(map(without_signal, corpus.goemotions))
    second = _thinned(goemotions, chance) + mix.chinese() + mix.replies(2) + mix.users(3)
    # The rare labels again, and mostly what real turns are like.
    third = _thinned(goemotions, chance, 350) + mix.chinese() + mix.replies(1) + mix.users(3)
    # Enough of the feelings goes with the signals that they are not forgotten.
    fourth = _thinned(goemotions, chance, 25) + _some(mix.chinese(), 700, chance)
    fourth += mix.signals(13_000) + _some(mix.replies(1), 2500, chance)
    # So many neutral requests teach that a hotel or a birthday has no feeling, which this undoes.
    fifth = _thinned(goemotions, chance, 100) + mix.chinese(1200) + mix.chinese(1200)
    fifth += mix.everyday(2000) + _some(mix.replies(1), 4000, chance) + mix.signals(2500)
    fifth += mix.idioms() + mix.idioms()
    # The cues are cheap to train, so they see every row.
    sixth = [
        goemotions + mix.chinese() + mix.replies(1) + mix.everyday(4000) + mix.signals(6000)
        for _ in range(3)
    ]
    sixth = [rows + mix.idioms() for rows in sixth]
    # With no labels, the exit learns the network's own answer.
    personal = [
        Example(text) for reply in corpus.replies for text in filter(_PERSONAL.search, reply)
    ]
    seventh = [
        *personal * 2,
        *map(without_signal, corpus.plain),
        *_some(goemotions, 2500, chance),
        *mix.replies(1),
        *mix.users(2),
        *mix.everyday(500),
        *mix.idioms(),
    ]
    return [
        Stage("public", first, 1.2e-3),
        Stage("replies", [second], 8e-4),
        Stage("turns", [third], 4e-4),
        Stage("signals", [fourth], 3e-4),
        Stage("feelings", [fifth], 3e-4),
        Stage("cues", sixth, 2e-3, "cues"),
        Stage("exit", [seventh], 2e-3, "exit"),
    ]


class _Mix:
    """Draws of everything but GoEmotions. Each call gives another."""

    def __init__(self, corpus: Corpus, chance: random.Random) -> None:
        self._corpus, self._chance = corpus, chance
        self._written = written_sentences() + written_sentences(TURNS)
        self._framed, self._remarks = framed_feelings(), written_sentences(REMARKS)
        self._signals, self._all_signals = WrittenSignals(USUAL), WrittenSignals(USUAL, HARD)
        self._short_plain = [
            row for row in corpus.plain + self._written if row.is_neutral and _is_short(row)
        ]

    def chinese(self, borrowed: int = 400) -> list[Example]:
        """With rows of fear and surprise from other languages, since Chinese has few."""
        rows = _varied_chinese(self._corpus.chinese, self._remarks, self._chance)
        scarce = list(filter(_is_scarce, self._corpus.other_languages))
        return list(map(without_signal, rows + _some(scarce, borrowed, self._chance)))

    def replies(self, times: int) -> list[Example]:
        chance = self._chance
        felt = self._written * 4 + self._framed
        return [
            *map(without_signal, _some(self._corpus.plain, 1200 * times, chance)),
            *_some(self._framed, 1400 * times, chance),
            *self._written * (times + 1),
            *self._remarks * 3,
            *passages(felt, self._short_plain, 600 * times, chance),
            *(row for _ in range(times) for row in misleading_turns(self._short_plain, chance)),
        ]

    def users(self, times: int) -> list[Example]:
        chance, requests = self._chance, self._corpus.requests
        short = [row for row in requests if row.is_neutral and _is_short(row)]
        return [
            *(row for _ in range(times) for row in self._signals.alone(chance)),
            *self._signals.in_company(short + self._short_plain, 600 * times, chance),
            *self._signals.retyped(_some(requests, 1200 * times, chance), chance),
        ]

    def everyday(self, count: int) -> list[Example]:
        """Feelings beside the topics of requests, mostly in Chinese, which has fewer rows."""
        felt = [row for row in self._written * 4 + self._framed if not row.is_neutral]
        topics = [row for row in self._corpus.requests if row.is_neutral and _is_short(row)]
        chinese = list(filter(is_chinese, felt))
        return passages(felt + chinese * 2, topics, count, self._chance, beside=(1,))

    def idioms(self) -> list[Example]:
        """Feelings and signals that no plain word gives away, alone and inside longer texts."""
        chance, felt, told = self._chance, written_sentences(IDIOMS), WrittenSignals(IDIOMATIC)
        comments = [row for row in self._corpus.chinese if len(row.text) < 50]
        return [
            *felt * 2,
            *(joined(chance.sample([row, chance.choice(comments)], 2)) for row in felt * 2),
            *told.alone(chance),
            *told.alone(chance),
        ]

    def signals(self, requests: int) -> list[Example]:
        """With the hard cases, and with short requests, where false alarms arise."""
        chance, written = self._chance, self._all_signals
        short = [row for row in self._corpus.requests if len(row.text.encode()) <= 60]
        hard = [with_signal(text, kind) for text, kind in WrittenSignals(HARD).rows()]
        return [
            *written.alone(chance),
            *written.alone(chance),
            *hard * 2,
            *written.quoted(400, chance),
            *written.in_company(self._short_plain, 600, chance),
            *written.retyped(_some(short, requests, chance), chance),
        ]


def own_stage(rows: list[Labelled], seed: int) -> Stage:
    """A user's rows, beside as many shipped sentences so that those are not forgotten."""
    chance = random.Random(seed)
    own = [with_dimensions(_telling_first(row.text), row.dimensions) for row in rows]
    # A small file is repeated, or it would be over in a few steps.
    own *= max(1, 128 // len(own))
    shipped = written_sentences() + written_sentences(TURNS) + written_sentences(IDIOMS)
    shipped += WrittenSignals(USUAL, HARD, IDIOMATIC).alone(chance)
    passes = [own + _some(shipped, len(own), chance) for _ in range(4)]
    return Stage("your file", passes, 6e-4, "both")


def _telling_first(text: str) -> str:
    """A long text is cut in training, and must keep the sentences that scoring will pick."""
    spoken = prose(text)
    if len(spoken.encode()) <= 300:
        return spoken or text
    candidates = sentences(spoken)
    return " ".join(text for text, _ in load_picker().best(candidates, MOST_SENTENCES))


def _thinned(examples: list[Example], chance: random.Random, enough: int = 1500) -> list[Example]:
    """All rows with a rare label and a draw of the rest, which have less left to teach."""
    given = [[label for label, value in row.labels.items() if value] for row in examples]
    counts = Counter(label for labels in given for label in labels)
    return [
        row
        for row, labels in zip(examples, given, strict=True)
        if chance.random() ** 2 < enough / min(counts[label] for label in labels)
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
