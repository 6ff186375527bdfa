"""The bytes of a segment, and how kernels read them.

A segment is a header and then its sections. A row is one passage, and a memory's passages are rows side by side. Within
a segment a row has a number. Everywhere else it is known by its address, which holds while its searcher is alive.
"""

from typing import Any

import numpy as np
import xxhash

from hived.index.kernel import Array, Floats, Ints, inline, kernel, pointer

ROW = np.dtype(
    [
        ("serial", np.int64),
        ("time", np.int64),
        ("expiry", np.int64),
        # Names, as `code` gives them.
        ("user", np.int64),
        ("agent", np.int64),
        ("source", np.int64),
        ("thread", np.int64),  # Its user, agent, project and session together; zero without a session.
        ("written", np.int64),
        # How many bytes after the row these begin.
        ("vector", np.int64),
        ("terms", np.int64),
        ("entry", np.int64),
        ("record", np.int64),
        ("scale", np.float32),  # Its int8 vector, times this, has unit length.
        ("tokens", np.int32),  # In its entry.
        ("words", np.int32),  # Its first terms are words, with repeats, and the rest are tags.
        ("own_words", np.int32),  # Its first words are those of its text, and the rest describe it.
        ("term_count", np.int32),
        ("entry_size", np.int32),
        ("record_size", np.int32),  # Only a memory's first passage has its record.
        ("part", np.int16),  # Which of the memory's passages it is.
        ("kind", np.int8),
        ("importance", np.int8),
    ],
    align=True,
)
ROW_BYTES = ROW.itemsize

SECTIONS: dict[str, Any] = {
    "rows": ROW,
    "vectors": np.int8,
    "terms": np.int64,
    "entries": np.uint8,  # UTF-8, as a payload shows them.
    "records": np.uint8,  # As a reply carries them.
    "sketches": np.int64,  # A bit for each dimension: whether it is above `centre`. All rows' first 64, and so on.
    "centre": np.float32,  # The mean vector.
    "shared_sum": np.float32,  # The sum of the vectors of no user.
    "vocabulary": np.int64,  # Sorted. A user's terms are XORed with the user, so each user has postings of their own.
    "starts": np.int64,  # Where each term's postings begin, and where the last end.
    "postings": np.int32,  # Row numbers, rising within a term.
    "impacts": np.uint8,  # Each posting's share of its term's BM25 weight, in hundredths.
    # Row numbers in other orders. The last has only the first passages of memories with a thread, by thread and serial.
    "by_serial": np.int32,
    "by_time": np.int32,
    "by_thread": np.int32,
}
COUNTS = ("size", "dimensions", "vocabulary_size", "threaded", "shared_rows", "shared_words")
BOUNDS = ("first_expiry", "last_written")
# On disk, each section's field is its offset. A searcher turns those into addresses, and fills in the last three.
HEADER = np.dtype([(name, np.int64) for name in (*SECTIONS, *COUNTS, *BOUNDS, "deleted", "deleted_count", "linked")])

_NEAR = 12

Row = Any  # A record of ROW.
Header = Any  # A record of HEADER, from a searcher's table.


def code(name: str) -> int:
    """What the index holds for a name or a term. No name is zero."""
    return xxhash.xxh3_64_intdigest(name.encode()) >> 1 if name else 0


# A tag is a term that a filter finds rows by: one of these, XORed with the value.
EVERY_ROW, AGENT, SOURCE, KIND, IMPORTANCE = (code(f"\0{name}") for name in ("", "agent", "source", "kind", "worth"))


def row_tags(agent: int, source: int, kind: int, importance: int) -> list[int]:
    return [EVERY_ROW, AGENT ^ agent, SOURCE ^ source, KIND ^ kind, IMPORTANCE ^ importance]


def pair_tag(label: str, value: str) -> int:
    """The tag of a pair of metadata."""
    return code(f"\0\0{len(label)} {label}{value}")


@inline
def row_at(address: int) -> Row:
    return pointer(address, ROW)


@inline
def address_of(segment: Header, number: int) -> int:
    return segment.rows + ROW_BYTES * number  # type: ignore[no-any-return]


