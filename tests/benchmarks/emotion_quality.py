"""The emotion model's quality and cost, as the table in docs/emotion.md.

python -m tests.benchmarks.emotion_quality --data DIR [--model FOLDER] [--only PART]...
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from tests.support.emotion_sentences import held_out_sentences, plant
from turnstream.emotion.models.builtin import BUILTIN_PROFILE, builtin_folder
from turnstream.emotion.scoring.passages import passages
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.scorer import LEAST_FEELING, Scorer
from turnstream.emotion.training import public
from turnstream.models.classifier import Classifier

FELT, STRONG = 0.2, 0.5
THRESHOLDS = np.arange(0.05, 0.96, 0.05)


def f1(predicted, truth):
    return 2 * (predicted & truth).sum(0) / np.maximum(predicted.sum(0) + truth.sum(0), 1)


def tables(score, labels, rows):
    truth = [[label in row.labels for label in labels] for row in rows]
    return np.array([score(row.text) for row in rows]), np.array(truth)


def macro_f1(score, labels, tuning, reported):
    """With each label's best threshold on the `tuning` rows."""
    scores, truth = tables(score, labels, tuning)
    best = THRESHOLDS[np.argmax([f1(scores >= level, truth) for level in THRESHOLDS], axis=0)]
    scores, truth = tables(score, labels, reported)
    return f1(scores >= best, truth).mean()


def milliseconds(work, text):
    start = time.process_time()
    work(text)
    return (time.process_time() - start) * 1000


class Benchmark:
    """Each part yields rows of (measure, floor, result)."""

    PARTS = ("goemotions", "brighter", "sentences", "replies", "exit", "speed")

    def __init__(self, data, folder):
        self.data = data
        self.classifier = Classifier(folder)
        self.profile = load_profile(BUILTIN_PROFILE)
        self.score = Scorer(self.classifier, self.profile).score
        self.test_replies = public.replies(data, "test")

    def first_512_tokens(self, text):
        logits = self.classifier.logits(self.classifier.tokenize(text, 510))
        return self.profile.probabilities(logits)

    def goemotions(self):
        dev, test = (public.goemotions(self.data, split) for split in ("dev", "test"))
        result = macro_f1(self.first_512_tokens, self.classifier.labels, dev, test)
        yield "GoEmotions test, macro-F1", "0.50", f"{result:.3f}"

    def brighter(self):
        names = list(public.BRIGHTER_DIMENSIONS.values())

        def score(text):
            scores = self.score(text)
            return [getattr(scores, name) for name in names]

        held_out = public.brighter_chinese(self.data, held_out=True)
        dev = public.brighter(self.data, "chn", "dev")
        yield (
            "BRIGHTER Chinese dev, macro-F1",
            "0.58",
            f"{macro_f1(score, names, held_out, dev):.3f}",
        )
        scores, truth = tables(score, names, dev)
        yield (
            f"the same, with every threshold at {FELT}",
            "",
            f"{f1(scores >= FELT, truth).mean():.3f}",
        )

    def sentences(self):
        for language in ("en", "zh"):
            rows = [row for row in held_out_sentences() if row[0] == language]
            right = [self.score(text).dominant == dimension for _, dimension, text in rows]
            yield f"dominant dimension, {len(rows)} {language} sentences", "95%", share(right)

    def replies(self):
        before = [self.score(reply) for reply in self.test_replies]
        upset = [
            max(scores.angry, scores.anxious, scores.unwell) >= FELT
            for reply, scores in zip(self.test_replies, before, strict=True)
            if "```" in reply
        ]
        yield f"{len(upset)} replies with code: angry, anxious or unwell", "<= 5%", share(upset)

        chance = random.Random(0)
        emotional = [row for row in held_out_sentences() if row[1] != "neutral"]
        lifted = []
        for reply, scores in zip(self.test_replies, before, strict=True):
            if not (unfelt := [row for row in emotional if getattr(scores, row[1]) < FELT]):
                continue
            _, dimension, sentence = chance.choice(unfelt)
            lifted.append(getattr(self.score(plant(sentence, reply, chance)), dimension) >= FELT)
        yield "a planted sentence lifts its dimension", "85%", share(lifted)

    def exit(self):
        """What the early exit saves and loses, on the sentences picked from the test replies."""
        read, left, strong = self.profile.reader(self.classifier.labels), [], []
        for reply in self.test_replies:
            for passage in passages(prose(reply), self.classifier):
                if not passage.whole:
                    full = self.classifier.logits(passage.ids)
                    early = self.classifier.run(passage.ids, LEAST_FEELING).logits
                    left.append(not np.array_equal(full, early))
                    if read(full)[:-1].max() >= STRONG:
                        strong.append(left[-1])
        yield f"{len(left)} picked sentences that leave early", "", share(left)
        yield f"the {len(strong)} with a strong feeling among them", "", share(strong)

    def speed(self):
        ours = [milliseconds(self.score, reply) for reply in self.test_replies]
        single = [milliseconds(self.score, text) for _, _, text in held_out_sentences()]
        yield "one sentence, median", "20 ms", f"{np.median(single):.0f} ms"
        yield "a real reply, p95", "200 ms", f"{np.percentile(ours, 95):.0f} ms"
        everything = "\n\n".join(self.test_replies + public.replies(self.data, "train"))
        largest = everything.encode()[: 2**20].decode(errors="ignore")
        yield "a 1 MiB reply", "1000 ms", f"{milliseconds(self.score, largest):.0f} ms"


def share(outcomes):
    return f"{np.mean(outcomes):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path, help="a folder with GoEmotions' labels")
    parser.add_argument("--only", action="append", choices=Benchmark.PARTS)
    arguments = parser.parse_args()
    folder = arguments.model or builtin_folder(user_cache_path("turnstream") / "models")
    benchmark = Benchmark(arguments.data, folder)
    print("| measure | floor | result |\n|---|---|---|")
    for part in arguments.only or Benchmark.PARTS:
        for row in getattr(benchmark, part)():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
