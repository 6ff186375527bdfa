"""Writes a model as a program for hived's own int8 kernels. A value is the buffer that holds it."""

import math

import numpy as np

from hived.embedding.graphs.quantizer import Quantizer
from hived.embedding.graphs.writer import Activation, Array, Attention, Linear, Norm, Writer
from hived.embedding.vnni.program import MIXED, NORMED, PANEL, STEP, SUM, UPDATE, WIDE, Kind, Program

# Both are x * sigmoid(a * x + b * x ** 3). For GELU that is the tanh form, whose error is far below the integers'.
_SIGMOID_TERMS = {"gelu": (math.sqrt(8 / math.pi), 0.044715 * math.sqrt(8 / math.pi)), "silu": (1.0, 0.0)}
_CACHE_LINE_FLOATS = 16


class VnniWriter(Writer[int]):
    def __init__(self, quantizer: Quantizer, max_tokens: int) -> None:
        self._quantizer, self._max_tokens = quantizer, max_tokens
        self._steps: list[Array] = []
        self._floats: list[Array] = []
        self._weights: list[Array] = []
        self._rotations: dict[float, int] = {}

    def program(self) -> Program:
        return Program(np.stack(self._steps), self._words, np.concatenate(self._floats), np.concatenate(self._weights))

    def words(self, table: Array) -> int:
        self._words = table.astype(np.float16).view(np.uint16)
        return self._step(Kind.WORDS, UPDATE, outputs=table.shape[1])

    def positions(self, table: Array) -> int:
        return self._step(Kind.POSITIONS, MIXED, outputs=table.shape[1], floats=self._constants(table))

    def add_and_norm(self, x: int, residual: int | None, norm: Norm) -> tuple[int, int]:
        floats, other = self._constants(norm.gain, norm.bias, norm.epsilon), -1 if residual is None else residual
        return self._step(Kind.ADD_AND_NORM, NORMED, source=x, other=other, outputs=len(norm.gain), floats=floats), SUM

    def attend(self, x: int, attention: Attention) -> int:
        fields = {"source": self.linear(x, attention.qkv, WIDE), "head_width": attention.head_width}
        if theta := attention.rope_theta:
            if theta not in self._rotations:
                self._rotations[theta] = self._constants(np.hstack(attention.rotations(self._max_tokens)))
            self._step(Kind.ROTATE, WIDE, outputs=2 * attention.width, floats=self._rotations[theta], **fields)
        reach = attention.reach or self._max_tokens
        return self._step(Kind.ATTEND, MIXED, outputs=attention.width, reach=reach, **fields)

    def expand(self, x: int, linear: Linear, activation: Activation, gated: bool) -> int:
        self.linear(x, linear, WIDE)
        floats, inputs = self._constants(np.array(_SIGMOID_TERMS[activation]) / -math.log(2)), len(linear.weight)
        return self._step(Kind.ACTIVATE, WIDE, inputs=inputs, outputs=inputs // 2 if gated else inputs, floats=floats)

    def linear(self, x: int, linear: Linear, target: int = UPDATE) -> int:
        factors, integers, scales = self._quantizer.next_matrix(linear.weight)
        (inputs, outputs), weights = integers.shape, sum(map(len, self._weights))
        panels = integers.reshape(inputs // 4, 4, outputs // PANEL, PANEL).transpose(2, 0, 3, 1)
        self._weights.append(panels.ravel().view(np.int32))
        bias = np.zeros(outputs) if linear.bias is None else linear.bias
        floats = self._constants(factors, scales, integers.sum(axis=0) * scales, bias)
        return self._step(Kind.LINEAR, target, source=x, inputs=inputs, outputs=outputs, floats=floats, weights=weights)

    def _step(self, kind: Kind, target: int, **fields: int) -> int:
        step = np.zeros((), STEP)
        for name, value in {"kind": kind, "target": target, **fields}.items():
            step[name] = value
        self._steps.append(step)
        return target

    def _constants(self, *parts: Array | float) -> int:
        """Store the parts end to end, and return where they start."""
        start, values = (
            sum(map(len, self._floats)),
            np.concatenate([np.ravel(part) for part in parts], dtype=np.float32),
        )
        self._floats.append(np.pad(values, (0, -len(values) % _CACHE_LINE_FLOATS)))
        return start
