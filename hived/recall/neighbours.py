"""What a memory gains from its session: a reply often holds the answer when only the line before it matches."""

import numpy as np

from hived.index.kernel import Array, Ints, kernel, new_set, pointer, slot_in
from hived.index.layout import address_of, first_passage, is_deleted, row_at
from hived.index.selection import RowFilter, admits

FROM_PREVIOUS, FROM_FOLLOWING, FROM_SESSION = 0.5, 0.3, 0.6
_HIDDEN_ROWS_PASSED = 64


@kernel
def adjacent(segments: Array, found: Array, wanted: RowFilter) -> Ints:
    """For each candidate that is relevant, the memories stored just before and after it in its session.

    Zero stands for none, and for one that the filter hides.
    """
    rows = np.zeros((len(found), 2), np.int64)
    for number in range(len(found)):
        row = row_at(found[number].row)
        if found[number].relevant and row.thread:
            rows[number, 0] = _next_in_thread(segments, row.thread, row.serial, -1, wanted)
            rows[number, 1] = _next_in_thread(segments, row.thread, row.serial, 1, wanted)
    return rows


@kernel
def _next_in_thread(segments: Array, thread: int, serial: int, direction: int, wanted: RowFilter) -> int:
    nearest, distance = 0, 1 << 62
    for index in range(len(segments)):
        segment = segments[index]
        by_thread, start, stop = pointer(segment.by_thread, np.int32), 0, segment.threaded
        while start < stop:
            middle = (start + stop) >> 1
            row = row_at(address_of(segment, by_thread[middle]))
            if row.thread < thread or (row.thread == thread and row.serial < serial + (direction > 0)):
                start = middle + 1
            else:
                stop = middle
        first = start if direction > 0 else start - 1
        for place in range(first, first + direction * _HIDDEN_ROWS_PASSED, direction):
            if not 0 <= place < segment.threaded or row_at(address_of(segment, by_thread[place])).thread != thread:
                break
            row = row_at(address_of(segment, by_thread[place]))
            if not is_deleted(segment, by_thread[place]) and row.expiry > wanted.now:
                if abs(row.serial - serial) < distance:
                    distance = abs(row.serial - serial)
                    nearest = address_of(segment, by_thread[place]) * admits(segment, by_thread[place], wanted, True)
                break
    return nearest


@kernel
def add_support(found: Array, neighbours: Ints, floor: float) -> None:
    """Adds to each score a share of its neighbours' strength: by how much a relevant match is above the floor."""
    # The keys are threads, and the addresses of memories.
    keys = new_set(4 * len(found))
    in_session, from_previous, from_following = np.zeros(len(keys)), np.zeros(len(keys)), np.zeros(len(keys))
    for number in range(len(found)):
        strength = max(found[number].match - floor, 0) * found[number].relevant
        sides = (row_at(found[number].row).thread, neighbours[number, 1], neighbours[number, 0])
        for side, gains in enumerate((in_session, from_previous, from_following)):
            if sides[side]:
                slot = slot_in(keys, sides[side])
                keys[slot], gains[slot] = sides[side], max(gains[slot], strength)
    for number in range(len(found)):
        one = found[number]
        thread, slot = row_at(one.row).thread, slot_in(keys, first_passage(one.row))
        # A memory with no session is its own, so that it does not lose to one that merely has a session.
        session = in_session[slot_in(keys, thread)] if thread else max(one.match - floor, 0) * one.relevant
        support = FROM_PREVIOUS * from_previous[slot] + FROM_FOLLOWING * from_following[slot] + FROM_SESSION * session
        one.score += support
        one.supported, one.eligible = support > 0, one.relevant or support > 0
