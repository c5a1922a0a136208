"""The public sets as the intent benchmarks use them, and a classifier that encodes a text once."""

import argparse
import random
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

from turnstream.contract.intent import Intent
from turnstream.corrections.held import Corrections
from turnstream.intent.deciding.choice import decide
from turnstream.intent.deciding.classifier import Classifier
from turnstream.intent.evaluate import read_conversations
from turnstream.intent.local import Rulebook
from turnstream.intent.matching.examples import Examples, Vectors
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings

DRAWS = range(3)
EXAMPLES = 10
SETS = ("clinc150", "massive_zh")
THRESHOLD = Settings().intent_threshold


def rows_of(data, name, split):
    return [row for (row,) in read_conversations(data / "intent" / name / f"{split}.jsonl")]


def by_intent(rows):
    texts = defaultdict(list)
    for row in rows:
        if row.intent and row.opens:
            texts[row.intent].append(row.text)
    return dict(sorted(texts.items()))


def draw(train, seed):
    sample = random.Random(seed).sample
    return {name: sample(texts, min(EXAMPLES, len(texts))) for name, texts in train.items()}


def intents_of(taught):
    return {name: Intent(examples=tuple(texts)) for name, texts in taught.items()}


@cache
def encoder():
    loaded = load_encoder(Settings().model_dir)
    encode = cache(loaded.encode_with_middle)
    return SimpleNamespace(encode_with_middle=encode, is_word=loaded.is_word)


def classifier_of(intents):
    vectors = Vectors(encoder())
    return Classifier(Rulebook(intents, ""), Examples(intents, vectors), vectors, Corrections())


def answer(classifier, text, threshold=THRESHOLD, topic=None):
    """What a worker answers."""
    reading = classifier.book.read_now(text, classifier.is_word)
    return decide(classifier.evidence(reading), threshold, topic)


def report(measures, description):
    """Runs the measures named on the command line. Each yields names and lists of shares."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    by_name = {measure.__name__: measure for measure in measures}
    parser.add_argument("names", nargs="*", help=f"by default all: {' '.join(by_name)}")
    options = parser.parse_args()
    for name in options.names or by_name:
        for what, shares in by_name[name](options.data, options.split):
            print(f"{100 * mean(shares):5.1f}  {what}", flush=True)
