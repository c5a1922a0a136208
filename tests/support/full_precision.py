"""The base model in plain NumPy at full precision, to judge the INT8 graph against."""

import math

import numpy as np
from safetensors import safe_open

_erf = np.vectorize(math.erf, otypes=[np.float32])


def word_vectors(base, ids):
    with safe_open(base / "model.safetensors", "numpy") as checkpoint:
        words = checkpoint.get_slice("embeddings.word_embeddings.weight")
        return np.concatenate([words[token : token + 1] for token in ids])


def standardized(x):
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)


def mean_of_tokens(base, ids, changes=None):
    with safe_open(base / "model.safetensors", "numpy") as checkpoint:

        def weight(name):
            return checkpoint.get_tensor(name) + (changes or {}).get(name, 0)

        def dense(x, name):
            return x @ weight(f"{name}.weight").T + weight(f"{name}.bias")

        def norm(x, name):
            scale, shift = (weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
            return standardized(x) * scale + shift

        x = word_vectors(base, ids)
        x += weight("embeddings.position_embeddings.weight")[: len(ids)]
        x = norm(x + weight("embeddings.token_type_embeddings.weight")[0], "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(12)):
            q, k, v = (
                dense(x, f"{layer}.attention.self.{part}").reshape(-1, 12, 32).swapaxes(0, 1)
                for part in ("query", "key", "value")
            )
            scores = q @ k.swapaxes(1, 2) / math.sqrt(32)
            shares = np.exp(scores - scores.max(2, keepdims=True))
            mixed = (shares / shares.sum(2, keepdims=True) @ v).swapaxes(0, 1).reshape(-1, 384)
            x = norm(
                x + dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
            )
            wide = dense(x, f"{layer}.intermediate.dense")
            wide *= (1 + _erf(wide / math.sqrt(2))) / 2
            x = norm(x + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    return x.mean(0)
