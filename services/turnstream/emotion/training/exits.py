"""Training the early exit: a small network that guesses, after the frozen layers, whether the
rest of the network would find a feeling or a signal."""

import random
from collections.abc import Callable, Iterator, Sequence

import torch
from torch.nn import functional

from turnstream.emotion.training.examples import LABELS, SIGNAL_OUTPUTS, Example, Stage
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
    seen, wanted = [], []
    with torch.no_grad():
        for number, batch in enumerate(batches):
            seen.append(network.early_features([ids for ids, _ in batch]))
            wanted.append(_targets(network, batch))
            yield 0.9 * number / len(batches)
    features, targets = torch.cat(seen), torch.cat(wanted)
    mean, spread = features.mean(0), features.std(0) + 1e-6
    features = (features - mean) / spread

    torch.manual_seed(seed)
    first, second = torch.nn.Linear(features.shape[1], WIDTH), torch.nn.Linear(WIDTH, 2)
    gate = torch.nn.Sequential(
        torch.nn.Dropout(0.2), first, torch.nn.ReLU(), torch.nn.Dropout(0.3), second
    )
    optimizer = torch.optim.AdamW(gate.parameters(), weight_decay=0.1)
    steps = [rows for _ in range(PASSES) for rows in torch.randperm(len(features)).split(BATCH)]
    for step, rows in enumerate(steps):
        optimizer.param_groups[0]["lr"] = stage.rate * (1 - step / len(steps))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(
            gate(features[rows]), targets[rows].clamp(min=0), (targets[rows] >= 0).float()
        ).backward()
        optimizer.step()

    weight = first.weight / spread
    network.adapter |= {
        "exit.weight": weight,
        "exit.bias": first.bias - weight @ mean,
        "exit_head.weight": second.weight,
        "exit_head.bias": second.bias,
    }
    yield 1.0


def _targets(network: Network, batch: list[tuple[Sequence[int], Example]]) -> torch.Tensor:
    """What the examples say, or -1 for unknown. For one that says nothing, the network's answer."""
    targets = torch.tensor([_known(example) for _, example in batch])
    unknown = [at for at, (_, row) in enumerate(batch) if not (row.labels or row.dimensions)]
    if unknown:
        chances = network.logits([batch[at][0] for at in unknown]).sigmoid()
        groups = ([label for label in LABELS if label != "neutral"], SIGNAL_OUTPUTS)
        found = [chances[:, [network.labels.index(name) for name in group]] for group in groups]
        strongest = torch.stack([each.amax(1) for each in found], dim=1)
        targets[unknown] = ((strongest - _FAINT) / (_CLEAR - _FAINT)).clamp(0, 1)
    return targets


def _known(example: Example) -> list[float]:
    known = {**example.labels, **example.dimensions}
    signals = [known.pop(name) for name in SIGNAL_OUTPUTS if name in known]
    felt = 0.0 if example.is_neutral else float(any(known.values())) or -1
    return [felt, max(signals, default=-1.0)]
