"""Any `transformers` text classifier as an INT8 ONNX folder. Needs the `train` extra."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.models import hub
from turnstream.models.layout import checkpoint_files
from turnstream.models.network import Network
from turnstream.models.tokens import Tokenizer

logger = logging.getLogger(__name__)

_PROBES = (
    "Great!",
    "I am so sorry, that was my mistake and I feel terrible about it.",
    "The build finished in 42 seconds.",
    "太好了，问题终于解决了！",
    "我很担心这个改动会出问题。",
    "This is infuriating: it failed again, for the third time today, and nobody knows why. " * 4,
)
# The mean, over the probes, of the largest change in a label's probability.
_TOLERATED_DRIFT = 0.08


def export_classifier(source: str, folder: Path) -> None:
    """Write the classifier at `source`, a folder or a hub repository, into `folder`."""
    if not all(find_spec(name) for name in ("torch", "transformers", "onnxscript")):
        raise Unavailable(
            "exporting needs the train extra: pip install 'turnstream[train]'",
            code="model_unavailable",
        )
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        checkpoint = Path(source)
        if not checkpoint.is_dir():
            checkpoint = Path(scratch, "checkpoint")
            hub.download(source, checkpoint_files(hub.list_files(source)), checkpoint)
        full = Path(scratch, "full.onnx")
        with _libraries_at_work(source):
            model = _load(checkpoint, folder)
            tokenizer = Tokenizer(folder)
            probes = [tokenizer.framed(tokenizer.ids(text, 120)) for text in _PROBES]
            expected = _trace(model, probes, full)
            # Some families, DeBERTa among them, do not survive 8-bit activations.
            for operators in (["MatMul", "Gather"], ["Gather"]):
                _quantize(full, folder / "model.onnx", operators)
                drift = _drift(Network(folder / "model.onnx", 1), probes, expected)
                if drift <= _TOLERATED_DRIFT:
                    break
            else:
                raise InvalidInput(f"INT8 moves its probabilities by {drift:.2f}")
    if "MatMul" not in operators:
        logger.warning("only the embeddings of %s are INT8: more would change its answers", source)


def _load(checkpoint: Path, folder: Path) -> Any:
    """The model, with its config and tokenizer saved in `folder`. Runs none of its own code."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        checkpoint,
        attn_implementation="eager",
        dtype="float32",
        output_loading_info=True,
        trust_remote_code=False,
    )
    if report["missing_keys"]:
        raise InvalidInput(f"it is not a trained classifier (no {min(report['missing_keys'])})")
    model.config.to_json_file(folder / "config.json", use_diff=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    return model.eval()


def _trace(model: Any, probes: list[list[int]], path: Path) -> NDArray[np.float32]:
    """Write the full-precision graph, and return PyTorch's own logits for the probes."""
    import torch

    ids = torch.tensor([probes[1]] * 2)
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    with torch.no_grad():
        torch.onnx.export(
            model,
            (),
            path,
            kwargs=inputs,
            output_names=["logits"],
            dynamic_shapes={name: {0: "batch", 1: "tokens"} for name in inputs},
            verbose=False,
        )
        return np.array([model(torch.tensor([probe])).logits[0].numpy() for probe in probes])


def _quantize(full: Path, path: Path, operators: list[str]) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(full)
    # The exporter's notes on shapes go stale when the quantizer transposes a weight.
    del model.graph.value_info[:]
    # Seven-bit weights cannot overflow on processors without VNNI.
    quantize_dynamic(model, path, operators, per_channel=True, reduce_range=True)


def _drift(network: Network, probes: list[list[int]], expected: NDArray[np.float32]) -> float:
    actual = np.array([network.run(probe) for probe in probes])
    # tanh(x / 2) is twice the sigmoid, less one.
    return float(np.abs(np.tanh(actual / 2) - np.tanh(expected / 2)).max(axis=1).mean() / 2)


@contextmanager
def _libraries_at_work(source: str) -> Iterator[None]:
    """Their notices are about their own internals, and their errors are of every class."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidInput(f"cannot export {source}: {cause}") from None
    finally:
        logging.disable(logging.NOTSET)
