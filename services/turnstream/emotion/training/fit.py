"""The training loop. The same stage, start and seed give the same adapter."""

import random
from collections.abc import Callable, Iterator, Sequence

import torch
from torch.nn import functional

from turnstream.emotion.labelled import GROUPS
from turnstream.emotion.training.examples import SIGNAL_OUTPUTS, Example, Part, Stage
from turnstream.emotion.training.network import Network

BATCH = 32
SORTED_TOGETHER = 80 * BATCH
DROPOUT = 0.1
WARM_UP = 0.05
SIGNAL_WEIGHT = 2.0
# A missed label counts for more where GoEmotions has few rows of it.
RARE = {"grief": 4.0, "pride": 3.0, "relief": 3.0, "nervousness": 3.0, "embarrassment": 2.0}

Batch = list[tuple[Sequence[int], Example]]


def fit(
    network: Network,
    stage: Stage,
    tokenize: Callable[[str], Sequence[int]],
    seed: int,
) -> Iterator[float]:
    """Train on one stage, yielding the share done after each step."""
    torch.manual_seed(seed)
    shuffler = random.Random(seed)
    batches = [batch for rows in stage.passes for batch in batches_of(rows, tokenize, shuffler)]
    tensors = [network.adapter[name] for name in sorted(network.adapter)]
    optimizer = torch.optim.AdamW(tensors, betas=(0.9, 0.99), weight_decay=0.05, fused=True)
    for step, batch in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimizer.param_groups[0]["lr"] = stage.rate * min(done / WARM_UP, 1 - done)
        optimizer.zero_grad()
        _loss(network, batch, stage.part).backward()
        torch.nn.utils.clip_grad_norm_(tensors, 5.0)
        optimizer.step()
        yield (step + 1) / len(batches)


def batches_of(
    examples: list[Example], tokenize: Callable[[str], Sequence[int]], shuffler: random.Random
) -> list[Batch]:
    """Texts of like length go together, so that little time is spent on padding."""
    rows = [(tokenize(example.text), example) for example in examples]
    shuffler.shuffle(rows)
    batches = []
    for start in range(0, len(rows), SORTED_TOGETHER):
        alike = sorted(rows[start : start + SORTED_TOGETHER], key=lambda row: len(row[0]))
        batches += [alike[at : at + BATCH] for at in range(0, len(alike), BATCH)]
    shuffler.shuffle(batches)
    return batches


def _loss(network: Network, batch: Batch, part: Part) -> torch.Tensor:
    labels = network.labels
    by_label = network.logits([ids for ids, _ in batch], part, DROPOUT)
    by_dimension = [
        by_label[:, [labels.index(label) for label in group]].amax(1, keepdim=True)
        for group in GROUPS.values()
    ]
    targets = torch.tensor(
        [
            [example.labels.get(label, -1.0) for label in labels]
            + [example.dimensions.get(dimension, -1.0) for dimension in GROUPS]
            for _, example in batch
        ]
    )
    weights = [SIGNAL_WEIGHT if label in SIGNAL_OUTPUTS else 1.0 for label in labels]
    importance = torch.tensor([[example.weight / BATCH] for _, example in batch])
    return functional.binary_cross_entropy_with_logits(
        torch.cat([by_label, *by_dimension], dim=1),
        targets.clamp(min=0),
        weight=(targets >= 0) * importance * torch.tensor(weights + [1.0] * len(GROUPS)),
        pos_weight=torch.tensor([RARE.get(label, 1.0) for label in labels] + [1.0] * len(GROUPS)),
        reduction="sum",
    )
