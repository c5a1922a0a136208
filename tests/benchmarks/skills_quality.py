"""Hit@1 and Hit@5 on the public skill sets, and how searches with no right answer end.

python -m tests.benchmarks.skills_quality --data DIR [--rows odd|even|all]
"""

import argparse
import json
import sys
from pathlib import Path

from turnstream.models.encoder import load_encoder
from turnstream.settings import load_settings
from turnstream.skills.catalog.sources import read_items
from turnstream.skills.evaluate import Labelled, Trial, read_labelled
from turnstream.skills.ranking import Options

SOURCES = {
    "nvidia": ["nvidia/catalog"],
    "skillsbench": ["skillsbench/catalog", "corpus"],
    "azure": ["azure/tools.json"],
    "toole": ["toole/tools.json"],
    "bfcl_live": ["bfcl_live/tools.json"],
    "ace_zh": ["ace_zh/tools.json"],
}
FLOORS = {
    "nvidia": (82, 96),
    "skillsbench": (80, 92),
    "azure": (83, 98),
    "toole": (52, 75),
    "toole after history": (70, 90),
}
ROWS = {"odd": slice(1, None, 2), "even": slice(0, None, 2), "all": slice(None)}
# Requests to a voice assistant, which neither GPU skills nor cloud tools can answer.
OFF_TOPIC = ("clinc150", "massive_zh")
OFF_TOPIC_FOR = ("nvidia", "azure")
OFF_TOPIC_ROWS = 250


def hits(result):
    return f"{100 * result.hit_at_1:.1f} / {100 * result.hit_at_5:.1f}"


def off_topic(data):
    for name in OFF_TOPIC:
        lines = (data / "intent" / name / "test.jsonl").read_bytes().splitlines()
        for line in lines[:: len(lines) // OFF_TOPIC_ROWS][:OFF_TOPIC_ROWS]:
            yield Labelled(json.loads(line)["text"], None)


def report(name, result, bigram="", words=""):
    """Prints the row, and returns whether it reaches its floors."""
    first, five = FLOORS.get(name, (0, 0))
    cells = [
        name,
        result.queries,
        bigram,
        words,
        hits(result),
    ]
    print("|", " | ".join(map(str, cells)), f"| {result.clear_fits:.0%} |", flush=True)
    return 100 * result.hit_at_1 >= first and 100 * result.hit_at_5 >= five


def measure(data, chosen, encoder):
    reached, refusals = [], {}
    print("| set | queries | bigram | words alone | hybrid | right item clearly fits |")
    print("|---|---|---|---|---|---|")
    for name, sources in SOURCES.items():
        items = read_items([data / "skills" / source for source in sources])
        rows = read_labelled(data / "skills" / name / "queries.jsonl")
        # No row of skillsbench is used for tuning, so all of them are reported.
        rows = rows if name == "skillsbench" else rows[ROWS[chosen]]
        bigram = Trial(items, Options("bigram"), None).evaluate(rows)
        trial = Trial(items, Options(), encoder)
        words = trial.evaluate(rows)
        trial.embed(items)
        reached.append(report(name, trial.evaluate(rows), hits(bigram), hits(words)))
        if name in OFF_TOPIC_FOR:
            refusals[name] = trial.evaluate(off_topic(data))
        if name == "toole":
            trial.replay(read_labelled(data / "skills/toole/history.jsonl"))
            reached.append(report("toole after history", trial.evaluate(rows)))
    print("\n| off-topic requests against | queries | nothing fits | something clearly fits |")
    print("|---|---|---|---|")
    for name, each in refusals.items():
        print(f"| {name} | {each.unanswerable} | {each.nothing_fits:.1%} | {each.false_fits:.1%} |")
    return all(reached)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", choices=ROWS, default="odd")
    arguments = parser.parse_args()
    if not measure(arguments.data, arguments.rows, load_encoder(load_settings().model_dir)):
        sys.exit("a set is under its floor")


if __name__ == "__main__":
    main()