@inline
def first_passage(address: int) -> int:
    return address - ROW_BYTES * row_at(address).part  # type: ignore[no-any-return]


@inline
def vector_of(address: int) -> Any:
    return pointer(address + row_at(address).vector, np.int8)


@inline
def terms_of(address: int) -> Any:
    return pointer(address + row_at(address).terms, np.int64)


@inline
def is_deleted(segment: Header, number: int) -> bool:
    return segment.deleted_count > 0 and pointer(segment.deleted, np.uint8)[number] != 0  # type: ignore[no-any-return]


@inline
def lower_bound(values: Any, start: int, stop: int, value: int) -> int:
    """The first position from `start` at which the sorted values are not below this one."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def postings_of(segment: Header, term: int) -> tuple[int, int]:
    """Where a term's postings start and stop."""
    vocabulary, starts = pointer(segment.vocabulary, np.int64), pointer(segment.starts, np.int64)
    size = segment.vocabulary_size
    start, stop = 0, size
    if size > 16 * _NEAR:
        # Terms are hashes, and so evenly spread. Three guesses read far less memory than halving does.
        spacing, guess = size / 2.0**63, size // 2
        for _ in range(3):
            guess = min(max(guess + int((term - vocabulary[guess]) * spacing), _NEAR), size - 1 - _NEAR)
        if vocabulary[guess - _NEAR] < term <= vocabulary[guess + _NEAR]:
            start, stop = guess - _NEAR, guess + _NEAR
    place = lower_bound(vocabulary, start, stop, term)
    if place < size and vocabulary[place] == term:
        return starts[place], starts[place + 1]
    return 0, 0


@kernel
def read_rows(addresses: Ints) -> Array:
    """Copies of the rows, for Python."""
    rows = np.empty(len(addresses), ROW)
    for number in range(len(addresses)):
        rows[number] = row_at(addresses[number])
    return rows


@kernel
def read_text(addresses: Ints, records: bool, most_bytes: int) -> tuple[Array, Ints]:
    """The rows' entries, or their memories' records, end to end, and where each ends. No text if it is too long."""
    starts, ends, size = np.empty(len(addresses), np.int64), np.empty(len(addresses), np.int64), 0
    for number in range(len(addresses)):
        address = first_passage(addresses[number]) if records else addresses[number]
        row = row_at(address)
        starts[number] = address + (row.record if records else row.entry)
        size += row.record_size if records else row.entry_size
        ends[number] = size
    text, start = np.empty(size if size <= most_bytes else 0, np.uint8), 0
    for number in range(len(addresses) if len(text) else 0):
        source, target = pointer(starts[number], np.uint8), text[start : ends[number]]
        for offset in range(len(target)):
            target[offset] = source[offset]
        start = ends[number]
    return text, ends


@inline
def dot(one: Any, other: Any, dimensions: int) -> int:
    """Of two int8 vectors. Staying in 32 bits lets the compiler use the processor's dot product."""
    total = np.int32(0)
    for index in range(dimensions):
        total = np.int32(total + np.int32(np.int32(one[index]) * np.int32(other[index])))
    return total  # type: ignore[return-value]


@inline
def cosine_between(one: int, other: int, dimensions: int) -> float:
    return dot(vector_of(one), vector_of(other), dimensions) * row_at(one).scale * row_at(other).scale  # type: ignore[no-any-return]


@kernel
def quantise(vectors: Floats) -> tuple[Array, Floats]:
    """Each vector as int8 over the whole range, and its scale to unit length. A cosine moves by under 0.002."""
    values, scales = np.empty(vectors.shape, np.int8), np.empty(len(vectors), np.float32)
    for number in range(len(vectors)):
        vector, rounded, largest = vectors[number], values[number], np.float32(1e-30)
        for index in range(len(vector)):
            largest = max(largest, abs(vector[index]))
        factor = np.float32(127) / largest
        for index in range(len(vector)):
            rounded[index] = np.rint(vector[index] * factor)
        scales[number] = max(dot(rounded, rounded, len(vector)), 1) ** -0.5
    return values, scales
