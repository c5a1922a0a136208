"""An adapter: one safetensors file that turns the base encoder into a classifier.

For a base weight `W` it may hold `W.lora_a` [r, in] with `W.lora_b` [out, r], and `W.delta`; the
merged weight is `W + b @ a + delta`. Its metadata has `format`, `labels` (a JSON list) and, if it
uses only the base's first layers, their number as `layers`. Labels that start with `SIGNAL_PREFIX`
go to an output of their own. Each of these layers has a weight and a bias, and all but the first
are optional:

- `head` acts on the mean of the tokens.
- `cues` reads each word vector alone, and `cue_head` acts on each cue's highest value. This second
  opinion gets `CUE_SHARE` of the logits.
- `exit` reads the mean of the tokens after `EXIT_LAYER`, and the cues' opinion. From it,
  `exit_head` gives the log odds that the rest of the network would find a feeling.
"""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from turnstream.contract.errors import InvalidInput
from turnstream.models.quantize import Floats

CUE_SHARE = 0.3
EXIT_LAYER = 3
SIGNAL_PREFIX = "signal:"

Layer = tuple[Floats, Floats]


class Adapter:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with safe_open(path, "numpy") as file:
                metadata, names = file.metadata() or {}, file.keys()
                self.tensors = {name: file.get_tensor(name).astype(np.float32) for name in names}
        except SafetensorError:
            raise self.refusal("it is not a safetensors file") from None
        if metadata.get("format") != "1":
            raise self.refusal(f"its format is {metadata.get('format')}, not 1")
        if "labels" not in metadata or not {"head.weight", "head.bias"} <= self.tensors.keys():
            raise self.refusal("it has no labels or no head")
        self.labels: list[str] = json.loads(metadata["labels"])
        self.layers = int(metadata.get("layers", 0))

    def take_layer(self, name: str, outputs: int, inputs: int) -> Layer:
        weight, bias = (
            self.tensors.pop(f"{name}.{part}", np.empty(0, np.float32))
            for part in ("weight", "bias")
        )
        if (weight.shape, bias.shape) != ((outputs, inputs), (outputs,)):
            raise self.refusal(f"its {name} does not fit {inputs} inputs, {outputs} outputs")
        return weight, bias

    def take_pair(self, first: str, second: str, outputs: int, inputs: int) -> list[Layer]:
        """Two layers, one after the other, or none if it lacks the first."""
        if f"{first}.bias" not in self.tensors:
            return []
        width = self.tensors[f"{first}.bias"].size
        return [self.take_layer(first, width, inputs), self.take_layer(second, outputs, width)]

    def refusal(self, cause: str) -> InvalidInput:
        return InvalidInput(
            f"cannot use {self._path}: {cause}; make one with `turnstream model train`"
        )
