"""From a question to memories, in the order that they deserve a place in the payload."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hived.domain.memory import ALWAYS, NEVER
from hived.index.kernel import Array, Ints, best, kernel
from hived.index.layout import code, cosine_between, row_at
from hived.index.relevance import Query, bar, gate
from hived.index.searcher import Searcher, union
from hived.index.selection import NOTHING, RowFilter
from hived.payload.entries import SMALLEST_ENTRY_TOKENS
from hived.recall import follow_ups, neighbours, times
from hived.recall.intent import Intent
from hived.recall.ordering import NEAR_IDENTICAL, REPEATS_SHOWN, SAME_SUBJECT, arrange, by_score
from hived.recall.question import Question

AGENT_FAVOUR = 0.1
# What is known of this very user or project bears on a task more often than what is shared.
OWN_FAVOUR = 0.05
# A memory is shown if it scores this share of the best, and is relevant or among the first few.
SHARE_OF_BEST, FEW = 0.5, 10
# What a task needs is often a caution that only touches its subject, and a missed memory costs an agent far more than a
# spare line. So the first entries and tokens also take those with this share of the best, this far under the bar.
EARLY_SHARE, EARLY_ALLOWANCE, EARLY_ENTRIES, EARLY_TOKENS = 0.3, 0.25, 14, 400
# When the best falls short of the bar by less than this, a few are shown as `maybe`. With more, over one unrelated
# question in thirty gets them in a large organisation.
DOUBT, MAYBES = 0.06, 3
# This many repeats may have kept other memories out of the candidates.
CROWD = 25

_CROWDS_LOOKED_PAST = 3
_UNREAD = 0.4  # With this much doubt the model cannot read the question, and being close means nothing.
_NAME = re.compile(r"\w(?:[\w.@-]*\w)?")


class Ranking(NamedTuple):
    found: Array  # Candidates.
    order: Ints  # The positions in `found` of those that may be shown, best first, one for each memory.
    plan: str = ""
    searched: int = 0
    margin: float = np.inf  # By how much the best candidate clears the bar.
    reason: str = "relevant"  # Why those in `order` are: relevant, maybe or time.
    chains: Mapping[int, Sequence[follow_ups.Chain]] = {}  # By the place in `order` of the match that they follow.


def rank(searcher: Searcher, question: Question, intent: Intent, query: Query, wanted: RowFilter) -> Ranking:
    asks_for_time = (
        intent.names_period or intent.newest_first or (wanted.start_time, wanted.end_time) != (ALWAYS, NEVER)
    )
    if intent.is_vague and asks_for_time:
        return _of_time(searcher, question, intent, query, wanted)
    among = searcher.select(wanted)
    if intent.is_small_talk:
        return Ranking(query.assess(NOTHING), NOTHING, "scan", among.size)
    rows, plan = searcher.candidates(query.probes, wanted, among)
    needed, calibration, dimensions = bar(among.size), query.calibration, len(query.background.vector)
    period = None
    if intent.names_period:
        among_then = searcher.select(then := times.within(wanted, intent))
        rows = union(rows, searcher.candidates([query.whole], then, among_then)[0], NOTHING)
        period = times.Favour(intent.start, intent.end, needed - bar(among_then.size))
    same_subject, near_identical = calibration.cosine_of(SAME_SUBJECT), calibration.cosine_of(NEAR_IDENTICAL)
    doubt = 0.0 if question.strict or query.whole.doubt > _UNREAD else DOUBT
    crowds: list[int] = []
    while True:
        found = _weigh(searcher, question, period, query, wanted, rows, needed)
        margin = _admit_early(found, needed, doubt, dimensions, same_subject)
        if not len(order := by_score(found)):
            return Ranking(found, order, plan, among.size, margin)
        order, most_repeated = arrange(found, order, dimensions, same_subject, near_identical)
        order, surplus = _without_padding(found, order, needed)
        if surplus < CROWD or len(crowds) == _CROWDS_LOOKED_PAST or most_repeated in crowds:
            break
        crowds.append(most_repeated)
        others = wanted._replace(unlike=np.array(crowds, np.int64), unlike_cosine=near_identical)
        rows = union(rows, searcher.candidates(query.probes, others, searcher.select(others))[0], NOTHING)
    if intent.newest_first:
        order = times.newest_first(found, order)
    if margin < 0:
        order = order[:MAYBES]
    found, chains = follow_ups.chains(searcher, query, wanted, among, found, order)
    return Ranking(found, order, plan, among.size, margin, "maybe" if margin < 0 else "relevant", chains)


def _of_time(searcher: Searcher, question: Question, intent: Intent, query: Query, wanted: RowFilter) -> Ranking:
    """For a question that asks only about a time."""
    count = FEW if intent.newest_first else question.budget // SMALLEST_ENTRY_TOKENS + FEW
    rows, searched = times.listing(searcher, times.within(wanted, intent), count, by_importance=not intent.newest_first)
    return Ranking(query.assess(rows), np.arange(len(rows)), "scan", searched, reason="time")


def _weigh(
    searcher: Searcher,
    question: Question,
    period: times.Favour | None,
    query: Query,
    wanted: RowFilter,
    rows: Ints,
    needed: float,
) -> Array:
    """The rows and their neighbours as candidates, gated and scored."""

    def gated(rows: Ints) -> Array:
        found = query.assess(rows)
        if period:
            times.favour_period(found, *period)
        gate(found, needed)
        return found

    found = gated(rows)
    has_threads, has_agents = _names_among(found)
    if has_threads and (beside := neighbours.adjacent(searcher.segments, found, wanted)).any():
        found = gated(union(rows, beside[beside != 0], NOTHING))
        beside = neighbours.adjacent(searcher.segments, found, wanted)
        neighbours.add_support(found, beside, SHARE_OF_BEST * float(found["match"].max()))
    if has_agents or wanted.user or wanted.unnamed_too:
        names = [question.agent] if question.agent else _NAME.findall(question.text[:1_000]) if has_agents else []
        _favour(found, np.array(list(map(code, names)), np.int64), wanted.source if wanted.unnamed_too else 0)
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
def _favour(found: Array, agents: Ints, source: int) -> None:
    for number in range(len(found)):
        row = row_at(found[number].row)
        found[number].score += OWN_FAVOUR * (row.user != 0 or (source != 0 and row.source == source))
        for agent in agents:
            if row.agent == agent:
                found[number].score += AGENT_FAVOUR
                break


@kernel
def _admit_early(found: Array, needed: float, doubt: float, dimensions: int, same_subject: float) -> float:
    """Makes the best few eligible, if the very best is within `doubt` of the bar. Returns by how much it clears it."""
    margin, scores = -np.inf, np.empty(len(found), np.float32)
    for number in range(len(found)):
        margin, scores[number] = max(margin, found[number].relevance - needed), found[number].score
    if margin >= -doubt:
        early = best(scores, EARLY_ENTRIES)
        for number in early:
            one, copies = found[number], 0
            if not one.eligible and one.relevance >= needed - EARLY_ALLOWANCE:
                for other in early:
                    copies += cosine_between(one.row, found[other].row, dimensions) >= same_subject
                # Beside a firm match, a routine note that many others repeat is not worth a guess.
                one.eligible = margin < 0 or copies < REPEATS_SHOWN
    return margin


@kernel
def _without_padding(found: Array, order: Ints, needed: float) -> tuple[Ints, int]:
    """What is worth showing of `order`, with each part's best match next to the first, and how many are surplus."""
    best_match = -np.inf
    for number in range(len(found)):
        best_match = max(best_match, found[number].match)
    kept, count, surplus = np.empty(len(order), np.int64), 0, 0
    for place in range(len(order)):
        kept[count] = order[place]
        count += place == 0 or found[order[place]].leads
    tokens = row_at(found[order[0]].row).tokens
    for place in range(1, len(order)):
        one, its_tokens = found[order[place]], row_at(found[order[place]].row).tokens
        is_early = place < EARLY_ENTRIES and tokens + its_tokens <= EARLY_TOKENS
        is_fair = one.match >= EARLY_SHARE * best_match or one.relevance >= needed
        is_good = one.score >= SHARE_OF_BEST * best_match and (one.relevant or one.supported or place < FEW)
        if (is_good or (is_early and is_fair)) and not one.leads:
            kept[count], count, tokens = order[place], count + 1, tokens + its_tokens
        surplus += one.surplus
    return kept[:count], surplus
