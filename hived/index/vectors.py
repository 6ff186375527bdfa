"""The nearest rows by cosine. Every row that is returned was scored exactly; the plans differ in which are tried.

A few rows are all tried. Of more, those whose sketches differ least from the question's: a sketch is an eighth of a
vector, and compares in a few instructions. In a very large segment, those that its graph finds.
"""

from typing import Any

import numpy as np

from hived.index.kernel import Array, Floats, Ints, best_unordered, count_bits, kernel, pointer, prefetch, taken
from hived.index.layout import ROW, ROW_BYTES, Header, address_of, dot, row_at
from hived.index.rows import SKETCHED_ROWS
from hived.index.selection import UNLISTED, RowFilter, Selection, admits

# How many of the nearest sketches are tried: this many, and one more for each so many rows.
_TRIED, _ROWS_FOR_ONE_MORE = 200, 600
# Trying a row costs about as much as comparing this many sketches.
_SKETCHES_FOR_ONE_ROW = 24
_SAMPLE_STEP = 8
_FETCHED_AHEAD = 8
_SCALE_OFFSET = ROW.fields["scale"][1]  # type: ignore[index]
_BLOCK = 2_048  # Rows whose distances stay in the fastest cache.


@kernel
def nearest(
    segments: Array, wanted: RowFilter, among: Selection, vector: Array, from_graphs: Ints, count: int
) -> tuple[Ints, bool]:
    """The best `count` of the selected rows, in no order, and whether an unlisted segment gave too few."""
    tried = [np.empty(0, np.int64)]
    total, fell_short = 0, False
    for index in range(len(segments)):
        segment, plan = segments[index], among.plans[index]
        if plan.start == UNLISTED:
            rows, from_most_rows = _unlisted(segment, wanted, plan, vector, from_graphs)
            fell_short |= 2 * from_most_rows < count
        else:
            rows = _listed(segment, among.listed[plan.start : plan.start + plan.size], vector)
        tried.append(rows)
        total += len(rows)
    addresses, vectors, place = np.empty(total, np.int64), np.zeros(total + _FETCHED_AHEAD, np.int64), 0
    for index in range(len(segments)):
        segment, rows = segments[index], tried[index + 1]
        for number in range(len(rows)):
            # Worked out, and not read from the row, which is not in the cache yet.
            addresses[place] = rows[number]
            vectors[place] = segment.vectors + (rows[number] - segment.rows) // ROW_BYTES * len(vector)
            place += 1
    cosines = np.empty(total, np.float32)
    for place in range(total):
        prefetch(addresses[min(place + _FETCHED_AHEAD, total - 1)] + _SCALE_OFFSET)
        for offset in range(0, len(vector), 64):
            prefetch(vectors[place + _FETCHED_AHEAD] + offset)
        cosines[place] = dot(vector, pointer(vectors[place], np.int8), len(vector)) * row_at(addresses[place]).scale
    return taken(addresses, best_unordered(cosines, count)), fell_short


