"""From a question to memories, in the order that they deserve a place in the payload. Runs on the event loop."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hived.index.collection import Probe, Selection
from hived.index.column import Floats, Mask, Rows, distinct, highest
from hived.index.relevance import Assessment, Calibration, assess, bar, gate
from hived.recall import neighbours
from hived.recall.ordering import NEAR_IDENTICAL, arrange
from hived.recall.question import Question
from hived.recall.working_set import WorkingSet, code

AGENT_FAVOUR = 0.1
# A memory that scores under this share of the best is padding, unless it clears the bar and few others are shown.
SHARE_OF_BEST, FEW = 0.5, 5
# This many repeats may have kept other memories out of the candidates.
CROWD = 25

_CROWDS_LOOKED_PAST = 3
_NAME = re.compile(r"\w(?:[\w.@-]*\w)?")


class Ranking(NamedTuple):
    """Candidates, and the order of those that may be shown."""

    rows: Rows
    found: Assessment
    scores: Floats
    relevant: Mask
    order: Rows  # Positions in the arrays above, best first, one for each memory.
    surplus: Rows  # Those in `order` that only repeat better ones.
    plan: str


def rank(
    working_set: WorkingSet, question: Question, probes: Sequence[Probe], among: Selection, calibration: Calibration
) -> Ranking:
    collection = working_set.collection
    rows, plan = collection.candidates(probes, among)
    crowd: Mask | None = None
    for crowds_left in range(_CROWDS_LOOKED_PAST, -1, -1):
        rows, found, scores, relevant, eligible = _weigh(working_set, question, probes, rows, among, calibration)
        order = eligible.nonzero()[0]
        if not len(order):
            return Ranking(rows, found, scores, relevant, order, order, plan)
        order = best_of_each_memory(working_set, rows, order[(-scores[order]).argsort(kind="stable")])
        arranged = arrange(
            working_set, rows[order], scores[order], found.coverage[order], found.identified[order], calibration
        )
        order = order[arranged.order]
        surplus = order[arranged.surplus]
        if not crowds_left or len(surplus) < CROWD or (crowd is not None and crowd[arranged.most_repeated]):
            break
        leader = collection.vectors.codes(np.array([arranged.most_repeated]))
        alike = collection.vectors.cosines(leader, slice(None)) >= calibration.cosine_of(NEAR_IDENTICAL)
        crowd = alike if crowd is None else crowd | alike
        others = collection.select(~crowd if among.mask is None else ~crowd & among.mask)
        rows = distinct(np.concatenate((rows, collection.candidates(probes, others)[0])))

    worthwhile = scores[order] >= SHARE_OF_BEST * highest(found.score)
    worthwhile[:FEW] |= found.relevance[order[:FEW]] >= bar(among.size)
    return Ranking(rows, found, scores, relevant, order[worthwhile], surplus, plan)


def _weigh(
    working_set: WorkingSet,
    question: Question,
    probes: Sequence[Probe],
    rows: Rows,
    among: Selection,
    calibration: Calibration,
) -> tuple[Rows, Assessment, Floats, Mask, Mask]:
    """The rows with any neighbours, their assessment and scores, which are relevant, and which may be shown."""
    found = assess(working_set.collection, probes, rows, calibration)
    eligible = relevant = gate(found, among.size)
    scores = found.score
    if working_set.has_threads and len(beside := neighbours.beside(working_set, rows[relevant], among)):
        rows = distinct(np.concatenate((rows, beside)))
        found = assess(working_set.collection, probes, rows, calibration)
        relevant = gate(found, among.size)
        strength = np.maximum(found.score - SHARE_OF_BEST * highest(found.score), 0) * relevant
        support = neighbours.support(working_set, rows, strength)
        scores, eligible = found.score + support, relevant | (support > 0)
    if working_set.has_agents:
        names = [question.agent] if question.agent else _NAME.findall(question.text[:1_000])
        favoured = set(map(code, names))
        scores = scores + AGENT_FAVOUR * np.array([agent in favoured for agent in working_set["agent"][rows].tolist()])
    return rows, found, scores, relevant, eligible


def best_of_each_memory(working_set: WorkingSet, rows: Rows, order: Rows) -> Rows:
    """`order`, with only the first passage in it of each memory."""
    serials = working_set["serial"].take(rows.take(order)).tolist()
    if len(set(serials)) == len(serials):
        return order
    return order[np.sort(np.unique(serials, return_index=True)[1])]
