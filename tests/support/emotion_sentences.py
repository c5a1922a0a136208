"""The model-labelled test sentences, and planting them in replies."""

import random
import re
import tomllib
from pathlib import Path

SENTENCES = Path(__file__).with_suffix(".toml")
SIGNAL_SENTENCES = SENTENCES.with_name("signal_sentences.toml")


def held_out_sentences(path=SENTENCES):
    """Each as (language, dimension or signal, text)."""
    return [
        (language, dimension, text)
        for language, groups in tomllib.loads(path.read_text("utf-8")).items()
        for dimension, lines in groups.items()
        for text in lines.splitlines()
    ]


def plant(sentence: str, reply: str, chance: random.Random) -> str:
    """Put it after any sentence or as a paragraph of its own, outside fenced code."""
    places = [0, *(found.end() for found in re.finditer(r"[a-z]{2}\. |。|\n\n", reply)), len(reply)]
    at = chance.choice([at for at in places if reply.count("```", 0, at) % 2 == 0])
    gap = " " if reply[:at].endswith((". ", "。")) else "\n\n"
    return reply[:at] + gap + sentence + gap + reply[at:]
