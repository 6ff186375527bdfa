"""Which rows a search may return, and the plan for reaching them in each segment.

A filter that few rows pass is answered from the postings of its rarest tag, and those rows are listed. One that many
pass is not listed: a search finds the best rows first and tests only those.
"""

from typing import NamedTuple

import numpy as np

from hived.domain.memory import ALWAYS, NEVER
from hived.index.kernel import Array, Ints, inline, kernel, pointer
from hived.index.layout import (
    AGENT,
    EVERY_ROW,
    IMPORTANCE,
    KIND,
    SOURCE,
    Header,
    address_of,
    cosine_between,
    is_deleted,
    lower_bound,
    postings_of,
    row_at,
)

NOTHING = np.empty(0, np.int64)
# Rows are listed when there are no more than this, or they are under this share of their segment.
_LISTED_ROWS, _LISTED_SHARE = 1_024, 0.25
_SAMPLED_ROWS = 128
_MOST_KINDS = 16


class RowFilter(NamedTuple):
    """Names are codes. Every default admits everything but the rows of users."""

    now: int  # Rows that have expired by then are hidden.
    user: int = 0  # This user's rows pass too.
    own_only: bool = False  # Only they do.
    agent: int = 0
    source: int = 0
    unnamed_too: bool = False  # A row with no agent passes `agent`, and one with no source passes `source`.
    kinds: int = -1  # A bit for each.
    importance: int = 0
    start_time: int = ALWAYS
    end_time: int = NEVER
    written_before: int = NEVER
    tags: Ints = NOTHING  # A row must have all.
    unlike: Ints = NOTHING  # Rows, by address. A row is hidden if its cosine to one of them reaches `unlike_cosine`.
    unlike_cosine: float = 1.0


PLAN = np.dtype(
    [
        ("size", np.int64),  # How many rows pass. An estimate, unless they are listed.
        ("start", np.int64),  # Where they begin in `Selection.listed`, or UNLISTED.
        ("tested", np.bool_),  # False if every row that is not deleted passes.
        ("narrowed", np.bool_),  # False if, of those, every one of no user or of the asker passes.
        ("lists_suffice", np.bool_),  # Whether the lists that its rows come from hold no others, but deleted ones.
    ],
    align=True,
)
UNLISTED = -1


class Selection(NamedTuple):
    size: int
    plans: Array  # One for each segment.
    listed: Array  # Row numbers.


@inline
def admits(segment: Header, number: int, wanted: RowFilter, tested: bool) -> bool:
    return not is_deleted(segment, number) and (not tested or _passes(segment, number, wanted))


@inline
def _passes(segment: Header, number: int, wanted: RowFilter) -> bool:
    row = row_at(address_of(segment, number))
    return (
        row.expiry > wanted.now
        and (row.user == wanted.user or (row.user == 0 and not wanted.own_only))
        and (wanted.agent == 0 or row.agent == wanted.agent or (wanted.unnamed_too and row.agent == 0))
        and (wanted.source == 0 or row.source == wanted.source or (wanted.unnamed_too and row.source == 0))
        and (wanted.kinds == -1 or wanted.kinds >> row.kind & 1 == 1)
        and (wanted.importance == 0 or row.importance == wanted.importance)
        and wanted.start_time <= row.time < wanted.end_time
        and row.written < wanted.written_before
        and (len(wanted.tags) + len(wanted.unlike) == 0 or _passes_slow_tests(segment, number, wanted))
    )


@kernel
def _passes_slow_tests(segment: Header, number: int, wanted: RowFilter) -> bool:
    address, postings = address_of(segment, number), pointer(segment.postings, np.int32)
    for tag in wanted.tags:
        start, stop = postings_of(segment, tag ^ row_at(address).user)
        place = lower_bound(postings, start, stop, number)
        if place == stop or postings[place] != number:
            return False
    for other in wanted.unlike:  # noqa: SIM110
        if cosine_between(address, other, segment.dimensions) >= wanted.unlike_cosine:
            return False
    return True


@kernel
def select(segments: Array, wanted: RowFilter, list_all: bool) -> Selection:
    plans = np.empty(len(segments), PLAN)
    # For each segment: the address and length of each of the lists that together hold every row that may pass.
    lists = np.zeros((len(segments), 2 * _MOST_KINDS, 2), np.int64)
    room = 0
    for index in range(len(segments)):
        segment, plan = segments[index], plans[index]
        conditions = _conditions(segment, wanted)
        most, conditions_met = _shortest_lists(segment, wanted, lists[index])
        plan.narrowed, plan.lists_suffice = conditions > 0, conditions == conditions_met
        plan.tested = plan.narrowed or wanted.own_only or segment.shared_rows < segment.size
        plan.size, plan.start = most, 0
        if most > _LISTED_ROWS and not list_all:
            live = most - most * segment.deleted_count // segment.size
            size = live if plan.lists_suffice else _estimate(segment, wanted, lists[index], most)
            if size >= _LISTED_SHARE * segment.size:
                plan.size, plan.start = size, UNLISTED
        room += 0 if plan.start == UNLISTED else most

    listed, used, total = np.empty(room, np.int32), 0, 0
    for index in range(len(segments)):
        segment, plan = segments[index], plans[index]
        if plan.start != UNLISTED:
            plan.start = used
            for each in range(lists.shape[1]):
                numbers = pointer(lists[index, each, 0], np.int32)
                for place in range(lists[index, each, 1]):
                    listed[used] = numbers[place]
                    used += admits(segment, numbers[place], wanted, not plan.lists_suffice)
            plan.size = used - plan.start
        total += plan.size
    return Selection(total, plans, listed[:used])


