"""Nearest rows by cosine: an exact scan when few rows pass the filter, and a USearch graph when many do.

Vectors are held as int8, each scaled to use the whole range, which moves a cosine by under 0.002. Rows are only ever
appended. The graph holds the first `linked` of them, and the rest are scanned until they join it.
"""

from typing import NamedTuple

import numkong
import numpy as np
from usearch.index import Index

from hived.index.column import Array, Column, Floats, Mask, Rows, best

# A scan of this many rows costs about as much as a search of the graph.
SCAN_ROWS = 8_000
SCANNED_FOR_ONE_FETCHED = 60
_EXPANSION_ADD = 96
_EXPANSION_SEARCH = 32
# In the graph every vector has one scale, so that a plain distance ranks them: a sixth faster than a cosine. The scale
# puts the end of int8's range at about five times a component's usual size.
_GRAPH_STEPS = 24.5


class Codes(NamedTuple):
    """Unit vectors as `values * scales`."""

    values: Array
    scales: Array

    @classmethod
    def of(cls, vectors: Array) -> "Codes":
        scaled = vectors.astype(np.float32)
        scaled *= 127 / np.maximum.reduce(np.abs(scaled), axis=1, keepdims=True)
        np.rint(scaled, out=scaled)
        return cls(scaled.astype(np.int8), np.vecdot(scaled, scaled) ** -0.5)

    def for_graph(self) -> Array:
        scaled = self.values * (self.scales * (_GRAPH_STEPS * self.values.shape[1] ** 0.5))[:, None]
        rounded: Array = np.minimum(np.maximum(np.rint(scaled), -127), 127).astype(np.int8)
        return rounded


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self._values = Column(np.int8, dimensions)
        self._scales = Column(np.float32)
        self._sum = np.zeros(dimensions)
        self._counted = 0
        self._note_mean()
        self._graph: Index | None = None
        self.linked = 0
        # Cleared while another thread holds the graph for long, since a search would wait for it.
        self.graph_is_free = True

    def __len__(self) -> int:
        return len(self._scales.values)

    def add(self, new: Codes) -> None:
        self._values.extend(new.values)
        self._scales.extend(new.scales)
        self._sum += np.einsum("i,ij->j", new.scales, new.values)
        self._counted += len(new.scales)
        self._note_mean()

    def remove(self, rows: Rows) -> None:
        """Takes rows out of the mean. They stay, for the caller's mask to hide."""
        values, scales = self.codes(rows)
        self._sum -= np.einsum("i,ij->j", scales, values)
        self._counted -= len(rows)
        self._note_mean()

    def _note_mean(self) -> None:
        mean = self._sum / max(self._counted, 1)
        self._mean_length = float(np.linalg.norm(mean))
        self._mean = Codes.of(mean[None] if self._mean_length else np.ones((1, len(mean))))

    def codes(self, rows: Rows | slice = slice(None)) -> Codes:
        values = self._values.values
        return Codes(values[rows] if isinstance(rows, slice) else values.take(rows, axis=0), self._scales.values[rows])

    def cosines(self, question: Codes, rows: Rows | slice) -> Floats:
        """Between the rows and the one vector in `question`."""
        return _cosines(question, self.codes(rows))

    def cosines_and_typicality(self, question: Codes, rows: Rows) -> tuple[Floats, Floats]:
        """The second is how far each row's mean cosine to the live rows is above the mean of all such cosines."""
        codes = self.codes(rows)
        return _cosines(question, codes), (_cosines(self._mean, codes) - self._mean_length) * self._mean_length

    def mutual_cosines(self, rows: Rows, first: int) -> Floats:
        """Between each of the rows and each of the first few of them."""
        values, scales = self.codes(rows)
        dots = np.asarray(numkong.dots_packed(values, numkong.dots_pack(values[:first], dtype="int8")))
        cosines: Floats = dots.astype(np.float32) * scales[:first] * scales[:, None]
        return cosines

    def nearest(self, question: Codes, admitted: Mask | None, passing: int, count: int) -> tuple[Rows, str]:
        """At least the best `count` of the `passing` admitted rows, in no order, and the plan that found them."""
        linked = self.linked
        # The graph cannot filter, so it fetches more as the filter passes less.
        fetch = -(-count * len(self) // max(passing, 1))
        if (
            self._graph is None
            or not self.graph_is_free
            or passing <= max(SCAN_ROWS, SCANNED_FOR_ONE_FETCHED * fetch)
            or linked < SCAN_ROWS
        ):
            return self._scan(question, admitted, 0, count), "scan"
        rows = self._graph.search(question.for_graph(), fetch, threads=1).keys.astype(np.intp)
        if admitted is not None:
            rows = rows[admitted[rows]][:count]
            if 2 * len(rows) < count:
                return self._scan(question, admitted, 0, count), "graph+scan"
        if linked < len(self):
            rows = np.concatenate((rows[rows < linked], self._scan(question, admitted, linked, count)))
        return rows, "graph"

    def _scan(self, question: Codes, admitted: Mask | None, start: int, count: int) -> Rows:
        if admitted is None:
            return start + best(self.cosines(question, slice(start, None)), count)
        rows = start + admitted[start:].nonzero()[0]
        if 2 * len(rows) < len(self) - start:
            return rows[best(self.cosines(question, rows), count)]
        return rows[best(self.cosines(question, slice(start, None))[rows - start], count)]

    @property
    def unlinked(self) -> int:
        """Rows that should join the graph. A small collection has none."""
        return len(self) - self.linked if len(self) > SCAN_ROWS else 0

    def link(self, count: int) -> None:
        """Links the next rows. One other thread may do this beside the owner; keep it short, since searches wait."""
        if self._graph is None:
            self._graph = self._new_graph()
        start = self.linked
        end = min(start + count, len(self))
        if len(values := self.codes(slice(start, end)).for_graph()):
            self._graph.add(np.arange(start, start + len(values)), values, threads=1)
            self.linked = start + len(values)

    def graph_bytes(self) -> bytes:
        """For any thread, while no rows are being linked."""
        return (self._graph.save() or b"") if self._graph is not None and self.linked else b""

    def load_graph(self, saved: bytes) -> None:
        if saved:
            self._graph = self._new_graph()
            self._graph.load(saved)
            self._graph.expansion_add, self._graph.expansion_search = _EXPANSION_ADD, _EXPANSION_SEARCH  # type: ignore[misc]
            self.linked = len(self._graph)

    def size_bytes(self) -> int:
        width = int(self._values.values.shape[1])
        return len(self) * (width + 4) + self.linked * (width + 170)

    def _new_graph(self) -> Index:
        return Index(
            ndim=self._values.values.shape[1],
            metric="l2sq",
            dtype="i8",
            expansion_add=_EXPANSION_ADD,
            expansion_search=_EXPANSION_SEARCH,
        )


def _cosines(question: Codes, rows: Codes) -> Floats:
    if not len(rows.scales):
        return rows.scales
    dots = np.asarray(numkong.cdist(question.values, rows.values, "dot", out_dtype="float32"))[0]
    cosines: Floats = dots * rows.scales * question.scales[0]
    return cosines
