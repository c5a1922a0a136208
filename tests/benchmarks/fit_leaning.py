"""Fits `leaning.json` on the train splits: `python -m tests.benchmarks.fit_leaning DATA`.

A dialogue's turn that opens no intent leans on the earlier ones. One that opens an intent does
not, and neither does a lone request. Of the skill sets, only the rows for tuning are read.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from turnstream.message import read_message
from turnstream.message.follow_up import WEIGHTS, features

# What one row of each set counts, so that both languages and both kinds of row have a say.
_SETS = {
    "conversations/sgd/train": 1.0,
    "conversations/crosswoz/train": 3.0,
    "intent/clinc150/train": 0.4,
    "intent/massive_zh/train": 0.25,
    "skills/ace_zh/follow_ups": 12.0,
    "skills/ace_zh/queries": 12.0,
    "skills/azure/queries": 1.0,
    "skills/bfcl_live/queries": 1.0,
    "skills/nvidia/queries": 1.0,
    "skills/toole/history": 1.0,
}
# A word that occurs under this many intents says nothing of the subject.
_LEAST_INTENTS, _LEAST_ROWS = 12, 20
_PENALTY, _STEPS, _RATE = 3.0, 200, 0.5
_LEAST_WEIGHT = 0.15


class _Row(NamedTuple):
    features: dict[str, float]
    leans: bool
    source: str
    intent: str | None


def _rows(data: Path) -> Iterator[_Row]:
    for source in _SETS:
        rows = list(map(json.loads, (data / f"{source}.jsonl").read_bytes().splitlines()))
        if source.startswith("skills"):
            for row in rows[::2]:
                request = read_message(row["query"]).request
                yield _Row(features(request), "earlier" in row, source, row["relevant"][0])
            continue
        for row in rows:
            for turn in row.get("turns", [row]):
                if turn.get("intent") or turn is row:
                    leans = not turn.get("opens", True)
                    yield _Row(features(turn["text"]), leans, source, turn["intent"])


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
    sizes = np.array([size for row in rows for f, size in row.features.items() if f in column_of])
    targets = np.array([row.leans for row in rows])
    shares = np.array([_SETS[row.source] for row in rows])
    weights, squares = np.zeros(len(common)), np.ones(len(common))
    for _ in range(_STEPS):
        predicted = 1 / (1 + np.exp(-np.bincount(lines, weights[columns] * sizes, len(rows))))
        errors = shares * (predicted - targets)
        slope = np.bincount(columns, errors[lines] * sizes, len(common)) + _PENALTY * weights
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
