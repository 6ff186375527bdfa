"""A USearch graph over a very large segment's first rows, in a file of its own. A graph that is saved never changes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from usearch.index import Index

from hived.index.kernel import Array, Floats, Ints

_EXPANSION_ADD = 96
_EXPANSION_SEARCH = 32
# In the graph every vector has one scale, so that a plain distance ranks them: a sixth faster than a cosine. The scale
# puts the end of int8's range at about five times a component's usual size.
_STEPS = 24.5
_LINKED_AT_ONCE = 256


class Graph:
    def __init__(self, path: Path, dimensions: int) -> None:
        path.stat()  # USearch would report a missing file as a RuntimeError.
        self._index = _empty(dimensions)
        self._index.view(path)
        self._index.expansion_search = _EXPANSION_SEARCH  # type: ignore[misc]

    def search(self, vector: Array, scale: Floats, count: int) -> Ints:
        """Row numbers, given one int8 vector as a matrix."""
        return self._index.search(_rescaled(vector, scale), count, threads=1).keys.view(np.int64)


def link(vectors: Array, scales: Floats, earlier: Path | None, check: Callable[[], None]) -> bytes:
    """The file of a graph over all the vectors, which extends an earlier one. `check` may raise to stop it."""
    index = _empty(vectors.shape[1])
    if earlier:
        index.load(earlier)
        index.expansion_add = _EXPANSION_ADD  # type: ignore[misc]
    for start in range(len(index), len(vectors), _LINKED_AT_ONCE):
        check()
        some = slice(start, min(start + _LINKED_AT_ONCE, len(vectors)))
        index.add(np.arange(some.start, some.stop), _rescaled(vectors[some], scales[some]), threads=1)
    # Saved to memory, because USearch does not report a write that fails.
    return index.save() or b""


def _empty(dimensions: int) -> Index:
    return Index(ndim=dimensions, metric="l2sq", dtype="i8", expansion_add=_EXPANSION_ADD, enable_key_lookups=False)


def _rescaled(vectors: Array, scales: Floats) -> Array:
    scaled = vectors * (scales * (_STEPS * vectors.shape[1] ** 0.5))[:, None]
    rounded: Array = np.minimum(np.maximum(np.rint(scaled), -127), 127).astype(np.int8)
    return rounded
