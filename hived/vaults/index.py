"""One organisation's vault passages, searchable. Derived from the store, and owned by the event loop.

It is a collection of its own, so vaults never move the word statistics of memories, nor another organisation's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hived import pacing
from hived.index.collection import Collection, NewRows
from hived.index.column import Array, Column
from hived.index.relevance import Calibration, assess, gate
from hived.payload.tokens import TokenCounter
from hived.vaults.passages import Passage
from hived.vaults.section import passage_entry


class Prepared(NamedTuple):
    """Passages ready to add. Making them is most of the work, and any thread can do it."""

    passages: Sequence[Passage]
    rows: NewRows
    tokens: list[int]

    @classmethod
    def of(cls, label: str, passages: Sequence[Passage], vectors: Array, counter: TokenCounter) -> "Prepared":
        tokens = [counter.count(passage_entry(label, passage)) for passage in pacing.in_thread(passages)]
        return cls(passages, NewRows.of((each.searched for each in pacing.in_thread(passages)), vectors), tokens)


class VaultIndex:
    def __init__(self, dimensions: int) -> None:
        self.collection = Collection(dimensions)
        # The digest of the copy that a source's rows reflect, once they all do.
        self.versions: dict[str, int] = {}
        self._rows: dict[str, dict[Passage, int]] = defaultdict(dict)
        self._passages: dict[int, tuple[str, Passage]] = {}
        self._numbers: dict[str, int] = {}
        self._owners = Column(np.int32)
        self._tokens = Column(np.int32)

    @property
    def is_mostly_removed(self) -> bool:
        return 2 * self.collection.removed > len(self.collection)

    def passages(self, source: str) -> dict[Passage, int]:
        return self._rows[source].copy()

    def add(self, source: str, new: Prepared) -> None:
        for row, passage in enumerate(new.passages, len(self.collection)):
            self._rows[source][passage] = row
            self._passages[row] = source, passage
        self.collection.add(new.rows)
        self._owners.extend(np.full(len(new.passages), self._numbers.setdefault(source, len(self._numbers)), np.int32))
        self._tokens.extend(np.array(new.tokens, np.int32))

    def remove(self, source: str, passages: Iterable[Passage]) -> None:
        self.versions.pop(source, None)
        rows = [self._rows[source].pop(passage) for passage in passages]
        for row in rows:
            del self._passages[row]
        self.collection.remove(np.array(rows, np.intp))

    def __getitem__(self, row: int) -> tuple[str, Passage]:
        """A row's source and passage."""
        return self._passages[row]

    def search(
        self, sources: Iterable[str], windows: Sequence[str], vectors: Array, calibration: Calibration
    ) -> Iterable[tuple[int, int]]:
        """The relevant rows of those sources, best first, each with the tokens in its entry."""
        wanted = np.zeros(len(self._numbers), np.bool_)
        wanted[[self._numbers[source] for source in sources if source in self._numbers]] = True
        among = self.collection.select(None if wanted.all() else wanted[self._owners.values])
        if not among.size:
            return ()
        probes = self.collection.probes(windows, vectors)
        rows, _ = self.collection.candidates(probes, among)
        found = assess(self.collection, probes, rows, calibration)
        relevant = gate(found, among.size)
        rows = rows[relevant][np.argsort(-found.score[relevant], kind="stable")]
        return zip(rows.tolist(), self._tokens.values[rows].tolist(), strict=True)
