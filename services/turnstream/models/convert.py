"""From the base checkpoint, and an adapter if there is one, to the files of a model folder."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.external_data_helper import convert_model_to_external_data, set_external_data
from safetensors import safe_open

from turnstream.models.adapter import CUE_SHARE, EXIT_LAYER, SIGNAL_PREFIX, Adapter
from turnstream.models.graph import BertGraph
from turnstream.models.network import EXIT_INPUT
from turnstream.models.quantize import Floats, Quantized, quantize_rows
from turnstream.models.tables import TABLES, table_file
from turnstream.models.tokens import PIECES_FILE

_WORDS = "embeddings.word_embeddings.weight"
_ROWS_AT_ONCE = 4096
_MIDDLE = 8  # of 12 layers; chosen on the intent sets' dev splits
# The logits of a text that leaves early: neutral, and nothing else.
_PRESENT, _ABSENT = 3.0, -7.0


class _Weights:
    """Reads each tensor through a mapping of its own, so the 470 MB are never resident at once."""

    def __init__(self, base: Path, changes: dict[str, Floats]) -> None:
        self._path = base / "model.safetensors"
        self._changes = changes

    def merged(self, name: str, rows: slice = slice(None)) -> Floats:
        with safe_open(self._path, "numpy") as checkpoint:
            weight: Floats = checkpoint.get_slice(name)[rows]
        if (down := self._changes.get(f"{name}.lora_a")) is not None:
            weight = weight + self._changes[f"{name}.lora_b"][rows] @ down
        return weight

    def words(self, count: int, width: int) -> Quantized:
        table, scales = np.empty((count, width), np.int8), np.empty((count, 1), np.float32)
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = slice(start, min(start + _ROWS_AT_ONCE, count))
            table[rows], scales[rows] = quantize_rows(self.merged(_WORDS, rows))
        return table, scales


def write_encoder(base: Path, folder: Path) -> None:
    config = json.loads((base / "config.json").read_bytes())
    graph, words = _begun(config, _Weights(base, {}))
    middle = graph.layers(words, 0, _MIDDLE)
    last = graph.layers(middle, _MIDDLE, config["num_hidden_layers"])
    for name, hidden in {"sentence_embedding": last, "middle": middle}.items():
        mean = graph.mean_of_tokens(hidden)
        model = graph.output(graph.unit_length(mean), name, config["hidden_size"])
    _write(base, folder, model, config)


def write_classifier(base: Path, path: Path, folder: Path) -> None:
    config = json.loads((base / "config.json").read_bytes())
    adapter = Adapter(path)
    graph, everything = _classifier(base, config, adapter)
    signals = [name for name in adapter.labels if name.startswith(SIGNAL_PREFIX)]
    labels = [name for name in adapter.labels if name not in signals]
    for output, names in {"logits": labels, "signals": signals}.items():
        if names:
            columns = graph.columns(everything, [adapter.labels.index(name) for name in names])
            model = graph.output(columns, output, len(names))
    config |= {
        "architectures": ["BertForSequenceClassification"],
        "problem_type": "multi_label_classification",
        "id2label": dict(enumerate(labels)),
        "label2id": {label: index for index, label in enumerate(labels)},
        "turnstream_signals": [name.removeprefix(SIGNAL_PREFIX) for name in signals],
    }
    _write(base, folder, model, config)


def _classifier(base: Path, config: dict[str, Any], adapter: Adapter) -> tuple[BertGraph, str]:
    """The graph, and the name of its logits for all of the adapter's labels."""
    graph, words = _begun(config, _Weights(base, adapter.tensors))
    early = graph.layers(words, 0, EXIT_LAYER)
    cues = graph.strongest_cues(words, *adapter.layer("cues"))
    opinion = graph.linear(cues, *adapter.layer("cue_head"))

    def rest() -> str:
        mean = graph.mean_of_tokens(graph.layers(early, EXIT_LAYER, adapter.layers))
        return graph.blend(graph.linear(mean, *adapter.layer("head")), opinion, CUE_SHARE)

    if "exit.weight" not in adapter.tensors:
        return graph, rest()
    seen = graph.linear(graph.beside(graph.mean_of_tokens(early), opinion), *adapter.layer("exit"))
    odds = graph.linear(graph.relu(seen), *adapter.layer("exit_head"))
    plain = [_PRESENT if label == "neutral" else _ABSENT for label in adapter.labels]
    return graph, graph.unless_below(odds, EXIT_INPUT, rest, np.array(plain, np.float32))


def _begun(config: dict[str, Any], weights: _Weights) -> tuple[BertGraph, str]:
    graph = BertGraph(config, weights.merged)
    return graph, graph.word_vectors(weights.words(config["vocab_size"], config["hidden_size"]))


def _write(base: Path, folder: Path, model: onnx.ModelProto, config: dict[str, Any]) -> None:
    # onnxruntime maps weights that lie in a file of their own, where it would copy any others.
    graph = folder / "model.onnx"
    convert_model_to_external_data(model, location=f"{graph.name}.data")
    for tensor in model.graph.initializer:
        if tensor.name in TABLES:
            set_external_data(tensor, table_file(graph, tensor.name).name)
    onnx.save(model, graph)
    for weights in folder.glob(f"{graph.name}.*"):
        shutil.copymode(graph, weights)  # onnx leaves them readable by their owner alone
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    shutil.copyfile(base / "tokenizer.json", folder / "tokenizer.json")
    shutil.copyfile(base / "sentencepiece.bpe.model", folder / PIECES_FILE)
