"""A manifest's segments, mapped and ready to search. A searcher never changes, so a recall sees a commit whole or not
at all.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hived.domain.memory import NEVER
from hived.index import files
from hived.index.graph import Graph
from hived.index.kernel import Array, Floats, Ints, add_to, kernel, long_kernel, new_set, pointer
from hived.index.layout import HEADER, ROW_BYTES, SECTIONS, address_of, is_deleted, read_text, row_at, vector_of
from hived.index.manifest import Manifest, Segment
from hived.index.postings import WeighedTerms, nominate
from hived.index.selection import NOTHING, UNLISTED, RowFilter, Selection, select
from hived.index.vectors import nearest

# From each of the two searches. A payload of the default size holds about 50 short entries.
CANDIDATES = 80
# How much further a graph is searched to get past a crowd of near-identical rows.
_PAST_A_CROWD = 4


class Probe(NamedTuple):
    """A question, or one window of a long one, ready for one searcher."""

    words: WeighedTerms
    vector: Array
    scale: float
    doubt: float  # How much of its similarity to disregard.
    gain: float  # Its similarities are multiplied by this.
    candidates: int  # From each of the two searches.


class _Opened(NamedTuple):
    data: Array
    header: bytes  # With addresses in place of offsets.


class Searcher:
    def __init__(self, manifest: Manifest, folder: Path | None = None, earlier: "Searcher | None" = None) -> None:
        """Raises FileNotFoundError if a later manifest has replaced this one. It shares what `earlier` has mapped."""
        self.manifest = manifest
        self._folder = folder
        opened, graphs = (earlier._opened, earlier._graphs) if earlier else ({}, {})
        self._opened: dict[str, _Opened] = {
            each.name: opened.get(each.name) or self._open(each) for each in manifest.segments
        }
        # What kernels take: the header of each segment.
        self.segments: Array = np.frombuffer(bytearray().join(each.header for each in self._opened.values()), HEADER)
        self._graphs: dict[str, Graph] = {}
        for index, segment in enumerate(manifest.segments):
            if segment.deleted is not None:
                header = self.segments[index]
                header["deleted"], header["deleted_count"] = segment.deleted.ctypes.data, segment.deleted_count
            if segment.graph:
                assert folder
                header = self.segments[index]
                header["linked"] = segment.linked
                graph = graphs.get(segment.graph) or Graph(folder / segment.graph, int(header["dimensions"]))
                self._graphs[segment.graph] = graph

    @property
    def size_bytes(self) -> int:
        return sum(len(each.data) for each in self._opened.values())

    @property
    def dimensions(self) -> int:
        return int(self.segments[0]["dimensions"])

    def data(self, segment: Segment) -> Array:
        return self._opened[segment.name].data

    def select(self, wanted: RowFilter, *, list_all: bool = False) -> Selection:
        return select(self.segments, wanted, list_all)

    def candidates(self, probes: Sequence[Probe], wanted: RowFilter, among: Selection) -> tuple[Ints, str]:
        """The best rows by meaning and the best by words, each once, and the plan of the vector search."""
        rows, plan = NOTHING, "scan"
        for probe in probes:
            by_meaning, plan = self.nearest(probe.vector, probe.scale, wanted, among, probe.candidates)
            if among.size <= probe.candidates:
                return by_meaning, plan
            rows = union(rows, by_meaning, nominate(self.segments, wanted, among, probe.words, probe.candidates))
        return rows, plan

    def nearest(self, vector: Array, scale: float, wanted: RowFilter, among: Selection, count: int) -> tuple[Ints, str]:
        """About the nearest `count` of the selected rows, in no order, and the plan that found them."""
        past_a_crowd = len(wanted.unlike) > 0
        from_graphs = NOTHING
        if self._graphs:
            fetched = max(count, CANDIDATES // 2) * (_PAST_A_CROWD if past_a_crowd else 1)
            from_graphs = self._search_graphs(vector, np.array([scale], np.float32), among, fetched)
        rows, fell_short = nearest(self.segments, wanted, among, vector, from_graphs, count)
        plan = "graph" if len(from_graphs) else "scan"
        # The filter hides the question's whole neighbourhood. A crowd is not worth listing a very large segment for.
        if fell_short and not (past_a_crowd and len(from_graphs)):
            rows, _ = nearest(self.segments, wanted, self.select(wanted, list_all=True), vector, NOTHING, count)
            plan = "graph+scan" if len(from_graphs) else "scan"
        return rows, plan

    def near_row(self, row: int, wanted: RowFilter, among: Selection, count: int) -> Ints:
        """About the nearest `count` of the selected rows to a stored one, which may be among them."""
        return self.nearest(*_vector(row, self.dimensions), wanted, among, count)[0]

    def rows_of(self, serials: Collection[int]) -> Ints:
        """The addresses of these memories' rows, but for deleted ones."""
        return _rows_of(self.segments, np.fromiter(serials, np.int64, len(serials)))

    def deletions_of(self, serials: Collection[int]) -> dict[str, Ints]:
        """The same, as an edit names them."""
        rows = self.rows_of(serials) if serials else NOTHING
        deletions = {}
        for segment, first in zip(self.manifest.segments, self.segments["rows"].tolist(), strict=True):
            if len(rows) and len(own := rows[(rows >= first) & (rows < first + ROW_BYTES * segment.size)]):
                deletions[segment.name] = (own - first) // ROW_BYTES
        return deletions

    def entries(self, rows: Ints) -> list[str]:
        return [entry.decode() for entry in _split(*read_text(rows, False, NEVER))]

    def records(self, rows: Ints) -> list[bytes]:
        return _split(*read_text(rows, True, NEVER))

    def joined_records(self, rows: Ints, most_bytes: int) -> bytes | None:
        """None if they are longer than that."""
        text, _ = read_text(rows, True, most_bytes)
        return text.tobytes() if len(text) or not len(rows) else None

    def checksum(self, now: int) -> int:
        """Equals the store's when the two agree."""
        return _checksum(self.segments, now)

    def _open(self, segment: Segment) -> _Opened:
        if segment.data is None:
            assert self._folder
            data = files.mapped(self._folder / segment.name)
        else:
            data = np.frombuffer(segment.data, np.uint8)
        header = data[: HEADER.itemsize].view(np.int64).copy()
        header[: len(SECTIONS)] += data.ctypes.data
        return _Opened(data, header.tobytes())

    def _search_graphs(self, vector: Array, scale: Floats, among: Selection, count: int) -> Ints:
        found = [NOTHING]
        for index, segment in enumerate(self.manifest.segments):
            if segment.graph and (plan := among.plans[index])["start"] == UNLISTED:
                # A graph cannot filter, so it fetches more as the filter passes less.
                numbers = self._graphs[segment.graph].search(vector[None], scale, count * segment.size // plan["size"])
                found.append(self.segments["rows"][index] + ROW_BYTES * numbers)
        return np.concatenate(found)


def _split(text: Array, ends: Ints) -> list[bytes]:
    whole, stops = text.tobytes(), ends.tolist()
    return [whole[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


@kernel
def _vector(row: int, dimensions: int) -> tuple[Array, float]:
    vector = np.empty(dimensions, np.int8)
    for index in range(dimensions):
        vector[index] = vector_of(row)[index]
    return vector, row_at(row).scale


@kernel
def union(first: Ints, second: Ints, third: Ints) -> Ints:
    """Each row once, in the order met."""
    size = len(first) + len(second) + len(third)
    rows, seen, count = np.empty(size, np.int64), new_set(size), 0
    for each in (first, second, third):
        for address in each:
            rows[count] = address
            count += add_to(seen, address)
    return rows[:count]


@long_kernel
def _checksum(segments: Array, now: int) -> int:
    total = 0
    for index in range(len(segments)):
        for number in range(segments[index].size):
            row = row_at(address_of(segments[index], number))
            if row.part == 0 and row.expiry > now and not is_deleted(segments[index], number):
                total += row.serial + row.written + row.importance + abs(row.time) % 1_000_003
    return total


@kernel
def _rows_of(segments: Array, serials: Ints) -> Ints:
    found = [0][:0]
    for serial in serials:
        for index in range(len(segments)):
            segment = segments[index]
            by_serial, start, stop = pointer(segment.by_serial, np.int32), 0, segment.size
            while start < stop:
                middle = (start + stop) >> 1
                if row_at(address_of(segment, by_serial[middle])).serial < serial:
                    start = middle + 1
                else:
                    stop = middle
            while start < segment.size and row_at(address_of(segment, by_serial[start])).serial == serial:
                if not is_deleted(segment, by_serial[start]):
                    found.append(address_of(segment, by_serial[start]))
                start += 1
    return np.array(found, np.int64)
