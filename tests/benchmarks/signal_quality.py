"""Signals on written test turns, and false alarms on plain requests, as in docs/emotion.md.

python -m tests.benchmarks.signal_quality --data DIR [--model FOLDER] [--only PART]... [--dev]
"""

import argparse
from pathlib import Path

from platformdirs import user_cache_path

from tests.benchmarks.emotion_quality import share
from tests.support.emotion_sentences import SIGNAL_SENTENCES, held_out_sentences
from turnstream.contract.emotion import BAD_SIGNALS
from turnstream.emotion.models.builtin import BUILTIN_PROFILE, builtin_folder
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.scoring.scorer import Scorer
from turnstream.emotion.training import public
from turnstream.inputs.files import read_rows
from turnstream.models.classifier import Classifier


class Benchmark:
    """Each part yields rows of (measure, floor, result)."""

    PARTS = ("sentences", "requests", "dialogues")

    def __init__(self, data, folder, dev):
        self.data, self.dev, self.split = data, dev, "dev" if dev else "test"
        self.classifier, self.profile = Classifier(folder), load_profile(BUILTIN_PROFILE)
        self.read = Scorer(self.classifier, self.profile).read

    def signal(self, text):
        return self.read(text, "user").signal or "none"

    def sentences(self):
        # Every list has an even length, so these are the even or the odd lines of each.
        rows = held_out_sentences(SIGNAL_SENTENCES)[not self.dev :: 2]
        for language in ("en", "zh"):
            own = [(kind, text) for each, kind, text in rows if each == language]
            told = [(kind, self.signal(text)) for kind, text in own if "apology" not in kind]
            right = [kind == signal for kind, signal in told]
            yield f"the right signal or none, {len(told)} {language} turns", "85%", share(right)
            heard = [signal in BAD_SIGNALS for kind, signal in told if kind in BAD_SIGNALS]
            yield f"the {len(heard)} bad ones among them get a bad signal", "85%", share(heard)
            right = [self.read(t).apology == (k == "apology") for k, t in own if "apology" in k]
            yield f"an apology or none, {len(right)} {language} replies", "", share(right)

    def requests(self):
        for name in ("clinc150", "massive_zh"):
            rows = read_rows(self.data / "intent" / name / f"{self.split}.jsonl", dict)
            yield self.alarms(name, "<= 2%", [row["text"] for row in rows])
        rows = read_rows(self.data / "skills" / "bfcl_live" / "queries.jsonl", dict)
        yield self.alarms("bfcl_live", "<= 2%", [row["query"] for row in rows])

    def dialogues(self):
        for name in ("sgd", "crosswoz"):
            yield self.alarms(name, "", public.user_turns(self.data, name, self.split))

    def alarms(self, name, floor, texts):
        signals = [self.signal(text) for text in texts]
        bad = share([signal in BAD_SIGNALS for signal in signals])
        thanks = share([signal == "thanks" for signal in signals])
        return f"a bad signal, {len(texts):,} turns of {name}", floor, f"{bad} (thanks {thanks})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path, help="a folder from `turnstream model train`")
    parser.add_argument("--only", action="append", choices=Benchmark.PARTS)
    parser.add_argument("--dev", action="store_true", help="the rows to choose settings on")
    arguments = parser.parse_args()
    folder = arguments.model or builtin_folder(user_cache_path("turnstream") / "models")
    benchmark = Benchmark(arguments.data, folder, arguments.dev)
    print("| measure | floor | result |\n|---|---|---|")
    for part in arguments.only or Benchmark.PARTS:
        for row in getattr(benchmark, part)():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
