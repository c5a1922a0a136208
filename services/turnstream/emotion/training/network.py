"""The base encoder in plain PyTorch, frozen, with a low-rank adapter, a head and cues to train."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch.nn import functional

from turnstream.emotion.training.examples import Part
from turnstream.emotion.training.products import FrozenLinear
from turnstream.models.adapter import CUE_SHARE, EXIT_LAYER

RANK = 16
CUES = 768
# The base's last two layers serve paraphrase, and tell push-back no better than the tenth.
LAYERS = 10
FROZEN_LAYERS = 4
ADAPTED = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Network:
    """`adapter` holds every trained tensor, under the name that it has in the adapter file."""

    def __init__(self, base: Path, labels: Sequence[str], seed: int) -> None:
        config = json.loads((base / "config.json").read_bytes())
        self.labels = labels
        self._heads = config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._base = load_file(base / "model.safetensors")
        self._frozen: dict[str, FrozenLinear] = {}
        before = "embeddings"
        for layer in range(LAYERS):
            name = f"encoder.layer.{layer}"
            norms = dict.fromkeys(ADAPTED[:3], before)
            norms["intermediate.dense"] = f"{name}.attention.output"
            for part in ADAPTED:
                gains = self._gains(norms[part]) if part in norms else None
                weight = self._base[f"{name}.{part}.weight"]
                self._frozen[f"{name}.{part}"] = FrozenLinear(weight, gains)
            before = f"{name}.output"

        torch.manual_seed(seed)
        self.adapter = {
            "head.weight": torch.randn(len(labels), config["hidden_size"]) * 0.02,
            "head.bias": torch.full((len(labels),), -3.5),  # most labels are rare
        }
        for layer in range(FROZEN_LAYERS, LAYERS):
            for part in ADAPTED:
                name = f"encoder.layer.{layer}.{part}.weight"
                outputs, inputs = self._base[name].shape
                self.adapter[f"{name}.lora_a"] = torch.randn(RANK, inputs) / inputs**0.5
                self.adapter[f"{name}.lora_b"] = torch.zeros(outputs, RANK)
        self.adapter |= {
            "cues.weight": torch.randn(CUES, config["hidden_size"]) * 0.025,
            "cues.bias": torch.zeros(CUES),
            "cue_head.weight": torch.randn(len(labels), CUES) * 0.02,
            "cue_head.bias": self.adapter["head.bias"].clone(),
        }
        for tensor in self.adapter.values():
            tensor.requires_grad_()

    @property
    def word_vectors(self) -> torch.Tensor:
        return self._base["embeddings.word_embeddings.weight"]

    def load(self, *paths: Path) -> None:
        """Of several adapters that were trained from one start, the mean."""
        files = list(map(load_file, paths))
        self.adapter = {
            name: torch.stack([file[name].float() for file in files]).mean(0).requires_grad_()
            for name in files[0]
        }

    def dump(self) -> bytes:
        tensors = {name: tensor.detach().half() for name, tensor in self.adapter.items()}
        labels = json.dumps(list(self.labels))
        data = save(tensors, metadata={"format": "1", "labels": labels, "layers": str(LAYERS)})
        # safetensors writes metadata in a random order, and a seed must give the same bytes.
        size = int.from_bytes(data[:8], "little")
        header = json.dumps(json.loads(data[8 : 8 + size]), sort_keys=True, separators=(",", ":"))
        return data[:8] + header.encode().ljust(size) + data[8 + size :]

    def logits(
        self, texts: Sequence[Sequence[int]], part: Part = "both", dropout: float = 0.0
    ) -> torch.Tensor:
        inputs = *self._padded(texts), dropout
        if part == "both":
            return torch.lerp(self._by_encoder(*inputs), self._by_cues(*inputs), CUE_SHARE)
        return self._by_cues(*inputs) if part == "cues" else self._by_encoder(*inputs)

    def early_features(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        """What the exit sees: the mean of the tokens after the first layers, and the cues."""
        inputs = *self._padded(texts), 0.0
        return torch.cat([self._pooled(*inputs, EXIT_LAYER), self._by_cues(*inputs)], dim=1)

    def _padded(self, texts: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        width = max(map(len, texts))
        ids = torch.tensor([[*text, *[0] * (width - len(text))] for text in texts])
        present = torch.arange(width) < torch.tensor([len(text) for text in texts])[:, None]
        return self.word_vectors[ids], present

    def _by_cues(self, words: torch.Tensor, present: torch.Tensor, dropout: float) -> torch.Tensor:
        """Each cue is as strong as the word that best shows it, whatever stands around it."""
        words = functional.layer_norm(words, words.shape[-1:])
        # One mask for a whole text, which costs far less to draw than one for each word.
        words = words * functional.dropout(torch.ones_like(words[:, :1]), 2 * dropout)
        shown = self._linear(words, "cues").relu() * present[..., None]
        return self._linear(functional.dropout(shown.max(1).values, 3 * dropout), "cue_head")

    def _by_encoder(
        self, words: torch.Tensor, present: torch.Tensor, dropout: float
    ) -> torch.Tensor:
        pooled = self._pooled(words, present, dropout, LAYERS)
        return self._linear(functional.dropout(pooled, dropout), "head")

    def _pooled(
        self, words: torch.Tensor, present: torch.Tensor, dropout: float, layers: int
    ) -> torch.Tensor:
        hidden = (
            words
            + self._base["embeddings.position_embeddings.weight"][: words.shape[1]]
            + self._base["embeddings.token_type_embeddings.weight"][0]
        )
        hidden = functional.dropout(self._norm(hidden, "embeddings"), dropout)
        for layer in range(layers):
            hidden = self._layer(hidden, present, f"encoder.layer.{layer}")
        return (hidden * present[..., None]).sum(1) / present.sum(1, keepdim=True)

    def _linear(self, values: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = (self.adapter[f"{name}.{part}"] for part in ("weight", "bias"))
        return functional.linear(values, weight, bias)

    def _layer(self, hidden: torch.Tensor, present: torch.Tensor, name: str) -> torch.Tensor:
        query, key, value = (
            self._dense(hidden, f"{name}.attention.self.{part}")
            .unflatten(-1, (self._heads, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        # Written out, because the fused operator's backward pass is slow on short texts.
        affinity = query @ key.mT * query.shape[-1] ** -0.5
        attended = affinity.masked_fill(~present[:, None, None, :], -torch.inf).softmax(-1) @ value
        mixed = self._dense(attended.transpose(1, 2).flatten(2), f"{name}.attention.output.dense")
        hidden = self._norm(hidden + mixed, f"{name}.attention.output")
        widened = functional.gelu(self._dense(hidden, f"{name}.intermediate.dense"))
        return self._norm(hidden + self._dense(widened, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, hidden: torch.Tensor, name: str) -> torch.Tensor:
        rows = hidden.flatten(0, 1)
        result = self._frozen[name](rows).add_(self._base[f"{name}.bias"])
        if (down := self.adapter.get(f"{name}.weight.lora_a")) is not None:
            up = self.adapter[f"{name}.weight.lora_b"]
            result.addmm_(rows @ down.T, up.T)
        return result.unflatten(0, hidden.shape[:2])

    def _gains(self, name: str) -> torch.Tensor:
        scale = self._base[f"{name}.LayerNorm.weight"].abs()
        return (scale / scale.median()).clamp(min=1)

    def _norm(self, hidden: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = (self._base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(hidden, weight.shape, weight, bias, self._epsilon)
