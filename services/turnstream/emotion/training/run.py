"""From data to a model folder. A run that was stopped goes on from its last finished stage."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput
from turnstream.emotion.labelled import Labelled
from turnstream.emotion.models.builtin import ADAPTER
from turnstream.emotion.scoring.passages import TOKEN_BUDGET
from turnstream.emotion.scoring.picker import PICKER
from turnstream.emotion.training.examples import OUTPUTS, Stage
from turnstream.emotion.training.exits import fit_exit
from turnstream.emotion.training.fit import fit
from turnstream.emotion.training.network import Network
from turnstream.emotion.training.picker import train_picker
from turnstream.emotion.training.recipe import Corpus, builtin_stages, own_stage
from turnstream.models.convert import write_classifier
from turnstream.models.hub import base_model
from turnstream.models.tokens import Tokenizer

Progress = Callable[[str, float], None]
"""Told a stage's name and the share of it that is done."""


def train_model(
    out: Path,
    *,
    data: Path | None,
    own: list[Labelled],
    model_dir: Path,
    seed: int,
    threads: int,
    progress: Progress,
) -> None:
    """Train on the public sets in `data`, or else start from the shipped adapter; then on `own`."""
    corpus = Corpus(data) if data else None
    stages = builtin_stages(corpus, seed) if corpus else []
    stages += [[own_stage(own, seed)]] if own else []
    checkpoints = _claim(out)

    torch.set_num_threads(threads)
    base = base_model(model_dir)
    tokenizer = Tokenizer(base)
    network = Network(base, OUTPUTS, seed)
    if not corpus:
        network.load(ADAPTER)

    def tokenize(text: str) -> list[int]:
        return tokenizer.framed(tokenizer.ids(text, TOKEN_BUDGET))

    if own:
        # The exit was trained on other labels, and would pass over texts that now have a feeling.
        stages = [branches for branches in stages if branches[0].part != "exit"]
        network.adapter = {k: v for k, v in network.adapter.items() if not k.startswith("exit")}

    def trained(stage: Stage, start: dict[str, torch.Tensor], seed: int) -> Path:
        network.adapter = {name: t.detach().clone().requires_grad_() for name, t in start.items()}
        checkpoint = checkpoints / _checkpoint_name(network, stage, seed)
        if not checkpoint.exists():
            train = fit_exit if stage.part == "exit" else fit
            for done in train(network, stage, tokenize, seed):
                progress(stage.name, done)
            unfinished = checkpoint.with_suffix(".partial")
            unfinished.write_bytes(network.dump())
            unfinished.replace(checkpoint)
        return checkpoint

    for branches in stages:
        start = network.adapter
        # Always through files, so that a run that went on from them ends with the same numbers.
        network.load(*(trained(stage, start, seed + n) for n, stage in enumerate(branches)))

    # A worker may be using `out`, so each file there is replaced whole.
    with TemporaryDirectory(dir=checkpoints) as scratch:
        made = Path(scratch)
        (made / ADAPTER.name).write_bytes(network.dump())
        if corpus:
            (made / PICKER.name).write_bytes(train_picker(base, network.word_vectors, corpus, seed))
        write_classifier(base, made / ADAPTER.name, made)
        for path in sorted(made.iterdir()):
            path.replace(out / path.name)


def _checkpoint_name(network: Network, stage: Stage, seed: int) -> str:
    digest = hashlib.sha256(encode((stage, seed)))
    for name in sorted(network.adapter):
        digest.update(network.adapter[name].detach().numpy().tobytes())
    return f"{digest.hexdigest()[:16]}.safetensors"


def _claim(out: Path) -> Path:
    """The folder for checkpoints, whose presence marks `out` as ours to write in."""
    checkpoints = out / "checkpoints"
    try:
        if out.exists() and not checkpoints.is_dir() and any(out.iterdir()):
            raise InvalidInput(f"{out} holds other files; give --out a new or empty folder")
        checkpoints.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"cannot write {out}: {error.strerror}; choose another --out") from None
    return checkpoints
