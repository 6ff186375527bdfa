"""The ONNX graphs for a CPU, with the inputs that `runtime.end_to_end` lays out.

They loop over the texts, so they need no padding and no mask, and a batch releases the GIL only once. They leave
Add and LayerNormalization apart, because on a CPU the fused operator takes five times as long.
"""

import numpy as np
from onnx import ModelProto, TensorProto, helper

from hived.embedding.checkpoint import Checkpoint
from hived.embedding.graphs.onnx_writer import OnnxWriter, Shapes, graph
from hived.embedding.graphs.quantizer import Quantizer
from hived.embedding.graphs.writer import Activation, Attention, Linear

_INPUTS: Shapes = {"ids": [1, "tokens"], "positions": [1, "tokens"], "starts": ["texts", 1], "ends": ["texts", 1]}


class Fp32Writer(OnnxWriter):
    def __init__(self, checkpoint: Checkpoint, with_peaks: bool = False) -> None:
        """`with_peaks` adds, for each matrix product in turn, an output with its input's peak in each channel."""
        super().__init__(checkpoint, np.float32)
        self._with_peaks = with_peaks
        self._peaks: list[str] = []
        self.ids, self.places = (
            self.op("Slice", name, "start", "end", np.array([1], np.int32)) for name in ("ids", "positions")
        )

    def model(self, last_layer: str) -> ModelProto:
        if self.checkpoint.pooling == "cls":
            last_layer = self.op("Gather", last_layer, np.array([0]), axis=1)
        results = [self.op("ReduceSum", last_layer, np.array([0, 1]), keepdims=0), *self._peaks]
        body = graph(self.nodes, {"start": [1], "end": [1]}, results)
        outputs = [f"all_{name}" for name in results]
        scan = helper.make_node("Scan", ["starts", "ends"], outputs, body=body, num_scan_inputs=2)
        return self.finish([scan], _INPUTS, outputs)

    def attend(self, x: str, attention: Attention) -> str:
        query, key, value = self.split(self.linear(x, attention.qkv), 3)
        if attention.rope_theta:
            places = self.op("Cast", self.places, to=TensorProto.INT64)
            query, key = self.rotate(query, places, attention), self.rotate(key, places, attention)
        window = self.window(attention, self.places)
        return self.op("ms.MultiHeadAttention", query, key, value, "", "", window, num_heads=attention.heads)

    def linear(self, x: str, linear: Linear) -> str:
        if self._with_peaks:
            self._peaks.append(self.op("ReduceMax", self.op("Abs", x), np.array([0, 1]), keepdims=0))
        return super().linear(x, linear)


class Int8Writer(Fp32Writer):
    """Integer matrix products, whose activations are scaled for each text, or for each token where that matters."""

    def __init__(self, checkpoint: Checkpoint, quantizer: Quantizer) -> None:
        super().__init__(checkpoint)
        self._quantizer = quantizer

    def attend(self, x: str, attention: Attention) -> str:
        if attention.rope_theta or attention.qkv.bias is None:  # The fused operator cannot do these.
            return super().attend(x, attention)
        factors, integers, scales = self._quantizer.next_matrix(attention.qkv.weight)
        x, scale, zero = self.ops("DynamicQuantizeLinear", 3, self.op("Mul", x, factors))
        bias, heads = attention.qkv.bias, attention.heads
        return self.op("ms.QAttention", x, integers, bias, scale, scales, "", zero, num_heads=heads)

    def activate(self, x: str, activation: Activation) -> str:
        # The tanh form is quicker, and its error is far below that of the integers.
        return self.op("ms.FastGelu", x) if activation == "gelu" else super().activate(x, activation)

    def linear(self, x: str, linear: Linear) -> str:
        factors, integers, scales = self._quantizer.next_matrix(linear.weight)
        x, (inputs, outputs) = self.op("Mul", x, factors), integers.shape
        if inputs <= outputs:
            bias = "" if linear.bias is None else linear.bias
            return self.op("ms.DynamicQuantizeMatMul", x, integers, scales, "", bias)
        # Inside a feed-forward block a few tokens dwarf the rest, more so in a long text. Each gets its own scale.
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", x), np.array([-1])), np.array(1e-12))
        y = self.op("Mul", self.op("ms.DynamicQuantizeMatMul", self.op("Div", x, peaks), integers, scales), peaks)
        return y if linear.bias is None else self.op("Add", y, linear.bias)
