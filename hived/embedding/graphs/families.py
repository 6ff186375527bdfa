"""The forward pass of each family of models, from its configuration and weights."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper
from safetensors import deserialize

from hived.embedding.architecture import first_position, rotary_layers
from hived.embedding.checkpoint import Checkpoint
from hived.embedding.graphs.writer import Array, Attention, Linear, Norm, Value, Writer

_STORED_TYPES = {"F32": TensorProto.FLOAT, "F16": TensorProto.FLOAT16, "BF16": TensorProto.BFLOAT16}


class Model:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self._config = checkpoint, checkpoint.config
        self._weights: dict[str, Array] = {}
        for name, tensor in deserialize(checkpoint.weights.read_bytes()):  # type: ignore[no-untyped-call]
            if stored_type := _STORED_TYPES.get(tensor["dtype"]):
                # A checkpoint with a head for some task keeps the encoder under one of these.
                name = name.removeprefix("bert.").removeprefix("roberta.").removeprefix("model.")
                name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
                values = np.frombuffer(tensor["data"], helper.tensor_dtype_to_np_dtype(stored_type))
                self._weights[name] = values.reshape(tensor["shape"])

    def write(self, writer: Writer[Value]) -> Value:
        """Return the last layer's output."""
        return self._modernbert(writer) if self._config["model_type"] == "modernbert" else self._bert(writer)

    def _bert(self, writer: Writer[Value]) -> Value:
        """RoBERTa and XLM-R differ from BERT only in where their positions start."""
        checkpoint, heads = self.checkpoint, self._config["num_attention_heads"]
        places = self._floats("embeddings.position_embeddings.weight")[first_position(self._config) :]
        places = places[: checkpoint.max_tokens] + self._floats("embeddings.token_type_embeddings.weight")[0]
        x = writer.words(self._weights["embeddings.word_embeddings.weight"])
        x, _ = writer.add_and_norm(x, writer.positions(places), self._norm("embeddings.LayerNorm"))
        for index in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            parts: list[Any] = [self._linear(f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            y = writer.attend(x, Attention(Linear(*map(np.concatenate, zip(*parts, strict=True))), heads))
            y = writer.linear(y, self._linear(f"{layer}.attention.output.dense"))
            x, _ = writer.add_and_norm(y, x, self._norm(f"{layer}.attention.output.LayerNorm"))
            y = writer.expand(x, self._linear(f"{layer}.intermediate.dense"), "gelu", gated=False)
            y = writer.linear(y, self._linear(f"{layer}.output.dense"))
            x, _ = writer.add_and_norm(y, x, self._norm(f"{layer}.output.LayerNorm"))
        return x

    def _modernbert(self, writer: Writer[Value]) -> Value:
        """Each block reads a normalised copy of a running sum, and adds its output to that sum."""
        layers, activation = self._config["num_hidden_layers"], self._config.get("hidden_activation", "gelu")
        x = writer.words(self._weights["embeddings.tok_embeddings.weight"])
        x, _ = writer.add_and_norm(x, None, self._norm("embeddings.norm"))
        running = x
        for index, (theta, reach) in enumerate(rotary_layers(self._config)):
            layer = f"layers.{index}"
            qkv, heads = self._linear(f"{layer}.attn.Wqkv"), self._config["num_attention_heads"]
            y = writer.attend(x, Attention(qkv, heads, theta, reach))
            y = writer.linear(y, self._linear(f"{layer}.attn.Wo"))
            x, running = writer.add_and_norm(y, running, self._norm(f"{layer}.mlp_norm"))
            y = writer.expand(x, self._linear(f"{layer}.mlp.Wi"), activation, gated=True)
            y = writer.linear(y, self._linear(f"{layer}.mlp.Wo"))
            next_norm = f"layers.{index + 1}.attn_norm" if index + 1 < layers else "final_norm"
            x, running = writer.add_and_norm(y, running, self._norm(next_norm))
        return x

    def _floats(self, name: str) -> Array:
        return self._weights[name].astype(np.float32, copy=False)

    def _linear(self, name: str) -> Linear:
        bias = self._floats(f"{name}.bias") if f"{name}.bias" in self._weights else None
        return Linear(self._floats(f"{name}.weight"), bias)

    def _norm(self, name: str) -> Norm:
        gain, bias = self._linear(name)
        is_modern = self._config["model_type"] == "modernbert"
        epsilon = self._config.get("norm_eps", 1e-5) if is_modern else self._config.get("layer_norm_eps", 1e-12)
        return Norm(gain, np.zeros_like(gain) if bias is None else bias, epsilon)
