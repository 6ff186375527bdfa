"""Writes a BERT checkpoint as an ONNX graph, already fused, so that loading it needs no optimiser.

Every graph takes the texts' tokens end to end and gives one pooled, unnormalised vector a text. No text's vector
depends on its batch mates. Imported only by the process that builds a graph.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors import deserialize

from hived.embedding.checkpoint import Checkpoint

Array = NDArray[Any]
Shapes = dict[str, list[int | str]]
_CONTRIB = "com.microsoft"
_STORED_TYPES = {"F32": TensorProto.FLOAT, "F16": TensorProto.FLOAT16, "BF16": TensorProto.BFLOAT16}


def read_weights(checkpoint: Checkpoint) -> dict[str, Array]:
    """Return fp32 weights under the names of a bare BertModel."""
    weights = {}
    for name, tensor in deserialize(checkpoint.weights.read_bytes()):  # type: ignore[no-untyped-call]
        if stored_type := _STORED_TYPES.get(tensor["dtype"]):
            name = name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
            values = np.frombuffer(tensor["data"], helper.tensor_dtype_to_np_dtype(stored_type))
            weights[name] = values.reshape(tensor["shape"]).astype(np.float32, copy=False)
    return weights


class _Bert:
    """The layers. Subclasses choose the operators that are fastest on their device."""

    def __init__(self, checkpoint: Checkpoint, weights: dict[str, Array], dtype: type[np.floating[Any]]) -> None:
        self.checkpoint, self.weights, self.dtype = checkpoint, weights, dtype
        self.heads: int = checkpoint.config["num_attention_heads"]
        self.epsilon: float = checkpoint.config.get("layer_norm_eps", 1e-12)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def attend(self, x: str, weight: Array, bias: Array) -> str:
        raise NotImplementedError

    def add_and_norm(self, x: str, residual: str, norm: str) -> str:
        raise NotImplementedError

    def expand(self, x: str, weight: Array, bias: Array) -> str:
        return self.op("ms.BiasGelu", self.linear(x, weight), bias)

    def linear(self, x: str, weight: Array, bias: Array | None = None) -> str:
        product = self.op("MatMul", x, weight.T)
        return product if bias is None else self.op("Add", product, bias)

    def encode(self, ids: str, positions: str) -> str:
        words, places, types = (
            self.weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        # The word table is most of the model, and half precision costs it nothing that can be measured.
        x = self.op("Gather", self.constant(words.astype(np.float16)), ids)
        if self.dtype is np.float32:
            x = self.op("Cast", x, to=TensorProto.FLOAT)
        x = self.add_and_norm(x, self.op("Gather", places + types[0], positions), "embeddings.LayerNorm")
        for index in range(self.checkpoint.config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            parts = [self.pair(f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            y = self.attend(x, np.concatenate([w for w, _ in parts]), np.concatenate([b for _, b in parts]))
            y = self.linear(y, *self.pair(f"{layer}.attention.output.dense"))
            x = self.add_and_norm(y, x, f"{layer}.attention.output.LayerNorm")
            y = self.expand(x, *self.pair(f"{layer}.intermediate.dense"))
            y = self.linear(y, *self.pair(f"{layer}.output.dense"))
            x = self.add_and_norm(y, x, f"{layer}.output.LayerNorm")
        return x

    def multi_head_attention(self, qkv: str, *optional_inputs: str) -> str:
        parts = self.ops("Split", 3, qkv, axis=-1, num_outputs=3)
        return self.op("ms.MultiHeadAttention", *parts, *optional_inputs, num_heads=self.heads)

    def pair(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def constant(self, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: str | Array, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs. Arrays become constants, floats in the graph's precision."""
        names = [
            x if isinstance(x, str) else self.constant(x.astype(self.dtype) if x.dtype.kind == "f" else x)
            for x in inputs
        ]
        outputs = [f"{kind}{len(self.nodes)}_{index}" for index in range(count)]
        domain = _CONTRIB if kind.startswith("ms.") else ""
        self.nodes.append(helper.make_node(kind.removeprefix("ms."), names, outputs, domain=domain, **attributes))
        return outputs

    def finish(self, nodes: Sequence[NodeProto], inputs: Shapes, outputs: Sequence[str]) -> ModelProto:
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(_graph(nodes, inputs, outputs, self.constants), opset_imports=opsets, ir_version=10)


