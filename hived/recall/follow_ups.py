"""Following links from a recall's best matches to what may have changed since, and listing one memory's links."""

from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Floats, Ints, best, inline, kernel
from hived.index.layout import code, read_rows, row_at
from hived.index.postings import WeighedTerms, score_words
from hived.index.relevance import Calibration, Query, bar
from hived.index.searcher import CANDIDATES, Searcher, union
from hived.index.selection import NOTHING, RowFilter, Selection
from hived.index.words import foreign_share
from hived.recall.links import (
    CERTAIN,
    RUNNER_UP,
    WEAKEST,
    Scale,
    is_among_closest,
    is_before,
    strengths,
    with_rare_words,
)

# The best match, and the best for each part of a question, get two chains: the real update is only the second strongest
# link about one time in five. Those of the next few that score nearly as well get one.
_MATCHES_FOLLOWED, _NEARLY_AS_WELL = 5, 0.6
# With more matches than this a payload is full, and each guess pushes a match out. Then only the best are followed.
_MANY_MATCHES = 24
# A weak link is followed only from such a best match, and only if the question is plainly about it.
_PLAINLY, _FAIRLY_STRONG = 0.1, 0.5
# Each step of a chain is another guess, so it needs better grounds than the first.
_CHAIN_WEAKEST, _CHAIN_RUNNER_UP = 0.4, 0.05
# Of a longer chain, the first and the last few are shown.
_CHAIN_SHOWN, _CHAIN_WALKED = 6, 64
# With this many later near-copies a memory is one of a series, such as a nightly job's reports.
_SERIES = 8
_LINKS_TRIED, _LINKS_LISTED, _PASSAGES_LINKED = 8, 5, 8
# The candidates of a question that is this similar to its best match hold that match's neighbours already.
_NEAR_THE_BEST, _SAME_NEIGHBOURS = 16, 0.75
_ABSENT = -1

Chain = list[int]  # Positions among the candidates. Each may update the one before it, and the first the match.


def chains(
    searcher: Searcher, query: Query, wanted: RowFilter, among: Selection, found: Array, order: Ints
) -> tuple[Array, dict[int, list[Chain]]]:
    """The candidates with any follow-ups that they lacked, and the chains by their match's place in `order`."""
    pool, whole, is_partial = found["row"].copy(), query.whole, among.size > len(found)
    if is_partial and found["similarity"][order[0]] < _SAME_NEIGHBOURS:
        pool = union(pool, searcher.near_row(pool[order[0]], wanted, among, _NEAR_THE_BEST), NOTHING)
    scale, plain = (
        Scale.of(len(whole.vector), query.calibration.likeness_slope, whole.doubt),
        bar(among.size) + _PLAINLY,
    )
    steps = _follow_matches(searcher.segments, wanted, whole.words, scale, found, order, pool, is_partial, plain)
    result: dict[int, list[Chain]] = {}
    lacking: list[int] = []
    for place, row, position, is_first in steps.tolist():
        if is_first:
            result.setdefault(place, []).append([])
        if position == _ABSENT:
            lacking.append(row)
        result[place][-1].append(len(found) + len(lacking) - 1 if position == _ABSENT else position)
    if lacking:
        added = query.assess(np.array(lacking, np.int64))
        added["relevant"] = False
        found = np.concatenate((found, added), dtype=found.dtype)
    return found, result


@kernel
def _follow_matches(
    segments: Array,
    wanted: RowFilter,
    asked: WeighedTerms,
    scale: Scale,
    found: Array,
    order: Ints,
    pool: Ints,
    is_partial: bool,
    plain: float,
) -> Ints:
    """For each step of a chain: its match's place, its row, its position in `found`, and whether it is the first."""
    steps, count = np.empty((2 * _CHAIN_SHOWN * len(order), 4), np.int64), 0
    walked, followed = np.empty(2 * _CHAIN_WALKED, np.int64), _MATCHES_FOLLOWED if len(order) <= _MANY_MATCHES else 1
    for place in range(len(order)):
        match, length = found[order[place]], 0
        leads = place == 0 or match.leads
        if not leads and (place >= followed or match.score < _NEARLY_AS_WELL * found[order[0]].score):
            continue
        least = WEAKEST if leads and match.relevance >= plain else _FAIRLY_STRONG
        near = with_rare_words(segments, wanted, pool, match.row) if is_partial else pool
        values = strengths(match.row, near, scale, least, True)
        for _ in range(1 + leads):
            first, row = length, _next(match.row, near, values, walked[:length], asked, scale, least, RUNNER_UP)
            while row and length < first + _CHAIN_WALKED:
                walked[length], length = row, length + 1
                its_near = with_rare_words(segments, wanted, pool, row) if is_partial else pool
                its_values = strengths(row, its_near, scale, _CHAIN_WEAKEST, True)
                row = _next(row, its_near, its_values, walked[:length], asked, scale, _CHAIN_WEAKEST, _CHAIN_RUNNER_UP)
            for step in range(first, length):
                if step == first or length - step < _CHAIN_SHOWN:
                    steps[count, 0], steps[count, 1] = place, walked[step]
                    steps[count, 2], steps[count, 3] = _position(found, walked[step]), step == first
                    count += 1
            if length == first:
                break
    return steps[:count]