@kernel
def listed_rows(segments: Array, among: Selection) -> Ints:
    """The addresses of a selection that was made with `list_all`."""
    addresses = np.empty(len(among.listed), np.int64)
    for index in range(len(segments)):
        plan = among.plans[index]
        for place in range(plan.start, plan.start + plan.size):
            addresses[place] = address_of(segments[index], among.listed[place])
    return addresses


@inline
def _conditions(segment: Header, wanted: RowFilter) -> int:
    """How many tests, beside that of its user, a row of the segment could fail."""
    count = len(wanted.tags) + len(wanted.unlike)
    for is_set in (
        wanted.agent != 0,
        wanted.source != 0,
        wanted.importance != 0,
        wanted.kinds != -1,
        wanted.start_time != ALWAYS or wanted.end_time != NEVER,
        segment.first_expiry <= wanted.now,
        segment.last_written >= wanted.written_before,
    ):
        count += is_set
    return count


@kernel
def _shortest_lists(segment: Header, wanted: RowFilter, lists: Ints) -> tuple[int, int]:
    """Fills `lists` from the condition that the fewest rows meet.

    Returns how many do, and how many of `_conditions` those rows are known to meet, which is one at most.
    """
    tags, trial = np.empty(_MOST_KINDS, np.int64), np.empty(lists.shape, np.int64)
    fewest, met = segment.size + 1, 0
    for condition in range(5 + len(wanted.tags)):
        size = used = 0
        for choice in range(_tags_of(wanted, condition, tags)):
            for scope in range(1 if wanted.own_only else 0, 2 if wanted.user else 1):
                start, stop = postings_of(segment, tags[choice] ^ (scope * wanted.user))
                trial[used, 0], trial[used, 1] = segment.postings + 4 * start, stop - start
                size, used = size + stop - start, used + 1
        if used and size < fewest:
            fewest, met = size, min(condition, 1)
            for each in range(len(lists)):
                lists[each, 0], lists[each, 1] = trial[each, 0], trial[each, 1] if each < used else 0
    if wanted.start_time != ALWAYS or wanted.end_time != NEVER:
        start, stop = _place_in_time(segment, wanted.start_time), _place_in_time(segment, wanted.end_time)
        if stop - start < fewest:
            fewest, met = max(stop - start, 0), 0  # This list has other users' rows too.
            for each in range(len(lists)):
                lists[each, 0], lists[each, 1] = segment.by_time + 4 * start, 0 if each else fewest
    return fewest, met


@inline
def _tags_of(wanted: RowFilter, condition: int, tags: Ints) -> int:
    """Writes the tags of which a row needs one to meet a condition. Returns how many: none, if it is not set."""
    count = 0
    if condition == 0:
        tags[0], count = EVERY_ROW, 1
    elif condition == 1 and wanted.agent:
        tags[0], tags[1], count = AGENT ^ wanted.agent, AGENT, 1 + wanted.unnamed_too
    elif condition == 2 and wanted.source:
        tags[0], tags[1], count = SOURCE ^ wanted.source, SOURCE, 1 + wanted.unnamed_too
    elif condition == 3 and wanted.importance:
        tags[0], count = IMPORTANCE ^ wanted.importance, 1
    elif condition == 4 and wanted.kinds != -1:
        for kind in range(_MOST_KINDS):
            if wanted.kinds >> kind & 1:
                tags[count], count = KIND ^ kind, count + 1
    elif condition >= 5:
        tags[0], count = wanted.tags[condition - 5], 1
    return count


@inline
def _place_in_time(segment: Header, time: int) -> int:
    by_time, start, stop = pointer(segment.by_time, np.int32), 0, segment.size
    while start < stop:
        middle = (start + stop) >> 1
        if row_at(address_of(segment, by_time[middle])).time < time:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def _estimate(segment: Header, wanted: RowFilter, lists: Ints, most: int) -> int:
    """How many of the rows in the lists pass, from an evenly spaced sample."""
    step, tried, passed = most // _SAMPLED_ROWS | 1, 0, 0
    for each in range(len(lists)):
        for place in range(step // 2, lists[each, 1], step):
            tried += 1
            passed += admits(segment, pointer(lists[each, 0], np.int32)[place], wanted, True)
    return most * passed // max(tried, 1)
