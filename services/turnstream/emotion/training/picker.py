"""Training the sentence picker: a weight for each word piece of the base model.

A weight is learnt mostly from the piece's word vector, so pieces never seen get a fitting one.
"""

import gzip
import json
import re
from pathlib import Path

import torch
from torch.nn import functional

from turnstream.contract.codec import encode
from turnstream.emotion.scoring.picker import WEIGHT_UNIT, PickerWeights, Pieces
from turnstream.emotion.training.examples import Example
from turnstream.emotion.training.recipe import Corpus
from turnstream.message.text import CJK, fold_text

STEPS = 150
# Pieces come most frequent first. Past this many, only English, CJK and emoji are kept.
COMMON_PIECES = 40_000
_ALWAYS_KEPT = re.compile(rf" ?(?:[a-z']+|[{CJK}]+|[\u2600-\u27bf\U0001f300-\U0001faff])")


def train_picker(base: Path, word_vectors: torch.Tensor, corpus: Corpus, seed: int) -> bytes:
    vocabulary = _vocabulary(base)
    examples, importance = _examples(corpus)
    found = Pieces(list(vocabulary)).find([example.text for example in examples])
    pieces, owners, shares = map(torch.from_numpy, found)
    seen, pieces = pieces.unique(return_inverse=True)
    felt = torch.tensor([float(not example.is_neutral) for example in examples])
    vectors = functional.normalize(word_vectors[list(vocabulary.values())]) * 10
    seen_vectors = vectors[seen]

    torch.manual_seed(seed)
    probe = torch.nn.Sequential(
        torch.nn.Linear(vectors.shape[1], 16), torch.nn.ReLU(), torch.nn.Linear(16, 1)
    )
    own = torch.zeros(len(seen), requires_grad=True)
    bias = torch.zeros(1, requires_grad=True)
    optimizer = torch.optim.Adam([*probe.parameters(), own, bias], lr=0.03)
    for _ in range(STEPS):
        weights = probe(seen_vectors)[:, 0] + own
        odds = torch.zeros(len(examples)).index_add(0, owners, weights[pieces] * shares.float())
        loss = functional.binary_cross_entropy_with_logits(odds + bias, felt, importance)
        size = 1e-5 * own.square().sum() + 2e-4 * sum(p.square().sum() for p in probe.parameters())
        optimizer.zero_grad()
        (loss + size).backward()
        optimizer.step()

    weights = probe(vectors)[:, 0].index_add(0, seen, own)
    units = (weights / WEIGHT_UNIT).round().int().tolist()
    trained = PickerWeights(1, round(bias.item(), 3), list(vocabulary), units)
    return gzip.compress(encode(trained), mtime=0)


def _vocabulary(base: Path) -> dict[str, int]:
    """Each piece as the picker spells it, with its token id."""
    pieces = json.loads((base / "tokenizer.json").read_bytes())["model"]["vocab"]
    kept: dict[str, int] = {}
    for token, (piece, _) in enumerate(pieces):
        text = fold_text(piece.replace("▁", " "))
        if text.strip() and (token < COMMON_PIECES or _ALWAYS_KEPT.fullmatch(text)):
            kept.setdefault(text, token)
    return dict(sorted(kept.items()))


def _examples(corpus: Corpus) -> tuple[list[Example], torch.Tensor]:
    """Small sets of the right kind count for more than large ones from social media."""
    apologies = [row for row in corpus.signals.replies if any(row.labels.values())]
    sets = [
        (corpus.goemotions + corpus.other_languages, 0.25),
        (corpus.chinese + corpus.feelings.framed, 1.0),
        (corpus.plain, 3.0),
        (corpus.feelings.sentences + apologies, 6.0),
    ]
    examples = [example for rows, _ in sets for example in rows]
    return examples, torch.tensor([weight for rows, weight in sets for _ in rows])
