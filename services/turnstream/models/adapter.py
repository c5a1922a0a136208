"""An adapter: the safetensors file, made by training, that turns the base into a classifier.

Its metadata has `labels` (a JSON list), and `layers`, how many of the base's layers it uses. Labels
that start with `SIGNAL_PREFIX` go to an output of their own. For a base weight `W` it may hold
`W.lora_a` [r, in] and `W.lora_b` [out, r]; the merged weight is `W + b @ a`. Each of these layers
has a weight and a bias:

- `head` acts on the mean of the tokens.
- `cues` reads each word vector alone, and `cue_head` acts on each cue's highest value. This second
  opinion gets `CUE_SHARE` of the logits.
- `exit`, which is optional, reads the mean of the tokens after `EXIT_LAYER`, and the cues' opinion.
  From it, `exit_head` gives the log odds that the rest of the network would find a feeling.
"""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open

from turnstream.models.quantize import Floats

CUE_SHARE = 0.3
EXIT_LAYER = 2
SIGNAL_PREFIX = "signal:"


class Adapter:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "numpy") as file:
            metadata, names = file.metadata(), file.keys()
            self.tensors = {name: file.get_tensor(name).astype(np.float32) for name in names}
        self.labels: list[str] = json.loads(metadata["labels"])
        self.layers = int(metadata["layers"])

    def layer(self, name: str) -> tuple[Floats, Floats]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
