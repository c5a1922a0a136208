"""Intents in conversations, in untidy messages, and after corrections.

python -m tests.benchmarks.intent_conversations --data DIR [--split dev] [MEASURE ...]
"""

import asyncio
import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from opencc import OpenCC

from tests.benchmarks.intent_data import (
    SETS,
    answer,
    by_intent,
    classifier_of,
    draw,
    intents_of,
    report,
    rows_of,
)
from tests.benchmarks.pasted_logs import beside, real_pastes
from tests.support.redis_server import RedisServer
from tests.support.running import working
from turnstream import Client
from turnstream.contract.intent import IntentCorrection
from turnstream.corrections.held import Corrections
from turnstream.corrections.shelf import Stored
from turnstream.intent.deciding.context import Topic
from turnstream.intent.evaluate import read_conversations
from turnstream.intent.worker import IntentService
from turnstream.settings import Settings
from turnstream.skills.worker import SkillsService

SAMPLE = 1000


def _classifier(data, name):
    return classifier_of(intents_of(draw(by_intent(rows_of(data, name, "train")), 0)))


def dialogues(data, split):
    """Through `Client.prompt`, with real workers."""
    for name in ("sgd", "crosswoz"):
        folder = data / "conversations" / name
        train = by_intent(t for talk in read_conversations(folder / "train.jsonl") for t in talk)
        talks = read_conversations(folder / f"{split}.jsonl")
        with tempfile.TemporaryDirectory() as home, RedisServer(home) as redis:
            settings = Settings(redis_url=redis.url, home=Path(home))
            right = asyncio.run(_prompt_all(settings, intents_of(draw(train, 0)), talks))
        for kind in ("follow-ups", "openings", "closings left null"):
            yield f"{name}, {len(right[kind]):,} {kind}", right[kind]


async def _prompt_all(settings, intents, talks):
    right = defaultdict(list)
    async with Client(settings=settings) as client:
        await client.sync_intents(intents)
        async with working(IntentService, settings), working(SkillsService, settings):
            for number, talk in enumerate(talks):
                for turn in talk:
                    reply = await client.prompt(f"s{number}", turn.text, score=False, timeout=60)
                    assert not reply.degraded
                    kind = "openings" if turn.opens else "follow-ups"
                    kind = kind if turn.intent else "closings left null"
                    right[kind].append(reply.intent.intent == turn.intent)
    return right


def inheritance(data, split):
    """Each request comes straight after one of another intent, drawn at random."""
    classifier, choose = _classifier(data, "clinc150"), random.Random(0).choice
    inherited = defaultdict(list)
    for row in rows_of(data, "clinc150", split):
        before = choose([name for name in classifier.book.intents if name != row.intent])
        after = answer(classifier, row.text, topic=Topic(before, "examples", 1.0))
        inherited["in scope" if row.intent else "out of scope"].append(after.follow_up)
    for kind, shares in inherited.items():
        yield f"clinc150, {kind}: inherits the intent before it", shares


def untidy(data, split):
    chance = random.Random(0)

    pastes = real_pastes(data, ["dev", "test"] if split == "test" else ["train"])

    def beside_a_paste(text):
        return beside(text, chance.choice(pastes), chance.random())

    def with_a_typo(text):
        word = max(re.findall("[a-z]+", text), key=len, default="")
        if len(word) < 4:
            return text
        at = chance.randrange(1, len(word) - 1)
        slips = (word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at])
        return text.replace(word, word[:at] + chance.choice(slips) + word[at + 2 :], 1)

    changes = {
        "clinc150": {"with a typo in its longest word": with_a_typo},
        "massive_zh": {"in Traditional Chinese": OpenCC("s2twp").convert},
    }
    for name in SETS:
        classifier = _classifier(data, name)
        rows = chance.sample([row for row in rows_of(data, name, split) if row.intent], SAMPLE)
        for what, change in {
            "as it is": str,
            "beside a real paste": beside_a_paste,
            **changes[name],
        }.items():
            right = [answer(classifier, change(row.text)).intent == row.intent for row in rows]
            yield f"{name}, {what}", right


def corrections(data, split):
    """The misses among the even rows are corrected, a half and then all. No odd row ever is."""
    for name in SETS:
        classifier, rows = _classifier(data, name), rows_of(data, name, split)
        even, texts = rows[::2], {row.text for row in rows[::2]}
        odd = [row for row in rows[1::2] if row.text not in texts]
        misses = [row for row in even if answer(classifier, row.text).intent != row.intent]
        random.Random(0).shuffle(misses)
        stored = [
            Stored(
                IntentCorrection(str(n), "intent", row.intent, n),
                classifier.vectors.packed(row.text),
            )
            for n, row in enumerate(misses)
        ]
        for count in (0, len(stored) // 2, len(stored)):
            taught = classifier._replace(corrections=Corrections(stored[:count]))
            for which, some in (("even", even), ("odd", odd)):
                right = [answer(taught, row.text).intent == row.intent for row in some]
                yield f"{name}, {count} corrections: {which} rows", right


if __name__ == "__main__":
    report([dialogues, inheritance, untidy, corrections], __doc__)
