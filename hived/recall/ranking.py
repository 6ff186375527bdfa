"""From a question to memories, in the order that they deserve a place in the payload."""

import re
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Ints, kernel
from hived.index.layout import code, row_at
from hived.index.relevance import Query, bar, gate
from hived.index.searcher import Searcher, union
from hived.index.selection import NOTHING, RowFilter
from hived.recall import neighbours
from hived.recall.ordering import NEAR_IDENTICAL, SAME_SUBJECT, arrange, by_score
from hived.recall.question import Question

AGENT_FAVOUR = 0.1
# A memory that scores under this share of the best is padding, unless it clears the bar and few others are shown.
SHARE_OF_BEST, FEW = 0.5, 5
# This many repeats may have kept other memories out of the candidates.
CROWD = 25

_CROWDS_LOOKED_PAST = 3
_NAME = re.compile(r"\w(?:[\w.@-]*\w)?")


class Ranking(NamedTuple):
    found: Array  # Candidates.
    order: Ints  # The positions in `found` of those that may be shown, best first, one for each memory.
    plan: str = ""
    searched: int = 0


def rank(searcher: Searcher, question: Question, query: Query, wanted: RowFilter) -> Ranking:
    among = searcher.select(wanted)
    rows, plan = searcher.candidates(query.probes, wanted, among)
    needed, calibration, dimensions = bar(among.size), query.calibration, len(query.background.vector)
    same_subject, near_identical = calibration.cosine_of(SAME_SUBJECT), calibration.cosine_of(NEAR_IDENTICAL)
    crowds: list[int] = []
    while True:
        found = _weigh(searcher, question, query, wanted, rows, needed)
        if not len(order := by_score(found)):
            return Ranking(found, order, plan, among.size)
        order, most_repeated = arrange(found, order, dimensions, same_subject, near_identical)
        order, surplus = _without_padding(found, order, needed)
        if surplus < CROWD or len(crowds) == _CROWDS_LOOKED_PAST or most_repeated in crowds:
            return Ranking(found, order, plan, among.size)
        crowds.append(most_repeated)
        others = wanted._replace(unlike=np.array(crowds, np.int64), unlike_cosine=near_identical)
        rows = union(rows, searcher.candidates(query.probes, others, searcher.select(others))[0], NOTHING)


def _weigh(searcher: Searcher, question: Question, query: Query, wanted: RowFilter, rows: Ints, needed: float) -> Array:
    """The rows and their neighbours as candidates, gated and scored."""
    found = query.assess(rows)
    gate(found, needed)
    has_threads, has_agents = _names_among(found)
    if has_threads and (beside := neighbours.adjacent(searcher.segments, found, wanted)).any():
        found = query.assess(union(rows, beside[beside != 0], NOTHING))
        gate(found, needed)
        beside = neighbours.adjacent(searcher.segments, found, wanted)
        neighbours.add_support(found, beside, SHARE_OF_BEST * float(found["match"].max()))
    if has_agents:
        names = [question.agent] if question.agent else _NAME.findall(question.text[:1_000])
        _favour(found, np.array(list(map(code, names)), np.int64))
    return found


@kernel
def _names_among(found: Array) -> tuple[bool, bool]:
    """Whether any relevant candidate has a session, and whether any has an agent."""
    has_threads = has_agents = False
    for number in range(len(found)):
        if found[number].relevant:
            has_threads |= row_at(found[number].row).thread != 0
            has_agents |= row_at(found[number].row).agent != 0
    return has_threads, has_agents


@kernel
def _favour(found: Array, agents: Ints) -> None:
    for number in range(len(found)):
        for agent in agents:
            if row_at(found[number].row).agent == agent:
                found[number].score += AGENT_FAVOUR
                break


@kernel
def _without_padding(found: Array, order: Ints, needed: float) -> tuple[Ints, int]:
    """What is worth showing of `order`, and how many in all of it are surplus."""
    best_match = -np.inf
    for number in range(len(found)):
        best_match = max(best_match, found[number].match)
    kept, count, surplus = np.empty(len(order), np.int64), 0, 0
    for place in range(len(order)):
        one = found[order[place]]
        kept[count] = order[place]
        count += one.score >= SHARE_OF_BEST * best_match or (place < FEW and one.relevance >= needed)
        surplus += one.surplus
    return kept[:count], surplus
