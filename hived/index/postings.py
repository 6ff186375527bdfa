"""BM25 over one collection's rows, with that collection's statistics alone.

Postings (the rows of each term) find candidates. The forward lists (the terms of each row) score any rows exactly,
keep the statistics true when rows are removed, and are all that a snapshot needs.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from hived.index.column import Array, Column, Floats, Mask, Rows, best
from hived.index.words import IDENTIFIER

# The usual values for short passages, where length says little.
K1 = 0.9
B = 0.4
# Commoner terms past this many postings still count in scores, but nominate no candidates.
POSTINGS_READ = 8_000
_UNSEEN_ROWS = 10

_POSTING = np.dtype([("row", np.int32), ("impact", np.float32)])


class TermLists(NamedTuple):
    """The terms of some rows, end to end. It needs no index, so any thread can make one."""

    vocabulary: list[str]
    terms: Array  # Positions in `vocabulary`.
    counts: Array  # How often each occurs in its row.
    sizes: Array  # How many belong to each row.

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> "TermLists":
        vocabulary: dict[str, int] = {}
        terms: list[int] = []
        counts: list[int] = []
        sizes: list[int] = []
        for row in rows:
            counted = Counter(row)
            terms += [vocabulary.setdefault(term, len(vocabulary)) for term in counted]
            counts += counted.values()
            sizes.append(len(counted))
        capped = np.minimum(np.array(counts, np.int32), 255).astype(np.uint8)
        return cls(list(vocabulary), np.array(terms, np.int32), capped, np.array(sizes, np.int32))


class WeighedTerms(NamedTuple):
    """A question's terms that occur in the collection, and their IDFs."""

    ids: Rows
    weights: Floats
    identifiers: Mask | None  # None when it has none.
    total_weight: float  # Of all its terms, those that occur nowhere included.


class WordScores(NamedTuple):
    bm25: Floats
    coverage: Floats  # The IDF-weighted share of the question's terms that the row holds.
    identified: Floats  # The same, counting only identifiers.


