"""One ONNX graph, run on one sequence of tokens at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from turnstream.models.tables import TABLES, Table

Feed = dict[str, NDArray[Any]]

EXIT_INPUT = "exit_below"
_INTEGERS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


class Network:
    """Never batches: INT8 scales its inputs per call, so neighbours would change a result."""

    def __init__(self, path: Path, threads: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # Failures arrive as exceptions.
        # Workers share their cores, so an idle thread must not spin.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            str(path), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = {each.name: _INTEGERS.get(each.type) for each in self._session.get_inputs()}
        optional = self._session.get_overridable_initializers()
        self._can_exit = any(each.name == EXIT_INPUT for each in optional)
        self._tables = {
            each.name: Table(path, each.name, each.shape[1])
            for each in optional
            if each.name in TABLES
        }
        outputs = [each.name for each in self._session.get_outputs()]
        self.output = "logits" if "logits" in outputs else outputs[0]

    def run(self, ids: Sequence[int]) -> NDArray[np.float32]:
        return self.outputs(self.feed(ids), [self.output])[0]

    def feed(self, ids: Sequence[int], exit_below: float | None = None) -> Feed:
        """A graph with an early exit takes it when its own guess is under `exit_below`."""
        # Given only the text's own rows, the graph finds each token at its place in the text.
        places = range(len(ids)) if self._tables else ids
        feed: Feed = {
            name: np.array([places], kind)
            if name == "input_ids"
            else np.full((1, len(ids)), name == "attention_mask", kind)
            for name, kind in self._inputs.items()
        }
        feed |= {name: table.rows(ids) for name, table in self._tables.items()}
        if exit_below is not None and self._can_exit:
            feed[EXIT_INPUT] = np.array([exit_below], np.float32)
        return feed

    def outputs(self, feed: Feed, names: Sequence[str]) -> list[NDArray[np.float32]]:
        """It lets go of the GIL for as long as the graph runs."""
        return [np.asarray(batch[0], np.float32) for batch in self._session.run(names, feed)]
