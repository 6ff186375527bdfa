"""The nearest rows by cosine. Every row that is returned was scored exactly; the plans differ in which are tried.

A few rows are all tried. Of more, those whose sketches differ least from the question's: a sketch is an eighth of a
vector, and compares in a few instructions. In a very large segment, those that its graph finds.
"""

from typing import Any

import numpy as np

from hived.index.kernel import Array, Floats, Ints, best_unordered, count_bits, inline, kernel, pointer, prefetch, taken
from hived.index.layout import ROW, ROW_BYTES, Header, address_of, dot, row_at
from hived.index.rows import SKETCHED_ROWS
from hived.index.selection import UNLISTED, RowFilter, Selection, admits

# More sketches are tried than rows are wanted: this many, and one more for each so many rows.
_TRIED_BEYOND, _ROWS_FOR_ONE_MORE = 120, 600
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
        # A segment that has few of the rows has few of the nearest, unless the question is about what came lately.
        least = max(count + _TRIED_BEYOND * plan.size // max(among.size, 1), _TRIED_BEYOND // 2)
        if plan.start == UNLISTED:
            rows, from_most_rows = _unlisted(segment, wanted, plan, vector, from_graphs, least)
            fell_short |= 2 * from_most_rows < count
        else:
            rows = _listed(segment, among.listed[plan.start : plan.start + plan.size], vector, least)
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
def _listed(segment: Header, numbers: Array, vector: Array, least: int) -> Ints:
    rows, count = np.empty(len(numbers), np.int64), 0
    if segment.size <= SKETCHED_ROWS or len(numbers) <= 2 * least:
        for place in range(len(numbers)):
            rows[place] = address_of(segment, numbers[place])
        return rows
    signs, strong = _sketch_of(_centred(segment, vector))
    distances = np.zeros(len(numbers), np.uint16)
    for word in range(len(signs)):
        bits = pointer(segment.sketches + 8 * word * segment.size, np.int64)
        for place in range(len(numbers)):
            distances[place] += _distance(bits[numbers[place]] ^ signs[word], strong[word])
    for place in _closest(distances, least + len(numbers) // _ROWS_FOR_ONE_MORE):
        rows[count], count = address_of(segment, numbers[place]), count + 1
    return rows[:count]


@kernel
def _unlisted(
    segment: Header, wanted: RowFilter, plan: Any, vector: Array, from_graphs: Ints, least: int
) -> tuple[Ints, int]:
    """The rows to try, and how many of them the graph gave, or if there is none the sketches."""
    unlinked = segment.size - segment.linked
    wanted_rows = (least + unlinked // _ROWS_FOR_ONE_MORE) * segment.size // plan.size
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
    """Of each row's sketch, from the first, to the question's."""
    signs, strong = _sketch_of(_centred(segment, vector))
    distances = np.zeros(segment.size - first, np.uint16)
    for start in range(0, len(distances), _BLOCK):
        block = distances[start : start + _BLOCK]
        # Two words at a time, which halves the work of adding up. An odd last word is masked out the second time.
        for word in range(0, len(signs), 2):
            other = min(word + 1, len(signs) - 1)
            bits = pointer(segment.sketches + 8 * (word * segment.size + first + start), np.int64)
            more = pointer(segment.sketches + 8 * (other * segment.size + first + start), np.int64)
            sign, is_strong, counted = signs[word], strong[word], -1 if other > word else 0
            other_sign, other_is_strong = signs[other], strong[other]
            for place in range(len(block)):
                one, two = bits[place] ^ sign, (more[place] ^ other_sign) & counted
                block[place] += _distance(one, is_strong) + _distance(two, other_is_strong)
    return distances


@inline
def _distance(differing: int, strong: int) -> int:
    """Counts the dimensions in which a row and the question are on opposite sides of the centre.

    Those in which the question is far from the centre count three times.
    """
    return count_bits(differing) + 2 * count_bits(differing & strong)  # type: ignore[no-any-return]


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
