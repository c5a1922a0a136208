"""The multilingual sentence encoder that skill search and intents share."""

import json
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from turnstream.models.build import build_encoder
from turnstream.models.hub import BASE_REVISION
from turnstream.models.network import Network
from turnstream.models.tokens import Tokenizer

ENCODER_REVISION = f"minilm-{BASE_REVISION[:8]}-3"
"""Vectors may be compared, or cached, only within one revision.

What was learned from users' texts cannot be encoded again, so a new one would lose it.
"""
REQUEST_TOKENS = 64
"""How much of a request is encoded. Twice as much costs twice the time, and finds no more."""


class Encoder:
    """Safe to share between threads. A text's vector never depends on the texts beside it."""

    revision = ENCODER_REVISION

    def __init__(self, folder: Path, threads: int = 1) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.dimensions: int = config["hidden_size"]
        self._positions: int = config["max_position_embeddings"]
        # The tokenizer comes first, so that the network reuses the memory that its loading frees.
        self._tokenizer = Tokenizer(folder)
        self._network = Network(folder / "model.onnx", threads)

    def encode(self, texts: Sequence[str], max_tokens: int = 128) -> NDArray[np.float32]:
        """One row of length 1 for each text, from its first `max_tokens` tokens."""
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for row, text in enumerate(texts):
            vectors[row] = self._network.run(self.tokenize(text, max_tokens))
        return vectors

    def encode_with_middle(
        self, text: str, max_tokens: int = REQUEST_TOKENS, *, shared: bytes | None = None
    ) -> NDArray[np.float32]:
        """Two rows of length 1: the text's vector, and a middle layer's, which keeps phrasing.

        `shared` is from another process's `share`. It spares the run if it is of the same tokens.
        """
        ids = self.tokenize(text, max_tokens)
        if shared and shared.startswith(label := _label(ids)):
            return np.frombuffer(shared, "<f4", offset=len(label)).reshape(2, self.dimensions)
        feed = self._network.feed(ids)
        return np.stack(self._network.outputs(feed, ["sentence_embedding", "middle"]))

    def share(self, text: str, vectors: NDArray[np.float32]) -> bytes:
        """What `encode_with_middle(text)` gave, for another process that needs it too."""
        return _label(self.tokenize(text, REQUEST_TOKENS)) + vectors.astype("<f4").tobytes()

    def is_word(self, word: str) -> bool:
        """Whether the vocabulary has it whole, as it has most everyday words."""
        return len(self._tokenizer.ids(word)) == 1

    def tokenize(self, text: str, max_tokens: int = 128) -> list[int]:
        room = min(max_tokens, self._positions) - self._tokenizer.frame_length
        return self._tokenizer.framed(self._tokenizer.ids(text, max(room, 0)))


def _label(ids: list[int]) -> bytes:
    return blake2b(f"{ENCODER_REVISION} {ids}".encode(), digest_size=16).digest()


def load_encoder(model_dir: Path, threads: int = 1) -> Encoder:
    """Downloads and builds the encoder at first use; needs no network afterwards."""
    return Encoder(build_encoder(model_dir), threads)
