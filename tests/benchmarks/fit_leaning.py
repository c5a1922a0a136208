"""Fits `leaning.json` on the train splits: `python -m tests.benchmarks.fit_leaning DATA`.

A dialogue's turn that opens no intent leans on the earlier ones. One that opens an intent does
not, and neither does a request of CLINC150 or MASSIVE.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from turnstream.message.follow_up import WEIGHTS, features

# What one row of each set counts, so that both languages and both kinds of row have a say.
_SETS = {
    "conversations/sgd": 1.0,
    "conversations/crosswoz": 3.0,
    "intent/clinc150": 0.4,
    "intent/massive_zh": 0.25,
}
# A word that occurs under this many intents says nothing of the subject.
_LEAST_INTENTS, _LEAST_ROWS = 12, 20
_PENALTY, _STEPS, _RATE = 3.0, 200, 0.5
_LEAST_WEIGHT = 0.15


class _Row(NamedTuple):
    features: list[str]
    leans: bool
    source: str
    intent: str | None


def _rows(data: Path) -> Iterator[_Row]:
    for source in _SETS:
        for line in (data / source / "train.jsonl").read_bytes().splitlines():
            row = json.loads(line)
            for turn in row.get("turns", [row]):
                if turn.get("intent") or turn is row:
                    leans = not turn.get("opens", True)
                    yield _Row(sorted(features(turn["text"])), leans, source, turn["intent"])


def fit(rows: list[_Row]) -> dict[str, float]:
    """Logistic regression, by AdaGrad over the whole set, so that every run gives the same."""
    intents = defaultdict(set)
    for row in rows:
        for feature in row.features:
            intents[feature].add((row.source, row.intent))
    seen = Counter(feature for row in rows for feature in row.features)
    common = sorted(f for f in seen if seen[f] >= _LEAST_ROWS and len(intents[f]) >= _LEAST_INTENTS)
    column_of = {feature: column for column, feature in enumerate(common)}
    cells = [
        (n, column_of[f]) for n, row in enumerate(rows) for f in row.features if f in column_of
    ]
    lines, columns = np.array(cells).T
    targets = np.array([row.leans for row in rows])
    shares = np.array([_SETS[row.source] for row in rows])
    weights, squares = np.zeros(len(common)), np.ones(len(common))
    for _ in range(_STEPS):
        predicted = 1 / (1 + np.exp(-np.bincount(lines, weights[columns], len(rows))))
        errors = shares * (predicted - targets)
        slope = np.bincount(columns, errors[lines], len(common)) + _PENALTY * weights
        squares += slope**2
        weights -= _RATE * slope / np.sqrt(squares)
    kept = zip(common, weights.round(2).tolist(), strict=True)
    return {feature: weight for feature, weight in kept if abs(weight) >= _LEAST_WEIGHT}


if __name__ == "__main__":
    fitted = fit(list(_rows(Path(sys.argv[1]))))
    WEIGHTS.write_text(
        json.dumps(fitted, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8"
    )
    print(f"wrote {len(fitted):,} weights to {WEIGHTS}")
