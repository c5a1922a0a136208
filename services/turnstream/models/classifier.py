"""Any text classifier that is a folder with an ONNX graph, a tokenizer and a config."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from turnstream.contract.codec import decode
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.inputs.files import read_text
from turnstream.models.layout import choose_graph, files_in
from turnstream.models.network import Network
from turnstream.models.tokens import Tokenizer


class Config(Struct):
    id2label: dict[int, str]
    max_position_embeddings: int = 512
    model_type: str = ""
    turnstream_signals: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for _, label in sorted(self.id2label.items()))

    @property
    def positions(self) -> int:
        # The RoBERTa family counts positions from after its padding id.
        counts_from_padding = any(kin in self.model_type for kin in ("roberta", "camem", "mpnet"))
        return self.max_position_embeddings - (2 if counts_from_padding else 0)


class Result(NamedTuple):
    logits: NDArray[np.float32]
    signals: dict[str, float]
    """The probability of each signal that the model tells. Most models tell none."""


class Classifier:
    """Safe to share between threads. Loading runs the graph once, so a bad one fails here."""

    def __init__(self, folder: Path, threads: int = 1, *, name: str | None = None) -> None:
        self.folder = folder
        try:
            graph = choose_graph(files_in(folder))
            config = read_config(folder)
            self._tokenizer = Tokenizer(folder)
            self._network = Network(folder / graph, threads)
            self.signals = config.turnstream_signals
            self.labels = config.labels
            self.max_tokens = config.positions - self._tokenizer.frame_length
            # Two lengths, since a graph that was traced at one may take no other.
            for probe in ("Hello", "Hello again, and thanks"):
                self.logits(self.tokenize(probe, self.max_tokens))
        # onnxruntime and tokenizers raise plain Exceptions.
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise Unavailable(
                f"cannot load {name or folder}: {cause}", code="model_unavailable"
            ) from None

    def tokenize(self, text: str, limit: int | None = None) -> list[int]:
        """Ids without start and end tokens: all of them, unless there is a `limit`."""
        return self._tokenizer.ids(text, limit)

    def logits(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """One number a label, for at most `max_tokens` ids from `tokenize`."""
        return self.run(ids).logits

    def run(self, ids: Sequence[int], exit_below: float | None = None) -> Result:
        if len(ids) > self.max_tokens:
            raise ValueError(f"{len(ids)} tokens, but the model takes {self.max_tokens}")
        names = [self._network.output, *(["signals"] if self.signals else [])]
        feed = self._network.feed(self._tokenizer.framed(list(ids)), exit_below)
        logits, *told = self._network.outputs(feed, names)
        if logits.shape != (len(self.labels),) or not np.isfinite(logits).all():
            raise ValueError(f"it does not give one number for each of {len(self.labels)} labels")
        chances = [0.5 + math.tanh(odds / 2) / 2 for row in told for odds in row.tolist()]
        return Result(logits, dict(zip(self.signals, chances, strict=True)))


def read_config(folder: Path) -> Config:
    try:
        return decode(read_text(folder / "config.json"), Config)
    except InvalidInput as error:
        raise InvalidInput(f"config.json: {error}") from None
