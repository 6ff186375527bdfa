"""Rounds a model's matrices to integers, with a scale for each output."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hived.embedding.graphs.writer import Array


class Quantized(NamedTuple):
    factors: Array  # What to multiply each input by, before it is rounded.
    integers: Array  # (inputs, outputs)
    scales: Array


class Quantizer:
    """A few channels of a model's activations are many times larger than the rest, and would leave the rest a handful
    of levels. Dividing each channel by the root of its usual peak, and multiplying the weights to match, removes about
    three quarters of the error.
    """

    def __init__(self, peaks: Sequence[Array], bits: int) -> None:
        """`peaks` has, for each matrix in the order of use, the peak of each of its inputs."""
        self._peaks, self._top = iter(peaks), 2 ** (bits - 1) - 1

    def next_matrix(self, weight: Array) -> Quantized:
        smoothing = np.sqrt(np.maximum(next(self._peaks), 0.01))
        weight = (weight * smoothing).T
        scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / self._top
        return Quantized(1 / smoothing, np.rint(weight / scales).astype(np.int8), scales)
