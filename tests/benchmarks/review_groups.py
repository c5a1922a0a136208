"""How pure the review's groups of uncovered requests are, over ten draws of 20 intents."""

import argparse
import json
import random
from collections import Counter
from pathlib import Path
from statistics import mean

from turnstream.history.review.grouping import group
from turnstream.models.encoder import REQUEST_TOKENS, load_encoder
from turnstream.settings import load_settings

DRAWS, INTENTS, FEWEST_ROWS = 10, 20, 15


def measure(labels, vectors, seed):
    counts = Counter(labels)
    common = sorted(label for label in counts if counts[label] >= FEWEST_ROWS)
    chosen = random.Random(seed).sample(common, INTENTS)
    rows = [row for row, label in enumerate(labels) if label in chosen]
    groups = group(vectors[rows])[:INTENTS]
    leads = [Counter(labels[rows[member]] for member in each).most_common(1)[0] for each in groups]
    grouped = sum(map(len, groups))
    return sum(n for _, n in leads) / grouped, len({name for name, _ in leads}), grouped / len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, encoder = parser.parse_args().data, load_encoder(load_settings().model_dir)
    for name in ("clinc150", "massive_zh"):
        lines = (data / "intent" / name / "test.jsonl").read_text("utf-8").splitlines()
        rows = [row for row in map(json.loads, lines) if row["intent"]]
        vectors = encoder.encode([row["text"] for row in rows], REQUEST_TOKENS)
        labels = [row["intent"] for row in rows]
        draws = [measure(labels, vectors, seed) for seed in range(DRAWS)]
        purity, covered, grouped = zip(*draws, strict=True)
        print(
            f"{name}: {mean(purity):.0%} pure (at least {min(purity):.0%}), "
            f"{mean(covered):.1f} intents (at least {min(covered)}), "
            f"{mean(grouped):.0%} of the requests"
        )


if __name__ == "__main__":
    main()
