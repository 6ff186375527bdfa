"""The fp16 graphs for a GPU. A value is (tokens, width). The two forms differ only in attention."""

import math

import numpy as np
from onnx import ModelProto, TensorProto

from hived.embedding.checkpoint import Checkpoint
from hived.embedding.graphs.onnx_writer import OnnxWriter, Shapes
from hived.embedding.graphs.writer import Activation, Array, Attention, Linear, Norm


class _CudaWriter(OnnxWriter):
    ids, places = "ids", "positions"
    attention_inputs: Shapes

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, np.float16)
        self._rotary_places = ""

    def model(self, last_layer: str) -> ModelProto:
        members = self.op("Cast", self.op("Equal", "rows", "owners"), to=TensorProto.FLOAT16)
        # A sum of 512 tokens could overflow fp16. The scale drops out when the vector is normalised.
        members = self.op("Mul", members, np.array(1 / math.sqrt(self.checkpoint.max_tokens)))
        pooled = self.op("Cast", self.op("MatMul", members, last_layer), to=TensorProto.FLOAT)
        inputs: Shapes = {name: ["tokens"] for name in ("ids", "positions", "owners")}
        inputs |= {"rows": ["texts", 1], "columns": ["longest"], **self.attention_inputs}
        used = {name for node in self.nodes for name in node.input}
        return self.finish(self.nodes, {name: shape for name, shape in inputs.items() if name in used}, [pooled])

    def add_and_norm(self, x: str, residual: str | None, norm: Norm) -> tuple[str, str]:
        if residual is None:
            return super().add_and_norm(x, residual, norm)
        normed, _, _, total = self.ops("ms.SkipLayerNormalization", 4, x, residual, *norm[:2], epsilon=norm.epsilon)
        # Only a model that keeps a running sum reads it, and no model reads the two statistics.
        self.nodes[-1].output[1:] = ["", "", total] if self.checkpoint.config["model_type"] == "modernbert" else []
        return normed, total

    def expand(self, x: str, linear: Linear, activation: Activation, gated: bool) -> str:
        if gated or activation != "gelu" or linear.bias is None:
            return super().expand(x, linear, activation, gated)
        return self.op("ms.BiasGelu", self.linear(x, Linear(linear.weight)), linear.bias)

    def queries_keys_values(self, x: str, attention: Attention, shape: str | Array) -> list[str]:
        """Return each in `shape`, the first two turned by their positions if the model is rotary."""
        parts = self.split(self.linear(x, attention.qkv), 3)
        if attention.rope_theta:
            # To this operator each token is a text of its own, with its true position.
            self._rotary_places = self._rotary_places or self.op(
                "Reshape", self.op("Cast", self.places, to=TensorProto.INT64), np.array([-1, 1])
            )
            lone_tokens = (self.op("Reshape", part, np.array([-1, 1, attention.width])) for part in parts[:2])
            parts[:2] = [self.rotate(part, self._rotary_places, attention) for part in lone_tokens]
        return [self.op("Reshape", part, shape) for part in parts]


class PackedWriter(_CudaWriter):
    """For the inputs that `layout.pack` gives. Its attention operator has no CPU kernel."""

    attention_inputs: Shapes = {"offsets": ["texts", "longest"], "bounds": ["bounds"]}  # noqa: RUF012

    def attend(self, x: str, attention: Attention) -> str:
        if attention.rope_theta:
            parts = self.queries_keys_values(x, attention, np.array([-1, attention.width]))
        else:
            # The fastest kernels take all three in one tensor, head by head.
            by_head = np.arange(3 * attention.width).reshape(3, attention.heads, -1).transpose(1, 0, 2)
            (weight, bias), order = attention.qkv, by_head.ravel()
            qkv = self.linear(x, Linear(weight[order], None if bias is None else bias[order]))
            parts = [self.op("Reshape", qkv, np.array([-1, *by_head.shape])), "", ""]
        window = self.window(attention, "columns")
        return self.op(
            "ms.PackedMultiHeadAttention", *parts, "", "offsets", "bounds", window, num_heads=attention.heads
        )


class PaddedWriter(_CudaWriter):
    """For the inputs that `layout.pad` gives. It also runs on a CPU."""

    attention_inputs: Shapes = {"lengths": ["texts"]}  # noqa: RUF012

    def attend(self, x: str, attention: Attention) -> str:
        shape = self.op("Concat", self.op("Shape", "lengths"), np.array([-1, attention.width]), axis=0)
        parts, window = self.queries_keys_values(x, attention, shape), self.window(attention, "columns")
        y = self.op("ms.MultiHeadAttention", *parts, "", "lengths", window, num_heads=attention.heads)
        return self.op("Reshape", y, np.array([-1, attention.width]))
