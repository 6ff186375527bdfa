"""The order among relevant memories: who goes first of those about equal, and which only repeat others."""

from typing import Any

import numpy as np

from hived.domain.memory import KINDS
from hived.index.kernel import Array, Floats, Ints, add_to, best, inline, kernel, new_set, taken
from hived.index.layout import cosine_between, row_at

# Scores this close are about equal. Age needs them closer, since it says less about worth than kind and importance.
EQUAL_WITHIN, EQUAL_FOR_AGE_WITHIN = 0.06, 0.02
# Two memories this similar state the same thing, perhaps with another value.
SAME_SUBJECT, SAME_SUBJECT_REACH = 0.8, 0.15
NEAR_IDENTICAL = 0.85
# A few variants are likely all worth reading. Of many, the first few speak for the rest.
MANY, REPEATS_SHOWN = 16, 3

_COMPARED_WITH = 32
_RESOLUTION = KINDS.index("resolution")


@kernel
def by_score(found: Array) -> Ints:
    """The positions of the eligible candidates, highest score first, with only the best passage of each memory."""
    positions, scores, count = np.empty(len(found), np.int64), np.empty(len(found), np.float32), 0
    for position in range(len(found)):
        positions[count], scores[count] = position, found[position].score
        count += found[position].eligible
    order, seen, kept = taken(positions, best(scores[:count], count)), new_set(count), 0
    for position in order:
        order[kept] = position
        kept += add_to(seen, row_at(found[position].row).serial)
    return order[:kept]


@kernel
def arrange(found: Array, order: Ints, dimensions: int, same_subject: float, near_identical: float) -> tuple[Ints, int]:
    """Takes `by_score`'s order and two cosines. Returns the final order, and the most repeated row.

    Marks the candidates that it moves down as surplus.
    """
    scores = np.empty(len(order), np.float32)
    twins = np.zeros((len(order), _COMPARED_WITH), np.bool_)
    family, largest = np.ones(len(order), np.int64), 0
    for lower in range(len(order)):
        one = found[order[lower]]
        scores[lower] = one.score
        for higher in range(min(lower, _COMPARED_WITH)):
            other = found[order[higher]]
            cosine = cosine_between(one.row, other.row, dimensions)
            if cosine >= same_subject and _restates(one, other):
                scores[lower] = max(scores[lower], other.score)
            if cosine >= near_identical:
                twins[lower, higher] = True
                family[lower] += 1
                family[higher] += 1
    for place in range(len(order)):
        largest = place if family[place] > family[largest] else largest
    places = _among_equals(found, order, scores)
    if family[largest] >= MANY:
        places = _with_repeats_last(found, order, places, twins, family)
    return taken(order, places), found[order[largest]].row


@inline
def _restates(one: Any, other: Any) -> bool:
    """A fact that was restated draws level with its older form, unless the question's words single that one out."""
    row, older = row_at(one.row), row_at(other.row)
    return (  # type: ignore[no-any-return]
        row.time > older.time
        and row.agent == older.agent
        and one.coverage >= other.coverage - 0.01
        and other.score - one.score < SAME_SUBJECT_REACH
    )


@kernel
def _among_equals(found: Array, order: Ints, scores: Floats) -> Ints:
    """Resolutions first, then the more important, then the newer, each only within a band below its best member."""
    places, keys = best(scores, len(scores)), np.empty((len(scores), 4), np.int64)
    wide_top = narrow_top = np.inf
    wide_start = narrow_start = 0
    for number in range(len(places)):
        place, row = places[number], row_at(found[order[places[number]]].row)
        if scores[place] < wide_top - EQUAL_WITHIN:
            wide_top, wide_start = scores[place], number
        if wide_start == number or scores[place] < narrow_top - EQUAL_FOR_AGE_WITHIN:
            narrow_top, narrow_start = scores[place], number
        keys[place, 0], keys[place, 1] = row.kind != _RESOLUTION, -row.importance
        keys[place, 2], keys[place, 3] = narrow_start, -row.time
        target = number
        while target > wide_start and _comes_before(keys, place, places[target - 1]):
            places[target] = places[target - 1]
            target -= 1
        places[target] = place
    return places


@inline
def _comes_before(keys: Ints, one: int, other: int) -> bool:
    for column in range(keys.shape[1]):
        if keys[one, column] != keys[other, column]:
            return keys[one, column] < keys[other, column]  # type: ignore[no-any-return]
    return False


@kernel
def _with_repeats_last(found: Array, order: Ints, places: Ints, twins: Array, family: Ints) -> Ints:
    rank, twins_ahead = np.empty(len(places), np.int64), np.zeros(len(places), np.int64)
    for number in range(len(places)):
        rank[places[number]] = number
    for lower in range(len(places)):
        for higher in range(_COMPARED_WITH):
            if twins[lower, higher] and max(family[lower], family[higher]) >= MANY:
                twins_ahead[lower if rank[lower] > rank[higher] else higher] += 1
    # A repeat that holds an identifier from the question stays, and is passed only by others that hold as much.
    first_staying, most_identified = len(places), 0.0
    for number in range(len(places)):
        one = found[order[places[number]]]
        one.surplus = twins_ahead[places[number]] >= REPEATS_SHOWN
        if one.surplus and one.identified > 0:
            first_staying, most_identified = min(first_staying, number), max(most_identified, one.identified)
    priority = np.empty(len(places), np.float32)
    for number in range(len(places)):
        one = found[order[places[number]]]
        priority[number] = -number
        if one.surplus and one.identified == 0:
            priority[number] = -len(places)
        elif not one.surplus and one.identified >= most_identified:
            priority[number] = -min(number, first_staying - 0.5)
    return taken(places, best(priority, len(places)))
