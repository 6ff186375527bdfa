"""A recall, from its filters to its payload. Runs on the event loop, and never touches the store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hived.domain.memory import ALWAYS, KINDS, NEVER
from hived.index.collection import Probe
from hived.index.column import Array, Mask, Rows
from hived.index.relevance import Calibration, assess, bar
from hived.payload.packer import Packer
from hived.payload.tokens import TokenCounter
from hived.recall.question import Question
from hived.recall.ranking import Ranking, best_of_each_memory, rank
from hived.recall.working_set import WorkingSet, code

_EXPLAINED = 200


class Candidate(NamedTuple):
    record: bytes
    entry: str
    similarity: float
    bm25: float
    coverage: float
    relevance: float
    score: float
    tokens: int
    kept: bool
    reason: str
    surplus: bool


@dataclass(slots=True)
class Recollection:
    payload: str
    tokens: int
    records: list[bytes]
    had_candidates: bool
    scores: Sequence[float] = ()
    serials: Sequence[int] = ()
    critical_omitted: int = 0
    plan: str = ""
    searched: int = 0
    candidates: Sequence[Candidate] | None = None
    stage_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def empty_reason(self) -> str:
        return "" if self.records else "budget_too_small" if self.had_candidates else "nothing_relevant"

    @property
    def threshold(self) -> float:
        return bar(self.searched)


def recall(
    working_set: WorkingSet,
    question: Question,
    windows: Sequence[str],
    vectors: Array,
    calibration: Calibration,
    counter: TokenCounter,
) -> Recollection:
    started = time.perf_counter()
    probes = working_set.collection.probes(windows, vectors)
    among = working_set.collection.select(_admitted(working_set, question, slice(None)))
    ranking = rank(working_set, question, probes, among, calibration)
    critical = _critical(working_set, question, probes, calibration)
    ranked = time.perf_counter()

    rows, scores = ranking.rows[ranking.order], ranking.scores[ranking.order]
    packer: Packer[int] = Packer(counter, question.budget)
    score_of = dict(zip(rows.tolist(), scores.tolist(), strict=True))
    if critical:
        rows = rows[~np.isin(working_set["serial"][rows], working_set["serial"][critical.rows])]
        score_of = dict(zip(critical.rows.tolist(), critical.scores.tolist(), strict=True)) | score_of
        share = question.budget // 2 if len(rows) else None
        packer.offer(_costed(working_set, critical.rows[critical.order]), up_to=share)
    packer.offer(_costed(working_set, rows))
    chosen, payload, tokens = packer.finish(working_set.entries.__getitem__)

    shown = np.array(chosen, np.intp)
    result = Recollection(
        payload,
        tokens,
        working_set.records(shown),
        had_candidates=bool(score_of),
        scores=[score_of[row] for row in chosen],
        serials=working_set["serial"][shown].tolist(),
        critical_omitted=len(np.setdiff1d(critical.rows[critical.order], shown)) if critical else 0,
        plan=ranking.plan,
        searched=among.size,
        stage_seconds={"search": ranked - started, "pack": time.perf_counter() - ranked},
    )
    if question.explain:
        result.candidates = _explained(working_set, ranking, critical, chosen)
    return result


def _costed(working_set: WorkingSet, rows: Rows) -> zip:  # type: ignore[type-arg]
    return zip(rows.tolist(), working_set["tokens"][rows].tolist(), strict=True)


def _admitted(
    working_set: WorkingSet, question: Question, rows: Rows | slice, *, critical: bool = False
) -> Mask | None:
    """Which of the rows pass the filters, or None when there are none."""
    tests: list[Mask] = []
    by_agent = question.scope == "agent" or critical
    for column, name in (("agent", question.agent if by_agent else ""), ("source", question.source_ref)):
        if name:
            names = working_set[column][rows]
            # A critical memory about no one in particular is about everyone.
            tests.append((names == code(name)) | (names == 0) if critical else names == code(name))
    for kinds in (question.kinds, ("resolution",) if question.scope == "knowledge_base" else ()):
        if kinds:
            tests.append(np.logical_or.reduce([working_set["kind"][rows] == KINDS.index(kind) for kind in kinds]))
    if question.start_time != ALWAYS:
        tests.append(working_set["time"][rows] >= question.start_time)
    if question.end_time != NEVER:
        tests.append(working_set["time"][rows] < question.end_time)
    return np.logical_and.reduce(tests) if len(tests) > 1 else tests[0] if tests else None


def _critical(
    working_set: WorkingSet, question: Question, probes: Sequence[Probe], calibration: Calibration
) -> Ranking | None:
    """The critical memories that the filters admit, the most relevant first."""
    rows = working_set.critical
    if question.omit_critical or not len(rows):
        return None
    if (admitted := _admitted(working_set, question, rows, critical=True)) is not None:
        rows = rows[admitted]
    found = assess(working_set.collection, probes, rows, calibration)
    order = best_of_each_memory(working_set, rows, (-found.score).argsort())
    return Ranking(rows, found, found.score, np.ones(len(rows), np.bool_), order, order[:0], "")


def _explained(
    working_set: WorkingSet, ranking: Ranking, critical: Ranking | None, chosen: list[int]
) -> list[Candidate]:
    kept, serials = set(chosen), working_set["serial"]
    candidates: dict[int, Candidate] = {}
    for group in filter(None, (critical, ranking)):
        ordered, surplus = set(group.order.tolist()), set(group.surplus.tolist())
        for position in (*group.order.tolist(), *(-group.scores).argsort().tolist()):
            row = int(group.rows[position])
            if serials[row] in candidates or (len(candidates) >= _EXPLAINED and row not in kept):
                continue
            if row in kept:
                reason = "critical" if group is critical else "relevant" if group.relevant[position] else "neighbour"
            else:
                reason = (
                    "over_budget" if position in ordered else "outranked" if group.relevant[position] else "irrelevant"
                )
            found = group.found
            measures = (found.similarity, found.bm25, found.coverage, found.relevance, group.scores)
            similarity, bm25, coverage, relevance, score = (float(values[position]) for values in measures)
            candidates[serials[row]] = Candidate(
                working_set.records(np.array([row]))[0],
                working_set.entries[row],
                similarity,
                bm25,
                coverage,
                relevance,
                score,
                int(working_set["tokens"][row]),
                row in kept,
                reason,
                position in surplus,
            )
    return list(candidates.values())
