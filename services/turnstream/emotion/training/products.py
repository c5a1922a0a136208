"""Products with frozen weights, in INT8 both forwards and backwards.

They are most of training's time, and onnxruntime does them nearly twice as fast as PyTorch does
in floating point. The adapter also learns to work with the rounding that it will meet in use.
"""

from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

from turnstream.models.quantize import quantize_columns


class FrozenLinear:
    """`gains` says how much larger than the others each input channel usually is."""

    def __init__(self, weight: torch.Tensor, gains: torch.Tensor | None) -> None:
        self.forward = _Product(weight.T, gains)
        self.backward = _Product(weight, None)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = _Apply.apply(rows, self)
        return result


class _Apply(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, linear: FrozenLinear) -> torch.Tensor:
        context.linear = linear
        return linear.forward(rows)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.linear.backward(gradients[0]), None


class _Product:
    def __init__(self, matrix: torch.Tensor, gains: torch.Tensor | None) -> None:
        self._gains = gains
        integers, scales = quantize_columns(
            (matrix if gains is None else matrix * gains[:, None]).numpy()
        )
        node = helper.make_node(
            "DynamicQuantizeMatMul", ["rows", "matrix", "scales"], ["out"], domain="com.microsoft"
        )
        graph = helper.make_graph(
            [node],
            "product",
            [helper.make_tensor_value_info("rows", TensorProto.FLOAT, None)],
            [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)],
            [
                numpy_helper.from_array(np.ascontiguousarray(integers), "matrix"),
                numpy_helper.from_array(scales, "scales"),
            ],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        rows = rows.detach() if self._gains is None else rows.detach() / self._gains
        # One scale serves a whole call, so each row is first brought to the same size.
        sizes = torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp(min=1e-20)
        (result,) = self._session.run(None, {"rows": (rows / sizes).numpy()})
        return torch.from_numpy(result).mul_(sizes)
