"""What an index consists of at one change number, and the edits from one manifest to the next. All immutable."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Ints, Mask
from hived.index.rows import Rows, seal


class Segment(NamedTuple):
    name: str
    size: int  # In rows.
    data: bytes | None = None  # The bytes of a segment that is only in memory. Any other is in the file of its name.
    deleted: Mask | None = None
    deleted_count: int = 0
    graph: str = ""  # The file of a graph over its first `linked` rows.
    linked: int = 0

    @classmethod
    def in_memory(cls, rows: Rows) -> "Segment":
        return cls(os.urandom(8).hex(), len(rows.rows), b"".join(seal(rows)))

    @property
    def files(self) -> list[str]:
        return [name for name in (self.name if self.data is None else "", self.graph) if name]

    def without(self, numbers: Ints) -> "Segment":
        deleted = np.zeros(self.size, np.bool_) if self.deleted is None else self.deleted.copy()
        deleted[numbers] = True
        return self._replace(deleted=deleted, deleted_count=int(np.count_nonzero(deleted)))


class Edit(NamedTuple):
    change: int
    added: Sequence[Segment] = ()
    dropped: Sequence[str] = ()
    deletions: Mapping[str, Ints] = {}  # Row numbers, by the name of their segment.


class Manifest(NamedTuple):
    change: int = 0
    segments: tuple[Segment, ...] = ()  # The largest first, which are mostly the oldest.

    @property
    def files(self) -> set[str]:
        return {name for segment in self.segments for name in segment.files}

    @property
    def live_rows(self) -> int:
        return sum(segment.size - segment.deleted_count for segment in self.segments)

    def edited(self, edit: Edit) -> "Manifest":
        kept = [
            segment.without(edit.deletions[segment.name]) if segment.name in edit.deletions else segment
            for segment in self.segments
            if segment.name not in edit.dropped
        ]
        return Manifest(edit.change, tuple(sorted([*kept, *edit.added], key=lambda segment: -segment.size)))
