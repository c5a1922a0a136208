"""Which examples the model sees, in which stage. docs/emotion.md gives the results."""

import random
import re
from collections import Counter
from pathlib import Path

from turnstream.emotion.labelled import Labelled
from turnstream.emotion.scoring.passages import MOST_SENTENCES
from turnstream.emotion.scoring.picker import load_picker
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.sentences import sentences
from turnstream.emotion.training import public
from turnstream.emotion.training.examples import Example, Stage, some, with_dimensions, with_labels
from turnstream.emotion.training.feelings import WrittenFeelings
from turnstream.emotion.training.signals import (
    WrittenSignals,
    plain_request,
    real_turns,
    with_signal,
    without_signal,
)

OTHER_LANGUAGES = ("deu", "esp", "hin", "ptbr", "ron", "rus", "ukr")

# The replies have no labels. What is left of them without these signs is taken as neutral.
_PERSONAL = re.compile(
    r"(?i)\b(?:i|me|my|he|she|his|her|him|sorry|apolog\w+|thanks?|happy|glad|hope|luck)\b"
    r"|[!！?？\"“”]|我(?!们)|[她谢歉祝]|(?<!其)他|希望|高兴"
)
# An agent that reports a fault is not angry, though GoEmotions' raters heard such words so.
_NEGATIVE = re.compile(r"(?i)n't|\b(?:no|not|never|wrong|bad|bug|fail\w*|broken?)\b|[不没错无]")
_COMPOSED = dict.fromkeys(("angry", "unwell"), 0.0)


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
        self.replies = _sentences_of(public.replies(data, "train"))
        self.plain = [
            with_dimensions(text, ["neutral"])
            for text in self.replies
            if not _PERSONAL.search(text)
        ]
        self.requests = list(map(plain_request, public.requests(data)))
        sessions = public.sessions(data, "train")
        self.real_turns = real_turns(sessions)
        self.real_replies = _sentences_of([t.reply or "" for each in sessions for t in each.turns])
        self.feelings, self.signals = WrittenFeelings(), WrittenSignals()
        self.contrasts = WrittenSignals("contrasts").turns


def builtin_stages(corpus: Corpus, seed: int) -> list[list[Stage]]:
    """The stages of one list start from the same adapter, and their results are averaged."""
    chance = random.Random(seed)
    labelled = [
        _thinned(corpus.goemotions, 800, chance)
        + corpus.chinese
        + some(corpus.other_languages, 1000, chance)
        for _ in range(2)
    ]
    # Enough of the public sets goes with the turns that they are not forgotten.
    goemotions, chinese = (
        list(map(without_signal, rows)) for rows in (corpus.goemotions, corpus.chinese)
    )
    # A third pass overfits the real turns. The mean of two short runs is steadier than either.
    turns = [
        _thinned(goemotions, 50, chance) + some(chinese, 600, chance) + _turns(corpus, chance)
        for _ in range(4)
    ]
    # The cues are cheap to train, so they see every row.
    everything = [goemotions + chinese + _turns(corpus, chance) for _ in range(3)]
    # Last, the two opinions learn together, on the turns that are easiest to mistake.
    hard = [
        _thinned(goemotions, 25, chance) + some(chinese, 400, chance) + _contrasts(corpus, chance)
        for _ in range(2)
    ]
    read = [
        *map(Example, some(corpus.replies, 3000, chance) + some(corpus.real_replies, 2000, chance)),
        *some(goemotions, 1000, chance),
        *some(corpus.feelings.framed, 1000, chance),
        *corpus.feelings.sentences,
        *corpus.feelings.misleading(chance),
        *corpus.signals.replies * 2,
    ]
    return [
        [Stage("public", labelled, 1.5e-3)],
        [Stage("turns", turns[:2], 1e-3), Stage("turns again", turns[2:], 1e-3)],
        [Stage("cues", everything, 2e-3, "cues")],
        [
            Stage("contrasts", hard[:1], 3e-4, "both"),
            Stage("contrasts again", hard[1:], 3e-4, "both"),
        ],
        [Stage("exit", [read], 2e-3, "exit")],
    ]


def _turns(corpus: Corpus, chance: random.Random) -> list[Example]:
    """What users and assistants say to each other. Each call gives another draw."""
    feelings, signals = corpus.feelings, corpus.signals
    neutral = [row.text for row in corpus.plain + corpus.requests if row.is_neutral]
    short = [text for text in neutral if 20 <= len(text.encode()) <= 100]
    negative = some(list(filter(_NEGATIVE.search, corpus.real_replies)), 600, chance)
    reports = negative + some(corpus.real_replies, 300, chance)
    # A short statement about the work is no complaint, though most written ones are.
    brief = [text for text in corpus.real_replies if len(text.encode()) < 50]
    remarks = [t for t in brief if not _NEGATIVE.search(t) and not _PERSONAL.search(t)]
    return [
        *corpus.real_turns,
        *(with_signal(text, "none") for text in some(remarks, 600, chance)),
        *signals.alone(chance),
        *signals.typed(corpus.contrasts, chance),
        *signals.buried(signals.turns + corpus.contrasts, 130, chance),
        *signals.in_company(corpus.real_turns, 1200, chance),
        *signals.quoted(150, chance),
        *signals.typed(some(corpus.requests, 4000, chance), chance),
        *(without_signal(Example(text, dimensions=_COMPOSED)) for text in reports),
        *map(without_signal, some(corpus.plain, 600, chance)),
        *feelings.sentences,
        *some(feelings.framed, 800, chance),
        *feelings.in_company(short, 400, chance),
        *feelings.misleading(chance),
    ]


def _contrasts(corpus: Corpus, chance: random.Random) -> list[Example]:
    feelings, signals = corpus.feelings, corpus.signals
    return [
        *signals.typed(corpus.contrasts * 5 + signals.furious() * 2, chance),
        *signals.buried(signals.turns + corpus.contrasts, 200, chance),
        *some(_turns(corpus, chance), 6000, chance),
        *feelings.sentences,
        *some(feelings.framed, 1000, chance),
    ]


def own_stage(rows: list[Labelled], seed: int) -> Stage:
    """A user's rows, beside as many shipped sentences so that those are not forgotten."""
    chance = random.Random(seed)
    own = [with_dimensions(_telling_first(row.text), row.dimensions) for row in rows]
    # A small file is repeated, or it would be over in a few steps.
    own *= max(1, 128 // len(own))
    shipped = WrittenFeelings().sentences * 3 + WrittenSignals().alone(chance)
    passes = [own + some(shipped, len(own), chance) for _ in range(4)]
    return Stage("your file", passes, 6e-4, "both")


def _sentences_of(replies: list[str]) -> list[str]:
    return [sentence for reply in replies for sentence in sentences(prose(reply))]


def _telling_first(text: str) -> str:
    """A long text is cut in training, and must keep the sentences that scoring will pick."""
    spoken = prose(text)
    if len(spoken.encode()) <= 300:
        return spoken or text
    candidates = sentences(spoken)
    return " ".join(text for text, _ in load_picker().best(candidates, MOST_SENTENCES))


def _thinned(examples: list[Example], enough: int, chance: random.Random) -> list[Example]:
    """All rows with a rare label and a draw of the rest, which have less left to teach."""
    given = [[label for label, value in row.labels.items() if value] for row in examples]
    counts = Counter(label for labels in given for label in labels)
    return [
        row
        for row, labels in zip(examples, given, strict=True)
        if chance.random() ** 2 < enough / min(counts[label] for label in labels)
    ]