@kernel
def _next(
    row: int, pool: Ints, values: Floats, walked: Ints, asked: WeighedTerms, scale: Scale, least: float, behind: float
) -> int:
    """The likeliest update of the row that was not walked yet, or zero. `values` are its links to the pool."""
    earliest_copy = copies = 0
    for place in range(len(pool)):
        copies += values[place] >= CERTAIN
    if copies >= _SERIES:
        return _latest_of_series(row, pool, values, asked) if len(walked) == 0 else 0
    for place in range(len(pool)):
        if values[place] >= least and _holds_memory(walked, pool[place]):
            values[place] = -1
        if values[place] >= CERTAIN and (not earliest_copy or is_before(pool[place], earliest_copy)):
            earliest_copy = pool[place]
    if earliest_copy:  # So that rewordings come in the order written, and the chain ends with the latest.
        return earliest_copy
    for place in best(values, _LINKS_TRIED):
        if values[place] >= least and is_among_closest(pool[place], values[place], pool, scale, behind):
            return pool[place]  # type: ignore[no-any-return]
    return 0


@inline
def _position(found: Array, row: int) -> int:
    for position in range(len(found)):
        if found[position].row == row:
            return position
    return _ABSENT


@inline
def _holds_memory(rows: Ints, row: int) -> bool:
    held = False
    for other in rows:
        held |= row_at(other).serial == row_at(row).serial
    return held


@kernel
def _latest_of_series(row: int, pool: Ints, values: Floats, asked: WeighedTerms) -> int:
    """Zero if the question's words single the row out, as "web-07" does among alerts about every host."""
    own = np.empty(1, np.int64)
    own[0] = row
    needed, coverage, latest = score_words(asked, own, 1.0)[1][0] - 0.01, score_words(asked, pool, 1.0)[1], 0
    for place in range(len(pool)):
        if values[place] >= CERTAIN and coverage[place] >= needed and (not latest or is_before(latest, pool[place])):
            latest = pool[place]
    return latest


class Link(NamedTuple):
    record: bytes
    strength: float


def links_of(
    searcher: Searcher, serial: int, user: str, now: int, calibration: Calibration
) -> tuple[list[Link], list[Link]]:
    """The memories that one may update, and those that may update it, strongest first.

    They are of no user, or of `user`, who must be the memory's own if it has one.
    """
    wanted = RowFilter(now, user=code(user))
    among = searcher.select(wanted)
    earlier: dict[int, Link] = {}
    later: dict[int, Link] = {}
    rows = searcher.rows_of([serial])[:_PASSAGES_LINKED]
    for row, entry in zip(rows.tolist(), searcher.entries(rows), strict=True):
        doubt = calibration.doubt(foreign_share(entry.partition("] ")[2]))
        scale = Scale.of(searcher.dimensions, calibration.likeness_slope, doubt)
        pool = with_rare_words(searcher.segments, wanted, searcher.near_row(row, wanted, among, 2 * CANDIDATES), row)
        serials = read_rows(pool)["serial"].tolist()
        for links, forwards in ((earlier, False), (later, True)):
            values = strengths(row, pool, scale, WEAKEST, forwards)
            for place in (values >= WEAKEST).nonzero()[0].tolist():
                value, known = values.item(place), links.get(serials[place])
                update = pool.item(place) if forwards else row
                if (not known or value > known.strength) and is_among_closest(update, value, pool, scale, RUNNER_UP):
                    links[serials[place]] = Link(searcher.records(pool[place : place + 1])[0], value)
    return _strongest(earlier), _strongest(later)


def _strongest(links: dict[int, Link]) -> list[Link]:
    return sorted(links.values(), key=lambda link: -link.strength)[:_LINKS_LISTED]