class CpuBert(_Bert):
    """fp32. Inputs: `ids` and `positions` (1, tokens); `starts` and `ends` (texts, 1).

    The graph loops over the texts, so it needs no padding and no mask, and a batch releases the GIL only once.
    """

    def __init__(self, checkpoint: Checkpoint, weights: dict[str, Array]) -> None:
        super().__init__(checkpoint, weights, np.float32)
        self.peaks: list[str] = []

    def model(self, with_peaks: bool = False) -> ModelProto:
        """`with_peaks` adds, for each matrix product in turn, an output with its input's peak in each channel."""
        ids, positions = (
            self.op("Slice", name, "start", "end", np.array([1], np.int32)) for name in ("ids", "positions")
        )
        x = self.encode(ids, positions)
        if self.checkpoint.pooling == "cls":
            x = self.op("Gather", x, np.array([0]), axis=1)
        results = [self.op("ReduceSum", x, np.array([0, 1]), keepdims=0)]
        if with_peaks:
            results += [self.op("ReduceMax", self.op("Abs", x), np.array([0, 1]), keepdims=0) for x in self.peaks]
        body = _graph(self.nodes, {"start": [1], "end": [1]}, results)
        outputs = [f"all_{name}" for name in results]
        scan = helper.make_node("Scan", ["starts", "ends"], outputs, body=body, num_scan_inputs=2)
        inputs: Shapes = {
            "ids": [1, "tokens"],
            "positions": [1, "tokens"],
            "starts": ["texts", 1],
            "ends": ["texts", 1],
        }
        return self.finish([scan], inputs, outputs)

    def attend(self, x: str, weight: Array, bias: Array) -> str:
        return self.multi_head_attention(self.linear(x, weight, bias))

    def add_and_norm(self, x: str, residual: str, norm: str) -> str:
        # On a CPU the fused SkipLayerNormalization takes five times as long as these two.
        return self.op("LayerNormalization", self.op("Add", x, residual), *self.pair(norm), epsilon=self.epsilon)

    def linear(self, x: str, weight: Array, bias: Array | None = None) -> str:
        self.peaks.append(x)
        return super().linear(x, weight, bias)


class QuantizedBert(CpuBert):
    """Integer matrix products: weights scaled per column, activations per text.

    A few channels of BERT's activations are many times larger than the rest, and would leave the rest a handful of
    levels. Dividing each channel by the root of its usual peak, and multiplying the weights to match, removes about
    three quarters of the error.
    """

    def __init__(self, checkpoint: Checkpoint, weights: dict[str, Array], peaks: Sequence[Array], bits: int) -> None:
        super().__init__(checkpoint, weights)
        self.usual_peaks = iter(peaks)
        self.top = 2 ** (bits - 1) - 1

    def attend(self, x: str, weight: Array, bias: Array) -> str:
        x, integers, scales = self.quantize(x, weight)
        x, scale, zero = self.ops("DynamicQuantizeLinear", 3, x)
        return self.op("ms.QAttention", x, integers, bias, scale, scales, "", zero, num_heads=self.heads)

    def expand(self, x: str, weight: Array, bias: Array) -> str:
        # The tanh form is quicker, and its error is far below that of the integers.
        return self.op("ms.FastGelu", self.linear(x, weight, bias))

    def linear(self, x: str, weight: Array, bias: Array | None = None) -> str:
        return self.op("ms.DynamicQuantizeMatMul", *self.quantize(x, weight), "", "" if bias is None else bias)

    def quantize(self, x: str, weight: Array) -> tuple[str, Array, Array]:
        smoothing = np.sqrt(np.maximum(next(self.usual_peaks), 0.01))
        weight = (weight * smoothing).T
        scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / self.top
        return self.op("Mul", x, 1 / smoothing), np.rint(weight / scales).astype(np.int8), scales


class CudaBert(_Bert):
    """fp16, with the inputs that `cuda.pack` or `cuda.pad` lays out. The two forms differ only in attention."""

    def __init__(self, checkpoint: Checkpoint, weights: dict[str, Array], packed: bool) -> None:
        super().__init__(checkpoint, weights, np.float16)
        self.packed = packed

    def model(self) -> ModelProto:
        x = self.encode("ids", "positions")
        members = self.op("Cast", self.op("Equal", "rows", "owners"), to=TensorProto.FLOAT16)
        # A sum of 512 tokens could overflow fp16. The scale drops out when the vector is normalised.
        members = self.op("Mul", members, np.array(1 / math.sqrt(self.checkpoint.max_tokens)))
        pooled = self.op("Cast", self.op("MatMul", members, x), to=TensorProto.FLOAT)
        inputs: Shapes = {name: ["tokens"] for name in ("ids", "positions", "owners")}
        inputs["rows"] = ["texts", 1]
        inputs |= {"offsets": ["texts", "longest"], "bounds": ["bounds"]} if self.packed else {"lengths": ["texts"]}
        return self.finish(self.nodes, inputs, [pooled])

    def attend(self, x: str, weight: Array, bias: Array) -> str:
        width = weight.shape[1]
        if not self.packed:
            shape = self.op("Concat", self.op("Shape", "lengths"), np.array([-1, 3 * width]), axis=0)
            y = self.multi_head_attention(self.op("Reshape", self.linear(x, weight, bias), shape), "", "lengths")
            return self.op("Reshape", y, np.array([-1, width]))
        by_head = np.arange(3 * width).reshape(3, self.heads, -1).transpose(1, 0, 2)
        order = by_head.ravel()
        qkv = self.op("Reshape", self.linear(x, weight[order], bias[order]), np.array([-1, *by_head.shape]))
        return self.op("ms.PackedMultiHeadAttention", qkv, "", "", "", "offsets", "bounds", num_heads=self.heads)

    def add_and_norm(self, x: str, residual: str, norm: str) -> str:
        return self.op("ms.SkipLayerNormalization", x, residual, *self.pair(norm), epsilon=self.epsilon)


def _graph(
    nodes: Sequence[NodeProto], inputs: Shapes, outputs: Sequence[str], constants: Sequence[TensorProto] = ()
) -> GraphProto:
    integers = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name, shape in inputs.items()]
    floats = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    return helper.make_graph(nodes, "bert", integers, floats, constants)
