"""Training the early exit: a small network that guesses, after the first layers, whether the
rest of the network would find a feeling."""

import random
from collections.abc import Callable, Iterator, Sequence

import torch
from torch.nn import functional

from turnstream.emotion.training.examples import LABELS, Stage
from turnstream.emotion.training.fit import batches_of
from turnstream.emotion.training.network import Network

WIDTH = 128
PASSES = 12
BATCH = 128
# The network's answer counts as nothing below the first, and as found from the second.
_FAINT, _CLEAR = 0.1, 0.4


def fit_exit(
    network: Network, stage: Stage, tokenize: Callable[[str], Sequence[int]], seed: int
) -> Iterator[float]:
    """Adds the exit's tensors to the adapter, yielding the share done."""
    batches = batches_of(stage.passes[0], tokenize, random.Random(seed))
    feelings = [network.labels.index(label) for label in LABELS if label != "neutral"]
    seen, wanted = [], []
    with torch.no_grad():
        for number, batch in enumerate(batches):
            texts = [ids for ids, _ in batch]
            seen.append(network.early_features(texts))
            wanted.append(network.logits(texts)[:, feelings].amax(1, keepdim=True).sigmoid())
            yield 0.9 * number / len(batches)
    features = torch.cat(seen)
    targets = ((torch.cat(wanted) - _FAINT) / (_CLEAR - _FAINT)).clamp(0, 1)
    mean, spread = features.mean(0), features.std(0) + 1e-6
    features = (features - mean) / spread

    torch.manual_seed(seed)
    first, second = torch.nn.Linear(features.shape[1], WIDTH), torch.nn.Linear(WIDTH, 1)
    gate = torch.nn.Sequential(
        torch.nn.Dropout(0.2), first, torch.nn.ReLU(), torch.nn.Dropout(0.3), second
    )
    optimizer = torch.optim.AdamW(gate.parameters(), weight_decay=0.1)
    steps = [rows for _ in range(PASSES) for rows in torch.randperm(len(features)).split(BATCH)]
    for step, rows in enumerate(steps):
        optimizer.param_groups[0]["lr"] = stage.rate * (1 - step / len(steps))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(gate(features[rows]), targets[rows]).backward()
        optimizer.step()

    weight = first.weight / spread
    network.adapter |= {
        "exit.weight": weight,
        "exit.bias": first.bias - weight @ mean,
        "exit_head.weight": second.weight,
        "exit_head.bias": second.bias,
    }
    yield 1.0
