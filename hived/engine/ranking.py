"""From a question to memories in the order that they deserve a place in the payload. Runs on the event loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hived.engine.question import Question
from hived.engine.working_set import WorkingSet
from hived.index.collection import Probe, Selection
from hived.index.column import Floats, Mask, Rows
from hived.index.relevance import Assessment, Calibration, assess, gate
from hived.memory import KINDS

AGENT_FAVOUR = 0.1
EQUAL_WITHIN = 0.03
NEAR_IDENTICAL = 0.9
REPEATS_SHOWN = 3
COMPARED = 96
FROM_PREVIOUS, FROM_FOLLOWING, FROM_THREAD = 0.4, 0.2, 0.3

_RESOLUTION = KINDS.index("resolution")


class Ranking(NamedTuple):
    """Candidates, and the order of those that may be shown."""

    rows: Rows
    found: Assessment
    scores: Floats
    relevant: Mask
    order: Rows  # Positions in the arrays above, best first, one for each memory.
    surplus: Rows  # The end of `order`: those that only repeat better ones.
    plan: str


def rank(
    working_set: WorkingSet, question: Question, probes: Sequence[Probe], among: Selection, calibration: Calibration
) -> Ranking:
    collection = working_set.collection
    rows, plan = collection.candidates(probes, among)
    found = assess(collection, probes, rows, calibration)
    relevant = gate(found, among.size)
    scores = found.score
    order = relevant.nonzero()[0]
    order = order[(-scores[order]).argsort()]
    return Ranking(rows, found, scores, relevant, order, order[:0], plan)


def best_of_each_memory(working_set: WorkingSet, rows: Rows, order: Rows) -> Rows:
    """`order`, with only the first passage in it of each memory."""
    if not working_set["part"][rows].any():
        return order
    return order[np.sort(np.unique(working_set["serial"][rows[order]], return_index=True)[1])]
