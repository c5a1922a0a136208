"""From the base checkpoint, and an adapter if there is one, to the files of a model folder.

An adapter is one safetensors file. For a base weight `W` it may hold `W.lora_a` [r, in] with
`W.lora_b` [out, r], and `W.delta`; the merged weight is `W + b @ a + delta`. `head.weight` and
`head.bias` act on the mean of the tokens. Its metadata has `format` and `labels` (a JSON list).

It may also hold a second opinion, which gets `CUE_SHARE` of the logits. The layer `cues` reads each
word vector alone, and `cue_head` acts on each cue's highest value. Both have a weight and a bias.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from turnstream.contract.errors import InvalidInput
from turnstream.models.graph import BertGraph
from turnstream.models.quantize import Floats, Quantized, quantize_rows
from turnstream.models.tokens import PIECES_FILE

CUE_SHARE = 0.3

_WORDS = "embeddings.word_embeddings.weight"
_ROWS_AT_ONCE = 4096
_MIDDLE = 8  # of 12 layers; chosen on the intent sets' dev splits

_Layer = tuple[Floats, Floats]


class _Weights:
    """Reads each tensor through a mapping of its own, so the 470 MB are never resident at once."""

    def __init__(self, base: Path, changes: dict[str, Floats]) -> None:
        self._path = base / "model.safetensors"
        self._changes = changes
        self.unused = set(changes)

    def merged(self, name: str, rows: slice = slice(None)) -> Floats:
        with safe_open(self._path, "numpy") as checkpoint:
            weight: Floats = checkpoint.get_slice(name)[rows]
        a, b, delta = (f"{name}.{part}" for part in ("lora_a", "lora_b", "delta"))
        if a in self._changes and b in self._changes:
            weight = weight + self._changes[b][rows] @ self._changes[a]
            self.unused -= {a, b}
        if delta in self._changes:
            weight = weight + self._changes[delta][rows]
            self.unused -= {delta}
        return weight

    def words(self, count: int, width: int) -> Quantized:
        table, scales = np.empty((count, width), np.int8), np.empty((count, 1), np.float32)
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = slice(start, min(start + _ROWS_AT_ONCE, count))
            table[rows], scales[rows] = quantize_rows(self.merged(_WORDS, rows))
        return table, scales


def write_encoder(base: Path, folder: Path) -> None:
    config = json.loads((base / "config.json").read_bytes())
    graph, _, layers = _layered(config, _Weights(base, {}))
    for name, hidden in {"sentence_embedding": layers[-1], "middle": layers[_MIDDLE - 1]}.items():
        mean = graph.mean_of_tokens(hidden)
        model = graph.output(graph.unit_length(mean), name, config["hidden_size"])
    _write(base, folder, model.SerializeToString(), config)


def write_classifier(base: Path, adapter: Path, folder: Path) -> None:
    config = json.loads((base / "config.json").read_bytes())
    labels, changes = _read_adapter(adapter)
    width = config["hidden_size"]
    head = _take_layer(adapter, changes, "head", len(labels), width)
    cues = None
    if "cues.bias" in changes:
        count = changes["cues.bias"].size
        cues = (
            _take_layer(adapter, changes, "cues", count, width),
            _take_layer(adapter, changes, "cue_head", len(labels), count),
        )
    weights = _Weights(base, changes)
    try:
        graph, words, layers = _layered(config, weights)
    except ValueError:
        raise _bad_adapter(adapter, "its shapes do not fit the base model") from None
    if weights.unused:
        raise _bad_adapter(adapter, f"{min(weights.unused)} fits no weight of the base model")

    def opinion(vectors: str, layer: _Layer, share: float) -> str:
        return graph.linear(vectors, share * layer[0], share * layer[1])

    logits = opinion(graph.mean_of_tokens(layers[-1]), head, 1 - CUE_SHARE if cues else 1)
    if cues:
        strongest = graph.strongest_cues(words, *cues[0])
        logits = graph.add(logits, opinion(strongest, cues[1], CUE_SHARE))
    model = graph.output(logits, "logits", len(labels))
    config |= {
        "architectures": ["BertForSequenceClassification"],
        "problem_type": "multi_label_classification",
        "id2label": dict(enumerate(labels)),
        "label2id": {label: index for index, label in enumerate(labels)},
    }
    _write(base, folder, model.SerializeToString(), config)


def _layered(config: dict[str, Any], weights: _Weights) -> tuple[BertGraph, str, list[str]]:
    graph = BertGraph(config, weights.merged)
    words = graph.word_vectors(weights.words(config["vocab_size"], config["hidden_size"]))
    return graph, words, graph.layers(words)


def _take_layer(
    adapter: Path, tensors: dict[str, Floats], name: str, outputs: int, inputs: int
) -> _Layer:
    weight, bias = (
        tensors.pop(f"{name}.{part}", np.empty(0, np.float32)) for part in ("weight", "bias")
    )
    if (weight.shape, bias.shape) != ((outputs, inputs), (outputs,)):
        raise _bad_adapter(adapter, f"its {name} does not fit {inputs} inputs, {outputs} outputs")
    return weight, bias


def _read_adapter(adapter: Path) -> tuple[list[str], dict[str, Floats]]:
    try:
        with safe_open(adapter, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in names}
    except SafetensorError:
        raise _bad_adapter(adapter, "it is not a safetensors file") from None
    if metadata.get("format") != "1":
        raise _bad_adapter(adapter, f"its format is {metadata.get('format')}, not 1")
    if "labels" not in metadata or not {"head.weight", "head.bias"} <= tensors.keys():
        raise _bad_adapter(adapter, "it has no labels or no head")
    return json.loads(metadata["labels"]), tensors


def _bad_adapter(adapter: Path, cause: str) -> InvalidInput:
    return InvalidInput(f"cannot use {adapter}: {cause}; make one with `turnstream model train`")


def _write(base: Path, folder: Path, graph: bytes, config: dict[str, Any]) -> None:
    (folder / "model.onnx").write_bytes(graph)
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    shutil.copyfile(base / "tokenizer.json", folder / "tokenizer.json")
    shutil.copyfile(base / "sentencepiece.bpe.model", folder / PIECES_FILE)