@kernel
def _listed(segment: Header, numbers: Array, vector: Array) -> Ints:
    rows, count = np.empty(len(numbers), np.int64), 0
    if len(numbers) <= max(SKETCHED_ROWS, segment.size // _SKETCHES_FOR_ONE_ROW):
        for place in range(len(numbers)):
            rows[place] = address_of(segment, numbers[place])
        return rows
    of_all, distances = _distances(segment, vector, 0), np.empty(len(numbers), np.uint16)
    for place in range(len(numbers)):
        distances[place] = of_all[numbers[place]]
    for place in _closest(distances, _TRIED + len(numbers) // _ROWS_FOR_ONE_MORE):
        rows[count], count = address_of(segment, numbers[place]), count + 1
    return rows[:count]


@kernel
def _unlisted(segment: Header, wanted: RowFilter, plan: Any, vector: Array, from_graphs: Ints) -> tuple[Ints, int]:
    """The rows to try, and how many of them the graph gave, or if there is none the sketches."""
    unlinked = segment.size - segment.linked
    wanted_rows = (_TRIED + unlinked // _ROWS_FOR_ONE_MORE) * segment.size // plan.size
    closest = _closest(_distances(segment, vector, segment.linked), wanted_rows)
    rows, count, sketched = np.empty(len(closest) + len(from_graphs), np.int64), 0, 0
    for place in range(len(rows)):
        if place < len(closest):
            number = segment.linked + closest[place]
        else:
            number = (from_graphs[place - len(closest)] - segment.rows) // ROW_BYTES
        if 0 <= number < segment.size and admits(segment, number, wanted, plan.tested):
            rows[count], count = address_of(segment, number), count + 1
            sketched += place < len(closest)
    return rows[:count], count - sketched if segment.linked else count


@kernel
def _distances(segment: Header, vector: Array, first: int) -> Array:
    """In how many dimensions each row, from the first, is on the other side of the centre from the question.

    The dimensions in which the question is far from the centre count three times.
    """
    signs, strong = _sketch_of(_centred(segment, vector))
    distances = np.zeros(segment.size - first, np.uint16)
    for start in range(0, len(distances), _BLOCK):
        block = distances[start : start + _BLOCK]
        for word in range(len(signs)):
            bits = pointer(segment.sketches + 8 * (word * segment.size + first + start), np.int64)
            sign, is_strong = signs[word], strong[word]
            for place in range(len(block)):
                differing = bits[place] ^ sign
                block[place] += count_bits(differing) + 2 * count_bits(differing & is_strong)
    return distances


@kernel
def _centred(segment: Header, vector: Array) -> Floats:
    centre, centred = pointer(segment.centre, np.float32), np.empty(len(vector), np.float32)
    scale = np.float32(max(dot(vector, vector, len(vector)), 1) ** -0.5)
    for index in range(len(vector)):
        centred[index] = vector[index] * scale - centre[index]
    return centred


@kernel
def _sketch_of(centred: Floats) -> tuple[Ints, Ints]:
    signs, strong = np.zeros((len(centred) + 63) // 64, np.int64), np.zeros((len(centred) + 63) // 64, np.int64)
    usual = np.float32(0)
    for value in centred:
        usual += abs(value)
    usual /= len(centred)
    for index in range(len(centred)):
        signs[index >> 6] |= np.int64(centred[index] > 0) << (index & 63)
        strong[index >> 6] |= np.int64(abs(centred[index]) > usual) << (index & 63)
    return signs, strong


@kernel
def _closest(distances: Array, count: int) -> Ints:
    """The positions of about the `count` smallest. The limit comes from a sample, and rises if too few meet it."""
    farthest = 0
    for place in range(0, len(distances), _SAMPLE_STEP):
        farthest = max(farthest, distances[place])
    histogram = np.zeros(farthest + 1, np.int32)
    for place in range(0, len(distances), _SAMPLE_STEP):
        histogram[distances[place]] += _SAMPLE_STEP
    limit, expected, within = -1, 0, 0
    while 4 * within < 3 * min(count, len(distances)):
        while expected < count and limit < farthest:
            limit += 1
            expected += histogram[limit]
        limit, expected, within = limit if limit < farthest else 0xFFFF, 0, 0
        for place in range(len(distances)):
            within += distances[place] <= limit
    # Nearly all are beyond the limit, so they are looked at eight at a time.
    is_within = np.zeros((len(distances) + 7) // 8 * 8, np.uint8)
    for place in range(len(distances)):
        is_within[place] = distances[place] <= limit
    positions, found, eights = np.empty(within, np.int64), 0, is_within.view(np.int64)
    for start in range(len(eights)):
        flags = eights[start]
        while flags:
            positions[found], found = 8 * start + count_bits((flags & -flags) - 1) // 8, found + 1
            flags &= flags - 1
    return positions
