"""A NumPy array that grows at its end, and the array types that the index passes around."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Array = NDArray[Any]


class Column:
    """`values` is replaced by each `extend`. An earlier `values` stays valid, but may miss later changes."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._buffer: Array = np.empty((0, *shape), dtype)
        self.values: Array = self._buffer

    def extend(self, new: Array) -> None:
        used, needed = len(self.values), len(self.values) + len(new)
        if needed > len(self._buffer):
            # Pages that are never written take no memory.
            self._buffer = np.empty((2 * needed, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:used] = self.values
        self._buffer[used:needed] = new
        self.values = self._buffer[:needed]


def best(scores: Array, count: int) -> Rows:
    """The positions of the highest scores, in no order."""
    return np.arange(len(scores)) if len(scores) <= count else (-scores).argpartition(count)[:count]


def highest(values: Floats) -> float:
    """Zero for no values. On a short array it takes a fraction of the time of `max`."""
    return float(values.item(values.argmax())) if len(values) else 0


def distinct(rows: Array) -> Rows:
    """Sorted, and several times faster than `np.unique` on a few hundred rows."""
    rows = rows.copy()
    rows.sort()
    return np.concatenate((rows[:1], rows[1:].compress(rows[1:] != rows[:-1])))