class Postings:
    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._postings: list[bytearray] = []
        self._frequency = Column(np.int32)  # Live rows that hold each term.
        self._terms = Column(np.int32)
        self._counts = Column(np.uint8)
        self._starts = Column(np.int64)
        self._sizes = Column(np.int32)
        self._lengths = Column(np.float32)
        self._live_rows = 0
        self._live_length = 0.0
        self._row_scratch = Column(np.int32)
        self._term_scratch = Column(np.int32)  # All zero between calls.

    def add(self, new: TermLists) -> None:
        first_row, known = len(self._sizes.values), len(self._ids)
        ids = np.array([self._ids.setdefault(term, len(self._ids)) for term in new.vocabulary], np.int32)
        self._postings += [bytearray() for _ in range(len(self._ids) - known)]
        for by_term in (self._frequency, self._term_scratch):
            by_term.extend(np.zeros(len(self._ids) - known, np.int32))

        owners = np.arange(len(new.sizes)).repeat(new.sizes)
        lengths = np.bincount(owners, new.counts, len(new.sizes)).astype(np.float32)
        self._starts.extend(len(self._terms.values) + new.sizes.cumsum() - new.sizes)
        self._terms.extend(ids[new.terms])
        self._counts.extend(new.counts)
        self._sizes.extend(new.sizes)
        self._lengths.extend(lengths)
        self._row_scratch.extend(new.sizes)
        self._live_rows += len(lengths)
        self._live_length += float(lengths.sum(dtype=np.float64))

        postings = np.empty(len(owners), _POSTING)
        postings["row"] = owners + first_row
        postings["impact"] = self._saturated(new.counts, lengths[owners])
        packed = memoryview(postings.view(np.int64)[new.terms.argsort()].tobytes())
        added = np.bincount(new.terms, minlength=len(ids))
        self._frequency.values[ids] += added
        start = 0
        for term, end in zip(ids.tolist(), (added.cumsum() * _POSTING.itemsize).tolist(), strict=True):
            self._postings[term] += packed[start:end]
            start = end

    def remove(self, rows: Rows) -> None:
        """Takes live rows out of the statistics. Their postings stay, for the caller's mask to hide."""
        np.subtract.at(self._frequency.values, self._terms.values[self._positions(rows)[0]], np.int32(1))
        self._live_rows -= len(rows)
        self._live_length -= float(self._lengths.values[rows].sum(dtype=np.float64))

    def weigh(self, terms: Iterable[str]) -> WeighedTerms:
        """Rarest first."""
        found, total = [], 0.0
        frequencies = self._frequency.values
        for term in dict.fromkeys(terms):
            term_id = self._ids.get(term)
            frequency = 0 if term_id is None else frequencies.item(term_id)
            weight = _idf(frequency, self._live_rows)
            total += weight
            if frequency:
                found.append((weight, term, term_id))
        found.sort(reverse=True)
        identifiers = [term[0] == IDENTIFIER for _, term, _ in found]
        return WeighedTerms(
            np.array([term_id for _, _, term_id in found], np.intp),
            np.array([weight for weight, _, _ in found], np.float32),
            np.array(identifiers) if any(identifiers) else None,
            total,
        )

    def nominate(self, question: WeighedTerms, admitted: Mask | None, count: int) -> Rows:
        """About the best `count` of the admitted rows."""
        lists: list[bytearray] = []
        sizes: list[int] = []
        room = POSTINGS_READ
        for term in question.ids.tolist():
            size = len(self._postings[term]) // _POSTING.itemsize
            if (room := room - size) < 0 and lists:
                break
            lists.append(self._postings[term])
            sizes.append(size)
        postings = np.frombuffer(b"".join(lists), _POSTING)
        rows = postings["row"].astype(np.intp)
        gains = postings["impact"] * question.weights[: len(lists)].repeat(sizes)
        if admitted is not None:
            passing = admitted.take(rows).nonzero()[0]
            rows, gains = rows.take(passing), gains.take(passing)
        # One of a row's postings wins its place in the scratch column and collects the others' gains, so that the
        # cost follows the postings read and not the rows stored.
        scratch = self._row_scratch.values
        scratch[rows] = np.arange(len(rows), dtype=np.int32)
        return rows[best(np.bincount(scratch.take(rows), gains), count)]

    def score(self, question: WeighedTerms, rows: Rows) -> WordScores:
        positions, owners = self._positions(rows)
        scratch = self._term_scratch.values
        scratch[question.ids] = np.arange(1, len(question.ids) + 1)
        places = scratch.take(self._terms.values.take(positions))
        scratch[question.ids] = 0
        hits = (places != 0).nonzero()[0]
        owners, places = owners.take(hits), places.take(hits) - 1
        weights = question.weights.take(places)
        counts = self._counts.values.take(positions.take(hits))
        saturated = self._saturated(counts, self._lengths.values.take(rows).take(owners))
        shares = weights / (question.total_weight or 1)
        return WordScores(
            np.bincount(owners, weights * saturated, len(rows)),  # type: ignore[arg-type]
            np.bincount(owners, shares, len(rows)),  # type: ignore[arg-type]
            np.zeros(len(rows))
            if question.identifiers is None
            else np.bincount(owners, shares * question.identifiers.take(places), len(rows)),  # type: ignore[arg-type]
        )

    def term_lists(self) -> TermLists:
        """Every row, removed ones too. Later changes leave the result as it is."""
        return TermLists(list(self._ids), self._terms.values, self._counts.values, self._sizes.values)

    def size_bytes(self) -> int:
        return 14 * len(self._terms.values) + 200 * len(self._ids) + 20 * len(self._sizes.values)

    def _positions(self, rows: Rows) -> tuple[Rows, Rows]:
        """Where the rows' terms are in the forward lists, and for each which of the rows it belongs to."""
        sizes = self._sizes.values.take(rows).astype(np.intp)
        owners = np.arange(len(rows)).repeat(sizes)
        shifts = self._starts.values.take(rows) - sizes.cumsum() + sizes
        return np.arange(len(owners)) + shifts.take(owners), owners

    def _saturated(self, counts: Array, lengths: Array) -> Array:
        per_length = K1 * B * self._live_rows / (self._live_length or 1)
        counts = counts.astype(np.float32)
        saturated: Array = counts * (K1 + 1) / (lengths * per_length + K1 * (1 - B) + counts)
        return saturated


def _idf(frequency: int, rows: int) -> float:
    # In a handful of rows every word that occurs would look common, so pretend that there are a few more.
    return log((rows + _UNSEEN_ROWS) / (frequency + 0.5))
