"""Accuracy of the examples tier on CLINC150 and MASSIVE zh-CN, averaged over three draws.

python -m tests.benchmarks.intent_quality --data DIR [--split dev]
"""

import argparse
import random
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import mean, quantiles
from types import SimpleNamespace

from turnstream.contract.intent import Intent
from turnstream.files import read_rows
from turnstream.intent.evaluate import Labelled
from turnstream.intent.examples import Examples, Vectors
from turnstream.models.encoder import load_encoder
from turnstream.settings import load_settings

DRAWS = range(3)
EXAMPLES = 10


def rows_of(data, name, split):
    return read_rows(data / "intent" / name / f"{split}.jsonl", Labelled)


def by_intent(rows):
    texts = defaultdict(list)
    for row in rows:
        if row.intent:
            texts[row.intent].append(row.text)
    return dict(sorted(texts.items()))


def draw(train, seed):
    sample = random.Random(seed).sample
    return {name: sample(texts, min(EXAMPLES, len(texts))) for name, texts in train.items()}


class Trial:
    """Each row's best intent and its confidence, after fitting `taught`."""

    def __init__(self, encoder, taught, rows, *, named=True):
        names = {name if named else str(number): name for number, name in enumerate(taught)}
        intents = {alias: Intent(examples=tuple(taught[name])) for alias, name in names.items()}
        examples = Examples(intents, Vectors(encoder))
        self.inside, self.outside = [], []
        for row in rows:
            confidences = examples.confidences(row.text)
            best = max(confidences, key=confidences.get)
            if row.intent in taught:
                self.inside.append((row.intent, names[best] == row.intent, confidences[best]))
            else:
                self.outside.append(confidences[best])

    def right(self, threshold=0.0, among=None):
        return mean(
            right and confidence >= threshold
            for intent, right, confidence in self.inside
            if among is None or intent in among
        )

    def refused(self, threshold):
        return mean(confidence < threshold for confidence in self.outside)

    def right_while_refusing_80(self):
        return self.right(quantiles(self.outside, n=5)[-1])


def whole_sets(encoder, data, split, threshold):
    for name in ("clinc150", "massive_zh"):
        train, rows = by_intent(rows_of(data, name, "train")), rows_of(data, name, split)
        trials = [Trial(encoder, draw(train, seed), rows) for seed in DRAWS]
        yield f"{name}, never abstaining", [trial.right() for trial in trials]
        yield f"{name}, default threshold: right", [trial.right(threshold) for trial in trials]
        if trials[0].outside:
            yield f"{name}, default threshold: refused", [t.refused(threshold) for t in trials]
            yield f"{name}, refusing 80%", [t.right_while_refusing_80() for t in trials]
        unnamed = [Trial(encoder, draw(train, seed), rows, named=False) for seed in DRAWS]
        yield f"{name}, never abstaining, numbers for names", [t.right() for t in unnamed]


def five_intents(encoder, data, split, threshold):
    """The other intents' requests are the ones to refuse."""
    for name in ("clinc150", "massive_zh"):
        train, rows = by_intent(rows_of(data, name, "train")), rows_of(data, name, split)
        trials = []
        for seed in range(10):
            drawn = draw(train, seed % len(DRAWS))
            chosen = random.Random(seed).sample(list(by_intent(rows)), 5)
            trials.append(Trial(encoder, {intent: drawn[intent] for intent in chosen}, rows))
        yield f"{name}, 5 intents: right", [trial.right(threshold) for trial in trials]
        yield f"{name}, 5 intents: refused", [trial.refused(threshold) for trial in trials]


def unequal_intents(encoder, data, split, threshold):
    """Four intents with 3 examples each, beside a fifth with 3 and then with 300."""
    train = by_intent(rows_of(data, "massive_zh", "train"))
    rows = rows_of(data, "massive_zh", split)
    results = defaultdict(list)
    for seed, large in enumerate(name for name, texts in train.items() if len(texts) >= 300):
        sample = random.Random(seed).sample
        small = sample([name for name in by_intent(rows) if name != large], 4)
        taught = {name: sample(train[name], 3) for name in small}
        asked = [row for row in rows if row.intent in (large, *small)]
        for size in (3, 300):
            trial = Trial(encoder, {**taught, large: train[large][:size]}, asked)
            results[f"3 examples beside {size}: the small"].append(trial.right(among=small))
            results[f"3 examples beside {size}: the other"].append(trial.right(among=[large]))
    yield from results.items()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    settings = load_settings()
    encode = cache(load_encoder(settings.model_dir).encode_with_middle)
    encoder = SimpleNamespace(encode_with_middle=encode)
    for measure in (whole_sets, five_intents, unequal_intents):
        for what, shares in measure(
            encoder, options.data, options.split, settings.intent_threshold
        ):
            print(f"{100 * mean(shares):5.1f}  {what}", flush=True)


if __name__ == "__main__":
    main()
