"""The order among relevant memories: who goes first of those about equal, and which only repeat others."""

from typing import NamedTuple

import numpy as np

from hived.domain.memory import KINDS
from hived.index.column import Floats, Mask, Rows
from hived.index.relevance import Calibration
from hived.recall.working_set import WorkingSet

# Scores this close are about equal. Age needs them closer, since it says less about worth than kind and importance.
EQUAL_WITHIN, EQUAL_FOR_AGE_WITHIN = 0.06, 0.02
# Two memories this similar state the same thing, perhaps with another value.
SAME_SUBJECT, SAME_SUBJECT_REACH = 0.8, 0.15
NEAR_IDENTICAL = 0.85
# A few variants are likely all worth reading. Of many, the first few speak for the rest.
MANY, REPEATS_SHOWN = 16, 3

_COMPARED_WITH = 32
_RESOLUTION = KINDS.index("resolution")


class Arrangement(NamedTuple):
    order: Rows  # Positions in the arrays given.
    surplus: Mask  # In that order: whether it was moved down.
    most_repeated: int  # The row with the most near-identical others.


def arrange(
    working_set: WorkingSet, rows: Rows, scores: Floats, coverage: Floats, identified: Floats, calibration: Calibration
) -> Arrangement:
    """Takes one row for each memory, highest score first."""
    if len(rows) == 1:
        return _uncrowded(np.zeros(1, np.intp), rows)
    cosines = working_set.collection.vectors.mutual_cosines(rows, _COMPARED_WITH)
    alike = (cosines.ravel() >= calibration.cosine_of(SAME_SUBJECT)).nonzero()[0]
    times = working_set["time"].take(rows)
    if len(alike) == cosines.shape[1]:  # Each is only like itself.
        return _uncrowded(_among_equals(working_set, rows, scores, times), rows)
    later, earlier = np.divmod(alike, cosines.shape[1])
    pairs = later > earlier
    later, earlier = later[pairs], earlier[pairs]

    # A fact that was restated draws level with its older form, unless the question's words single that one out.
    agents = working_set["agent"][rows]
    restates = (times[later] > times[earlier]) & (agents[later] == agents[earlier])
    restates &= (coverage[later] >= coverage[earlier] - 0.01) & (scores[earlier] - scores[later] < SAME_SUBJECT_REACH)
    scores = scores.copy()
    np.maximum.at(scores, later[restates], scores[earlier[restates]])
    order = _among_equals(working_set, rows, scores, times)
    if len(later) + 1 < MANY:
        return _uncrowded(order, rows)

    twins = cosines[later, earlier] >= calibration.cosine_of(NEAR_IDENTICAL)
    later, earlier = later[twins], earlier[twins]
    family = np.bincount(earlier, minlength=len(rows)) + np.bincount(later, minlength=len(rows)) + 1
    if family.max() < MANY:
        return _uncrowded(order, rows)
    crowded = (np.maximum(family[later], family[earlier]) >= MANY).nonzero()[0]
    later, earlier, place = later[crowded], earlier[crowded], order.argsort()
    behind = np.where(place[later] > place[earlier], later, earlier)
    repeats = np.bincount(behind, minlength=len(rows))[order] >= REPEATS_SHOWN
    # A repeat that holds an identifier from the question stays, and is passed only by others that hold as much.
    identified, places = identified[order], np.arange(len(rows), dtype=np.float32)
    if len(staying := (repeats & (identified > 0)).nonzero()[0]):
        passing = ~repeats & (identified >= identified[staying].max())
        places[passing] = np.minimum(places[passing], staying[0] - 0.5)
    surplus = repeats & (identified == 0)
    moved = np.lexsort((places, surplus))
    return Arrangement(order[moved], repeats[moved], int(rows[family.argmax()]))


def _uncrowded(order: Rows, rows: Rows) -> Arrangement:
    return Arrangement(order, np.zeros(len(rows), np.bool_), int(rows[0]))


def _among_equals(working_set: WorkingSet, rows: Rows, scores: Floats, times: Rows) -> Rows:
    """Resolutions first, then the more important, then the newer, each only within a band below its best member."""
    by_score = (-scores).argsort(kind="stable")
    wide, narrow = [], []
    wide_top = narrow_top = np.inf
    for score in scores[by_score].tolist():
        if score < wide_top - EQUAL_WITHIN:
            wide_top = narrow_top = score
        elif score < narrow_top - EQUAL_FOR_AGE_WITHIN:
            narrow_top = score
        wide.append(-wide_top)
        narrow.append(-narrow_top)
    rows = rows[by_score]
    worth = (-working_set["importance"][rows], working_set["kind"][rows] != _RESOLUTION)
    return by_score[np.lexsort((-times[by_score], np.array(narrow), *worth, np.array(wide)))]
