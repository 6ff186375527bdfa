"""Rows on their way into a segment, and sealing them into its bytes. Safe from any thread."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Floats, Ints, Mask, kernel, long_kernel
from hived.index.layout import BOUNDS, COUNTS, HEADER, ROW, ROW_BYTES, SECTIONS, quantise
from hived.index.postings import saturated

_ALIGNMENT = 64  # A cache line.
# A smaller segment is always scanned exactly.
SKETCHED_ROWS = 1_024


class Rows(NamedTuple):
    """The sections from which a segment's others are derived."""

    rows: Array
    vectors: Array
    terms: Ints
    entries: Array
    records: Array

    @classmethod
    def of(
        cls,
        fields: Mapping[str, Sequence[int]],
        vectors: Array,
        words: Sequence[bytes],
        tags: Sequence[bytes],
        entries: Sequence[bytes],
        records: Sequence[bytes],
    ) -> "Rows":
        """Each argument has an item for each row. `fields` are ROW's, and words and tags are packed int64."""
        rows, terms = np.zeros(len(vectors), ROW), list(map(bytes.__add__, words, tags))
        values, rows["scale"] = quantise(vectors.astype(np.float32))
        for name, column in fields.items():
            rows[name] = column
        rows["words"], rows["term_count"] = [len(each) // 8 for each in words], [len(each) // 8 for each in terms]
        rows["entry_size"], rows["record_size"] = list(map(len, entries)), list(map(len, records))
        texts = (np.frombuffer(b"".join(parts), np.uint8) for parts in (entries, records))
        return cls(rows, values, np.frombuffer(b"".join(terms), np.int64), *texts)

    @classmethod
    def in_segment(cls, data: Array) -> "Rows":
        """Views of a segment's bytes."""
        header = data[: HEADER.itemsize].view(HEADER)[0]

        def section(name: str, count: int) -> Array:
            return np.frombuffer(data, SECTIONS[name], int(count), header[name])

        rows = section("rows", header["size"])
        return cls(
            rows,
            section("vectors", len(rows) * header["dimensions"]).reshape(len(rows), -1),
            section("terms", rows["term_count"].sum()),
            section("entries", rows["entry_size"].sum()),
            section("records", rows["record_size"].sum()),
        )

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, kept: Mask) -> "Rows":
        rows = self.rows
        return Rows(
            rows[kept],
            self.vectors[kept],
            self.terms[kept.repeat(rows["term_count"])],
            self.entries[kept.repeat(rows["entry_size"])],
            self.records[kept.repeat(rows["record_size"])],
        )


def seal(new: Rows) -> list[memoryview]:
    """The bytes of a segment that holds these rows, in pieces. There must be at least one row."""
    rows = new.rows.copy()
    shared = rows["user"] == 0
    threaded = ((rows["thread"] != 0) & (rows["part"] == 0)).nonzero()[0]
    if len(threaded) > 1:
        threaded = threaded[np.lexsort((rows["serial"][threaded], rows["thread"][threaded]))]
    centre, shared_sum, sketches = _sketch(rows, new.vectors)
    owners = np.arange(len(rows), dtype=np.int32).repeat(rows["term_count"])
    keys = new.terms ^ rows["user"].take(owners)
    vocabulary, starts, postings, impacts = _invert(rows, keys, owners, keys.argsort(kind="stable"))
    by_serial, by_time = (rows[field].argsort(kind="stable").astype(np.int32) for field in ("serial", "time"))
    sections = (
        *(rows, *new[1:], sketches, centre, shared_sum, vocabulary, starts, postings, impacts),
        *(by_serial, by_time, threaded.astype(np.int32)),
    )
    sizes = [HEADER.itemsize, *(section.nbytes for section in sections)]
    offsets = list(accumulate(size + -size % _ALIGNMENT for size in sizes[:-1]))
    _point_at_sections(rows, new.vectors.shape[1], *(offset - offsets[0] for offset in offsets[1:5]))
    counts = (*new.vectors.shape, len(vocabulary), len(threaded), shared.sum(), rows["words"][shared].sum())
    header = np.zeros(HEADER.itemsize // 8, np.int64)
    header[: len(SECTIONS) + len(COUNTS) + len(BOUNDS)] = *offsets, *counts, rows["expiry"].min(), rows["written"].max()
    pieces = []
    for section in (header, *sections):
        pieces += [section.reshape(-1).view(np.uint8).data, memoryview(bytes(-section.nbytes % _ALIGNMENT))]
    return pieces


@kernel
def _point_at_sections(rows: Array, dimensions: int, vector: int, terms: int, entry: int, record: int) -> None:
    """Takes the offsets of the four sections from the first row."""
    for number in range(len(rows)):
        row = rows[number]
        row.vector, row.terms, row.entry, row.record = vector, terms, entry, record
        vector += dimensions - ROW_BYTES
        terms += 8 * row.term_count - ROW_BYTES
        entry += row.entry_size - ROW_BYTES
        record += row.record_size - ROW_BYTES


def _sketch(rows: Array, vectors: Array) -> tuple[Floats, Floats, Ints]:
    """The sections `centre`, `shared_sum` and `sketches`."""
    scales = rows["scale"]
    shared_sum = np.einsum("i,ij->j", scales * (rows["user"] == 0), vectors)
    if len(rows) <= SKETCHED_ROWS:
        return shared_sum[:0], shared_sum, np.empty(0, np.int64)
    centre = np.einsum("i,ij->j", scales, vectors) / np.float32(len(rows))
    bits = np.zeros((len(rows), -(-len(centre) // 64) * 8), np.uint8)
    for start in range(0, len(rows), 4_096):
        some = slice(start, start + 4_096)
        packed = np.packbits(vectors[some] * scales[some, None] > centre, axis=1, bitorder="little")
        bits[some, : packed.shape[1]] = packed
    return centre, shared_sum, np.ascontiguousarray(bits.view(np.int64).T)


@long_kernel
def _invert(rows: Array, keys: Ints, owners: Array, order: Ints) -> tuple[Ints, Ints, Array, Array]:
    """The sections `vocabulary`, `starts`, `postings` and `impacts`, from every row's terms and their sorted order."""
    vocabulary, starts = np.empty(len(keys), np.int64), np.empty(len(keys) + 1, np.int64)
    postings, impacts = np.empty(len(keys), np.int32), np.empty(len(keys), np.uint8)
    lengths, all_words = np.empty(len(rows), np.int32), 1
    for number in range(len(rows)):
        lengths[number] = rows[number].words
        all_words += lengths[number]
    terms = size = repeats = 0
    for position in order:
        key, owner = keys[position], owners[position]
        is_new = terms == 0 or key != vocabulary[terms - 1]
        if is_new:
            vocabulary[terms], starts[terms] = key, size
            terms += 1
        if is_new or owner != postings[size - 1]:
            postings[size], repeats = owner, 0
            size += 1
        repeats += 1
        impacts[size - 1] = 100 * saturated(repeats, lengths[owner] * len(rows) / all_words)
    starts[terms] = size
    return vocabulary[:terms], starts[: terms + 1], postings[:size], impacts[:size]
