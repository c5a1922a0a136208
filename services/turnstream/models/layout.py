"""Which files of a folder or a hub repository make up an ONNX classifier."""

from collections.abc import Collection
from pathlib import Path

from turnstream.contract.errors import Conflict, InvalidInput

_COMPANIONS = ("config.json", "tokenizer.json")
_PREFERRED = ("model_quantized.onnx", "model_int8.onnx", "model.onnx")
_UNEXPORTED = (".safetensors", ".bin")


def files_in(folder: Path) -> list[str]:
    found = [*folder.glob("*"), *folder.glob("onnx/*")]
    return [path.relative_to(folder).as_posix() for path in found if path.is_file()]


def choose_graph(names: Collection[str]) -> str:
    """The graph to run, INT8 where there is a choice. Refuses what is not a whole classifier."""
    graphs = sorted(name for name in names if name.endswith(".onnx"))
    if not graphs and any(name.endswith(_UNEXPORTED) for name in names):
        raise Conflict(
            "it has no ONNX graph; make one with `turnstream model export`", code="needs_export"
        )
    missing = [name for name in _COMPANIONS if name not in names] + ([] if graphs else ["*.onnx"])
    if missing:
        raise InvalidInput(f"it has no {', '.join(missing)}", code="model_unavailable")
    preferred = [graph for name in _PREFERRED for graph in graphs if Path(graph).name == name]
    return (preferred or graphs)[0]


def classifier_files(names: Collection[str]) -> list[str]:
    """The graph, any weights that it keeps beside it, the tokenizer and the config."""
    graph = choose_graph(names)
    return [*_COMPANIONS, *sorted(name for name in names if name.startswith(graph))]


def checkpoint_files(names: Collection[str]) -> list[str]:
    """What `transformers` needs of a repository: one copy of the weights, and no code."""
    top = [name for name in names if "/" not in name]
    weights = [name for name in top if name.endswith(".safetensors")] or [
        name for name in top if name.startswith("pytorch_model")
    ]
    return sorted({*weights, *(name for name in top if name.endswith((".json", ".txt", ".model")))})
