"""The merge policy, and merging. A merge reads segments and makes a new one, so searches go on beside it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Ints
from hived.index.manifest import Segment
from hived.index.rows import Rows
from hived.index.searcher import Searcher

# A search of a graph costs about as much as comparing this many sketches.
GRAPH_ROWS = 150_000
# While writes keep coming, merges wait for this many segments.
BUSY_SEGMENTS = 12
# A segment takes in the smaller ones once they have this share of its rows. The first keeps the cost of an import low.
_BUSY_SHARE, _QUIET_SHARE = 1, 1 / 16
_WASTEFUL_SHARE = 0.25


def is_wasteful(segment: Segment) -> bool:
    return segment.deleted_count > _WASTEFUL_SHARE * segment.size


def next_merge(segments: Sequence[Segment], *, quiet: bool) -> Sequence[Segment]:
    """Which of the segments, given largest first, to merge now. `quiet` says that writes have paused."""
    if not quiet and len(segments) < BUSY_SEGMENTS:
        return ()
    smaller = sum(segment.size for segment in segments)
    for place, segment in enumerate(segments):
        smaller -= segment.size
        outgrown = smaller >= segment.size * (_QUIET_SHARE if quiet else _BUSY_SHARE)
        if outgrown or is_wasteful(segment) or (quiet and segment.data is not None):
            return segments[place:]
    return ()


def next_to_link(segments: Sequence[Segment], *, quiet: bool) -> Segment | None:
    """A segment with so many rows outside a graph that searches are slower for it."""
    for segment in segments:
        allowed = (GRAPH_ROWS // 4 if segment.graph else GRAPH_ROWS) if quiet else max(3 * GRAPH_ROWS, segment.linked)
        if segment.size - segment.linked >= allowed:
            return segment
    return None


class Merge(NamedTuple):
    sources: Sequence[Segment]
    # The first source's rows keep their numbers, deleted ones too, so that its graph serves the new segment.
    keeps_graph: bool
    only_links: bool = False  # The one source stays as it is, and gets a graph over all its rows.

    @classmethod
    def of(cls, sources: Sequence[Segment]) -> "Merge":
        return cls(sources, bool(sources[0].graph) and not is_wasteful(sources[0]))

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)

    @property
    def files(self) -> set[str]:
        return {name for source in self.sources for name in source.files}

    def rows(self, searcher: Searcher) -> Rows:
        parts = [Rows.in_segment(searcher.data(source)) for source in self.sources]
        for place, source in enumerate(self.sources):
            if self._drops_rows(place) and source.deleted is not None:
                parts[place] = parts[place].only(~source.deleted)
        return Rows.joined(parts)

    def deleted(self, current: Sequence[Segment]) -> Ints:
        """The numbers of the new segment's rows that are deleted, given the sources as they are now."""
        now = {segment.name: segment.deleted for segment in current}
        flags = []
        for place, source in enumerate(self.sources):
            deleted = np.zeros(source.size, np.bool_) if (marks := now[source.name]) is None else marks
            flags.append(
                deleted[~source.deleted] if self._drops_rows(place) and source.deleted is not None else deleted
            )
        return np.concatenate(flags).nonzero()[0]

    def _drops_rows(self, place: int) -> bool:
        return place > 0 or not self.keeps_graph
