"""A BERT encoder as an INT8 ONNX graph, written directly in onnxruntime's fused operators."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

from turnstream.models.quantize import Floats, Quantized, quantize_columns
from turnstream.models.tables import TABLES

_FUSED = "com.microsoft"
_INPUTS = ("input_ids", "attention_mask")


class BertGraph:
    """Each method adds its nodes and returns the name of their result."""

    def __init__(self, config: dict[str, Any], weight: Callable[[str], Floats]) -> None:
        self._config = config
        self._weight = weight
        self._numbers = itertools.count()
        self._gains: dict[str, Floats] = {}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
            for name in _INPUTS
        ]
        self._model = helper.make_model(
            helper.make_graph([], "bert", inputs, []),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )

    def word_vectors(self, words: Quantized) -> str:
        table_name, scales_name = TABLES
        table = self._optional_input(table_name, words[0])
        scales = self._optional_input(scales_name, words[1])
        rows = self._op("Cast", self._op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        return self._op("Mul", rows, self._op("Gather", scales, "input_ids"))

    def layers(self, hidden: str, start: int, stop: int) -> str:
        """The token vectors after layer `stop`, from those after `start`; 0 is the words'."""
        hidden = hidden if start else self._embeddings(hidden)
        mask = self._op("Cast", "attention_mask", to=TensorProto.INT32)
        for layer in range(start, stop):
            hidden = self._attention(hidden, mask, f"encoder.layer.{layer}.attention")
            hidden = self._feed_forward(hidden, f"encoder.layer.{layer}")
        return hidden

    def unless_below(self, odds: str, name: str, rest: Callable[[], str], instead: Floats) -> str:
        """`rest`, which is skipped when the odds are below the optional input `name`."""
        graph = self._model.graph
        self._optional_input(name, np.full(1, -np.inf, np.float32))
        reached = self._op("GreaterOrEqual", self._op("ReduceMax", odds), name)

        def branch(build: Callable[[], str]) -> GraphProto:
            start = len(graph.node)
            result = helper.make_tensor_value_info(build(), TensorProto.FLOAT, None)
            inner = helper.make_graph(graph.node[start:], result.name, [], [result])
            del graph.node[start:]
            return inner

        otherwise = branch(lambda: self._op("Identity", instead[None]))
        return self._op("If", reached, then_branch=branch(rest), else_branch=otherwise)

    def mean_of_tokens(self, hidden: str) -> str:
        present = self._op("Cast", "attention_mask", to=TensorProto.FLOAT)
        tokens = np.array([1])
        total = self._op("ReduceSum", self._masked(hidden, present), tokens, keepdims=0)
        return self._op("Div", total, self._op("ReduceSum", present, tokens))

    def strongest_cues(self, words: str, weight: Floats, bias: Floats) -> str:
        present = self._op("Cast", "attention_mask", to=TensorProto.FLOAT)
        standard = self._op("LayerNormalization", words, np.ones_like(weight[0]))
        shown = self._op("Relu", self._product(standard, weight, bias))
        return self._op("ReduceMax", self._masked(shown, present), axes=[1], keepdims=0)

    def blend(self, first: str, second: str, share: float) -> str:
        """`second` gets `share` of the sum."""
        kept = self._op("Mul", first, np.array(1 - share, np.float32))
        return self._op("Add", kept, self._op("Mul", second, np.array(share, np.float32)))

    def beside(self, first: str, second: str) -> str:
        return self._op("Concat", first, second, axis=1)

    def columns(self, values: str, which: list[int]) -> str:
        return self._op("Gather", values, np.array(which), axis=1)

    def relu(self, values: str) -> str:
        return self._op("Relu", values)

    def unit_length(self, vectors: str) -> str:
        return self._op("LpNormalization", vectors, axis=-1, p=2)

    def linear(self, vectors: str, weight: Floats, bias: Floats) -> str:
        return self._op("Gemm", vectors, weight, bias, transB=1)

    def output(self, result: str, name: str, width: int) -> ModelProto:
        graph = self._model.graph
        graph.node.append(helper.make_node("Identity", [result], [name]))
        graph.output.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
        )
        return self._model

    def _masked(self, values: str, present: str) -> str:
        return self._op("Mul", values, self._op("Unsqueeze", present, np.array([2])))

    def _embeddings(self, words: str) -> str:
        positions = (
            self._weight("embeddings.position_embeddings.weight")
            + self._weight("embeddings.token_type_embeddings.weight")[0]
        )
        length = self._op("Shape", "input_ids", start=1)
        placed = self._op("Add", words, self._op("Slice", positions, np.array([0]), length))
        return self._normalized(placed, "embeddings")

    def _attention(self, hidden: str, mask: str, name: str) -> str:
        parts = [f"{name}.self.{part}" for part in ("query", "key", "value")]
        packed = self._product(
            hidden,
            np.concatenate([self._weight(f"{part}.weight") for part in parts]),
            np.concatenate([self._weight(f"{part}.bias") for part in parts]),
        )
        node = helper.make_node("Split", [packed], parts, axis=-1)
        self._model.graph.node.append(node)
        heads = self._config["num_attention_heads"]
        mixed = self._op("MultiHeadAttention", *parts, "", mask, domain=_FUSED, num_heads=heads)
        return self._residual(mixed, hidden, f"{name}.output")

    def _feed_forward(self, hidden: str, name: str) -> str:
        wide = self._dense(hidden, f"{name}.intermediate")
        return self._residual(self._op("Gelu", wide, domain=_FUSED), hidden, f"{name}.output")

    def _residual(self, values: str, skip: str, name: str) -> str:
        return self._normalized(self._op("Add", self._dense(values, name), skip), name)

    def _normalized(self, values: str, name: str) -> str:
        scale, shift = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        result = self._op("LayerNormalization", values, scale, shift, epsilon=epsilon)
        self._gains[result] = np.maximum(np.abs(scale) / np.median(np.abs(scale)), 1)
        return result

    def _dense(self, values: str, name: str) -> str:
        weight, bias = (self._weight(f"{name}.dense.{part}") for part in ("weight", "bias"))
        return self._product(values, weight, bias)

    def _product(self, values: str, weight: Floats, bias: Floats) -> str:
        if (gains := self._gains.get(values)) is not None:
            # Normalization amplifies a few channels, which would then set the 8-bit scale for
            # all. Moving that gain into the weights gives the same product with less rounding.
            values, weight = self._op("Mul", values, 1 / gains), weight * gains
        matrix, scales = quantize_columns(weight.T)
        return self._op("DynamicQuantizeMatMul", values, matrix, scales, "", bias, domain=_FUSED)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        graph = self._model.graph
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{kind}_{next(self._numbers)}"
        graph.node.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _optional_input(self, name: str, default: NDArray[Any]) -> str:
        tensor, shape = numpy_helper.from_array(default, name), [None, *default.shape[1:]]
        self._model.graph.input.append(helper.make_tensor_value_info(name, tensor.data_type, shape))
        self._model.graph.initializer.append(tensor)
        return name

    def _constant(self, values: NDArray[Any]) -> str:
        constants = self._model.graph.initializer
        name = f"constant_{len(constants)}"
        constants.append(numpy_helper.from_array(values, name))
        return name
