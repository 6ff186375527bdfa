"""Writes a model as an ONNX graph, already fused, so that loading it needs no optimiser. A value is a tensor's name.

Every graph takes the texts' tokens end to end and gives one pooled, unnormalised vector a text. No text's vector
depends on its batch mates. Subclasses choose the operators that are fastest on their device.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from hived.embedding.checkpoint import Checkpoint
from hived.embedding.graphs.writer import Activation, Array, Attention, Linear, Norm, Writer

Shapes = dict[str, list[int | str]]
_CONTRIB = "com.microsoft"
_NEVER = -30_000.0  # Added to the score of a key that is out of reach. It fits in fp16.


class OnnxWriter(Writer[str]):
    ids: str
    places: str  # Each token's position in its text.

    def __init__(self, checkpoint: Checkpoint, dtype: type[np.floating[Any]]) -> None:
        self.checkpoint, self.dtype = checkpoint, dtype
        self.tensor_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._windows: dict[int, str] = {}

    @abstractmethod
    def model(self, last_layer: str) -> ModelProto:
        """Pool the last layer's output, and finish the graph."""

    def words(self, table: Array) -> str:
        # The word table is most of the model, and half precision costs it nothing that can be measured.
        x = self.op("Gather", self._constant(table.astype(np.float16)), self.ids)
        return x if self.dtype is np.float16 else self.op("Cast", x, to=self.tensor_type)

    def positions(self, table: Array) -> str:
        return self.op("Gather", table, self.places)

    def add_and_norm(self, x: str, residual: str | None, norm: Norm) -> tuple[str, str]:
        x = self.op("Add", x, residual) if residual else x
        return self.op("LayerNormalization", x, norm.gain, norm.bias, epsilon=norm.epsilon), x

    def expand(self, x: str, linear: Linear, activation: Activation, gated: bool) -> str:
        if not gated:
            return self.activate(self.linear(x, linear), activation)
        x, gate = self.split(self.linear(x, linear), 2)
        return self.op("Mul", self.activate(x, activation), gate)

    def activate(self, x: str, activation: Activation) -> str:
        return self.op("ms.Gelu", x) if activation == "gelu" else self.op("ms.QuickGelu", x, alpha=1.0)

    def linear(self, x: str, linear: Linear) -> str:
        product = self.op("MatMul", x, linear.weight.T)
        return product if linear.bias is None else self.op("Add", product, linear.bias)

    def rotate(self, x: str, places: str, attention: Attention) -> str:
        """`x` is (batch, sequence, width), and `places` is (batch, sequence) in int64."""
        return self.op("ms.RotaryEmbedding", x, places, *attention.rotations(self.checkpoint.max_tokens))

    def window(self, attention: Attention, counting: str) -> str:
        """Return a local layer's attention bias, or no name for a global one. `counting` is range(length)."""
        if attention.reach is None:
            return ""
        if attention.reach not in self._windows:
            counting = self.op("Cast", counting, to=self.tensor_type)
            queries, keys = (self.op("Reshape", counting, np.array(shape)) for shape in ([1, 1, -1, 1], [1, 1, 1, -1]))
            is_far = self.op("Greater", self.op("Abs", self.op("Sub", queries, keys)), np.array(float(attention.reach)))
            self._windows[attention.reach] = self.op(
                "Mul", self.op("Cast", is_far, to=self.tensor_type), np.array(_NEVER)
            )
        return self._windows[attention.reach]

    def split(self, x: str, parts: int) -> list[str]:
        return self.ops("Split", parts, x, axis=-1, num_outputs=parts)

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: str | Array, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs. Arrays become constants, floats in the graph's precision."""
        names = [
            x if isinstance(x, str) else self._constant(x.astype(self.dtype) if x.dtype.kind == "f" else x)
            for x in inputs
        ]
        outputs = [f"{kind}{len(self.nodes)}_{index}" for index in range(count)]
        domain = _CONTRIB if kind.startswith("ms.") else ""
        self.nodes.append(helper.make_node(kind.removeprefix("ms."), names, outputs, domain=domain, **attributes))
        return outputs

    def finish(self, nodes: Sequence[NodeProto], inputs: Shapes, outputs: Sequence[str]) -> ModelProto:
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph(nodes, inputs, outputs, self._constants), opset_imports=opsets, ir_version=10)

    def _constant(self, value: Array) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name


def graph(
    nodes: Sequence[NodeProto], inputs: Shapes, outputs: Sequence[str], constants: Sequence[TensorProto] = ()
) -> GraphProto:
    integers = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name, shape in inputs.items()]
    floats = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    return helper.make_graph(nodes, "encoder", integers, floats, constants)
