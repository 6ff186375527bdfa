"""What the time in a question does to a recall: it selects memories, favours them, or puts the newest first."""

from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Ints, best, kernel, taken
from hived.index.layout import row_at
from hived.index.searcher import Searcher
from hived.index.selection import RowFilter, listed_rows
from hived.recall.intent import Intent

# Being of the time that was asked for is some evidence of relevance,
_RELEVANCE = 0.06
# and it outweighs a closer match of another time: the score gains this, and this share of the match.
_FAVOUR, _FAVOUR_SHARE = 0.1, 0.5
# "The latest drill" is the newest of the matches that score at least this share of the best.
_COMPARABLE = 0.7


class Favour(NamedTuple):
    start: int
    end: int
    lower_bar: float  # By how much the bar for that time's memories alone is lower than the bar for all.


def within(wanted: RowFilter, intent: Intent) -> RowFilter:
    return wanted._replace(start_time=max(wanted.start_time, intent.start), end_time=min(wanted.end_time, intent.end))


def listing(searcher: Searcher, wanted: RowFilter, count: int, *, by_importance: bool) -> tuple[Ints, int]:
    """The first passages of the newest `count` admitted memories, or of the most important and then the newest.

    Also how many rows were admitted.
    """
    among = searcher.select(wanted, list_all=True)
    rows, importances, times = _first_passages(listed_rows(searcher.segments, among))
    if len(rows) > count:  # Only those that can make the cut are sorted.
        keys = importances * by_importance * 2.0**62 + times
        contenders = keys >= np.partition(keys, -count)[-count]
        rows, importances, times = rows[contenders], importances[contenders], times[contenders]
    order: Ints = np.lexsort((-rows, -times, -importances * by_importance))
    return rows[order[:count]], among.size


@kernel
def _first_passages(rows: Ints) -> tuple[Ints, Ints, Ints]:
    columns, count = np.empty((3, len(rows)), np.int64), 0
    for address in rows:
        row = row_at(address)
        columns[0, count], columns[1, count], columns[2, count] = address, row.importance, row.time
        count += row.part == 0
    return columns[0, :count], columns[1, :count], columns[2, :count]


@kernel
def favour_period(found: Array, start: int, end: int, lower_bar: float) -> None:
    for number in range(len(found)):
        one = found[number]
        if start <= row_at(one.row).time < end:
            one.relevance += lower_bar + _RELEVANCE
            one.score += _FAVOUR + _FAVOUR_SHARE * one.match


@kernel
def newest_first(found: Array, order: Ints) -> Ints:
    newer_ones, floor = np.zeros(len(order), np.float32), _COMPARABLE * found[order[0]].score
    for place in range(len(order)):
        one = found[order[place]]
        for other in order:
            is_newer = found[other].score >= floor and row_at(found[other].row).time > row_at(one.row).time
            newer_ones[place] -= is_newer or one.score < floor
    return taken(order, best(newer_ones, len(order)))
