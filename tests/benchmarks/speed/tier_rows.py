"""The two local tiers beside their peers, in one process each.

`make bench` installs semantic-router and its many dependencies in a folder of their own, which
only the process that runs this module can see.
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.benchmarks.intent_data import by_intent, draw, rows_of
from tests.benchmarks.speed.bench import Row, interleaved
from turnstream.contract.intent import Intent
from turnstream.intent.deciding.answer import by_examples, by_rules
from turnstream.intent.matching.examples import Examples, Vectors
from turnstream.intent.matching.rules import Rules
from turnstream.models.encoder import load_encoder
from turnstream.settings import load_settings

KEYWORDS_AN_INTENT = 20
SEMANTIC_ROUTER = Path(__file__).parents[3] / ".tools" / "semantic-router"


def _requests(data):
    return [row.text for row in random.Random(0).sample(rows_of(data, "clinc150", "test"), 1000)]


def _keywords(train):
    """For each intent, the words and word pairs that most set its requests apart."""
    phrases = {name: Counter() for name in train}
    for name, texts in train.items():
        for words in (re.findall(r"\w+", text) for text in texts):
            phrases[name].update([*words, *map(" ".join, pairwise(words))])
    overall = sum(phrases.values(), Counter())
    return {
        name: sorted(own, key=lambda each: -(own[each] ** 2) / overall[each])[:KEYWORDS_AN_INTENT]
        for name, own in phrases.items()
    }


async def rule_engine(bench):
    keywords = _keywords(by_intent(rows_of(bench.data, "clinc150", "train")))
    rules = Rules({name: Intent(keywords=tuple(own)) for name, own in keywords.items()})

    async def engine(text):
        return by_rules(rules.match(text))

    async def loop(text):
        text = text.lower()
        hits = {name: len([k for k in own if k in text]) for name, own in keywords.items()}
        return max(hits, key=hits.get)

    ours, theirs = map(median, await interleaved([engine, loop], _requests(bench.data) * 3))
    what = "the rule engine, 150 intents and 3,000 keywords"
    yield Row(what, 1000 / ours, "/s", "a loop of substring tests", 1000 / theirs, at_least=5)
    yield Row(f"{what}, p50", ours, "ms", at_most=0.1)


async def from_examples(bench):
    command = [sys.executable, "-m", __name__, bench.data]
    environment = {**os.environ, "PYTHONPATH": str(SEMANTIC_ROUTER)}
    ours, theirs = json.loads(subprocess.check_output(command, env=environment))
    against = "semantic-router with the same encoder"
    yield Row("an intent from examples, p50", ours, "ms", against, theirs, at_most=1)


async def _beside_semantic_router(data):
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import DenseEncoder

    settings = load_settings()
    encoder = load_encoder(settings.model_dir)

    class SameEncoder(DenseEncoder):
        def __call__(self, docs):
            return encoder.encode(docs).tolist()

        async def acall(self, docs):  # Spares it the thread that its default would use.
            return self(docs)

    taught = draw(by_intent(rows_of(data, "clinc150", "train")), 0)
    routes = [Route(name=name, utterances=texts) for name, texts in taught.items()]
    router = IndexedRouter(encoder=SameEncoder(name="same"), routes=routes)
    intents = {name: Intent(examples=tuple(texts)) for name, texts in taught.items()}
    rules, examples = Rules(intents), Examples(intents, Vectors(encoder))

    async def ours(text):
        return by_examples(rules.match(text), examples.confidences(text), settings.intent_threshold)

    return [median(times) for times in await interleaved([ours, router.acall], _requests(data))]


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_beside_semantic_router(Path(sys.argv[1])))))
