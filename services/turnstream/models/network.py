"""One ONNX graph, run on one sequence of tokens at a time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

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
        outputs = [each.name for each in self._session.get_outputs()]
        self.output = "logits" if "logits" in outputs else outputs[0]

    def run(self, ids: Sequence[int]) -> NDArray[np.float32]:
        return self.outputs(ids, [self.output])[0]

    def outputs(
        self, ids: Sequence[int], names: Sequence[str], exit_below: Sequence[float] | None = None
    ) -> list[NDArray[np.float32]]:
        """A graph with an early exit takes it when its own guesses are all under `exit_below`."""
        feed = {
            name: np.array([ids], kind)
            if name == "input_ids"
            else np.full((1, len(ids)), name == "attention_mask", kind)
            for name, kind in self._inputs.items()
        }
        if exit_below and self._can_exit:
            feed[EXIT_INPUT] = np.array(exit_below, np.float32)
        return [np.asarray(batch[0], np.float32) for batch in self._session.run(names, feed)]
