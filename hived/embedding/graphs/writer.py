"""The few operations that every supported model is made of."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Activation = Literal["gelu", "silu"]
Value = TypeVar("Value")  # How a writer refers to a result, which has a row for each token.


class Linear(NamedTuple):
    weight: Array  # (outputs, inputs)
    bias: Array | None = None


class Norm(NamedTuple):
    gain: Array
    bias: Array
    epsilon: float


class Attention(NamedTuple):
    qkv: Linear  # Its outputs are all the queries, then the keys, then the values.
    heads: int
    rope_theta: float | None = None  # The base of rotary positions, if the model has them.
    reach: int | None = None  # In a local layer, how many tokens to either side a token sees.

    @property
    def width(self) -> int:
        return len(self.qkv.weight) // 3

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    def rotations(self, positions: int) -> tuple[Array, Array]:
        """Return the cosines and the sines, each (positions, head_width / 2)."""
        assert self.rope_theta
        angles = np.outer(
            np.arange(positions), self.rope_theta ** (-np.arange(0, self.head_width, 2) / self.head_width)
        )
        return np.cos(angles), np.sin(angles)


class Writer(ABC, Generic[Value]):
    @abstractmethod
    def words(self, table: Array) -> Value:
        """Look up each token's id."""

    @abstractmethod
    def positions(self, table: Array) -> Value:
        """Look up each token's place in its text."""

    @abstractmethod
    def add_and_norm(self, x: Value, residual: Value | None, norm: Norm) -> tuple[Value, Value]:
        """Return the layer norm of the sum, and the sum."""

    @abstractmethod
    def attend(self, x: Value, attention: Attention) -> Value: ...

    @abstractmethod
    def expand(self, x: Value, linear: Linear, activation: Activation, gated: bool) -> Value:
        """The first half of a feed-forward block. If gated, the later half of the outputs multiplies the earlier."""

    @abstractmethod
    def linear(self, x: Value, linear: Linear) -> Value: ...
