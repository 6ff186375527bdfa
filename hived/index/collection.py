"""A searchable collection of passages, numbered as rows in the order added. A removed row keeps its number."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hived.index.column import Array, Column, Mask, Rows, distinct
from hived.index.postings import Postings, TermLists, WeighedTerms
from hived.index.vectors import Codes, Vectors
from hived.index.words import foreign_share, terms

# From each of the two searches. A payload of the default size holds about 50 short entries.
CANDIDATES = 80


class NewRows(NamedTuple):
    """Passages ready to add. Making them is most of the work, and any thread can do it."""

    words: TermLists
    codes: Codes

    @classmethod
    def of(cls, texts: Iterable[str], vectors: Array) -> "NewRows":
        return cls(TermLists.of(map(terms, texts)), Codes.of(vectors))


class Probe(NamedTuple):
    """A question, or one window of a long one, ready to search one collection as it is now."""

    words: WeighedTerms
    vector: Codes
    foreign_share: float


class Selection(NamedTuple):
    """The live rows that a search may return. No mask means every row."""

    mask: Mask | None
    size: int


class Collection:
    def __init__(self, dimensions: int) -> None:
        self.vectors = Vectors(dimensions)
        self.postings = Postings()
        self.live = Column(np.bool_)
        self.removed = 0

    def __len__(self) -> int:
        return len(self.live.values)

    def add(self, new: NewRows) -> None:
        self.vectors.add(new.codes)
        self.postings.add(new.words)
        self.live.extend(np.ones(len(new.words.sizes), np.bool_))

    def remove(self, rows: Rows) -> None:
        rows = rows[self.live.values[rows]]
        if len(rows):
            self.live.values[rows] = False
            self.vectors.remove(rows)
            self.postings.remove(rows)
            self.removed += len(rows)

    def select(self, wanted: Mask | None = None) -> Selection:
        if wanted is None:
            return Selection(self.live.values if self.removed else None, len(self) - self.removed)
        mask = wanted & self.live.values
        return Selection(mask, int(np.count_nonzero(mask)))

    def probes(self, texts: Sequence[str], vectors: Array) -> list[Probe]:
        return [
            Probe(self.postings.weigh(terms(text)), Codes.of(vectors[n : n + 1]), foreign_share(text))
            for n, text in enumerate(texts)
        ]

    def candidates(self, probes: Sequence[Probe], among: Selection) -> tuple[Rows, str]:
        """The best rows by meaning and the best by words, in order of row, and the plan of the vector search."""
        if among.size <= CANDIDATES:
            return (np.arange(among.size) if among.mask is None else among.mask.nonzero()[0]), "scan"
        found, plan = [], "scan"
        for probe in probes:
            nearest, plan = self.vectors.nearest(probe.vector, among.mask, among.size, CANDIDATES)
            found += [nearest, self.postings.nominate(probe.words, among.mask, CANDIDATES)]
        return distinct(np.concatenate(found)), plan

    def size_bytes(self) -> int:
        return self.vectors.size_bytes() + self.postings.size_bytes()
