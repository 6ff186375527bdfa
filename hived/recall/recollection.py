"""A recall, from its filters to its payload: a pure function of a searcher, a question, its vectors and the time."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hived.domain.errors import InvalidArgument
from hived.domain.memory import KINDS
from hived.index.kernel import Floats
from hived.index.layout import code, pair_tag
from hived.index.relevance import Calibration, Query, bar
from hived.index.searcher import Searcher
from hived.index.selection import NOTHING, RowFilter
from hived.index.windows import Windows
from hived.payload.tokens import TokenCounter
from hived.recall import unconditional
from hived.recall.explanation import Candidate, explain
from hived.recall.filling import fill
from hived.recall.intent import intent_of
from hived.recall.question import Question
from hived.recall.ranking import rank
from hived.recall.spelling import mended

# Of the memories in one reply, a batch's results together.
MAX_REPLY_BYTES = 16 << 20
# A question whose best match clears the bar by this much is not checked for misspellings, which takes time.
_WELL_CLEAR = 0.25
# Its vector is still that of the misspelt text, so its words count for more.
_MISSPELT_DOUBT = 0.2


@dataclass(slots=True)
class Recollection:
    payload: str
    tokens: int
    records: bytes  # Joined.
    had_candidates: bool
    scores: Sequence[float] = ()
    serials: Sequence[int] = ()
    maybes: Sequence[int] = ()  # The places of the entries that are marked so.
    follows: Mapping[int, int] = field(default_factory=dict)  # For a follow-up's place, that of what it may update.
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
    searcher: Searcher,
    question: Question,
    windows: Windows,
    vectors: Floats,
    now: int,
    calibration: Calibration,
    counter: TokenCounter,
    room_bytes: int = MAX_REPLY_BYTES,
) -> Recollection:
    started, wanted = time.perf_counter(), row_filter(question, now)
    intent = intent_of(windows, now if question.now is None else question.now, question.time_zone)
    query = Query.of(searcher, wanted.user, windows, vectors, calibration)
    ranking = rank(searcher, question, intent, query, wanted)
    if ranking.margin < _WELL_CLEAR and (respelt := mended(windows, searcher, wanted.user, counter.is_common_word)):
        second_query = Query.of(searcher, wanted.user, respelt, vectors, calibration, _MISSPELT_DOUBT)
        if (second := rank(searcher, question, intent, second_query, wanted)).margin > ranking.margin:
            query, ranking = second_query, second
    critical = unconditional.critical(searcher, question, query, wanted)
    profile = unconditional.profile(searcher, question, query, wanted)
    ranked = time.perf_counter()

    payload = fill(searcher, question, counter, ranking, critical, profile)
    if (records := searcher.joined_records(payload.rows, room_bytes)) is None:
        raise InvalidArgument(
            f"budget: the reply's memories would pass the limit of {MAX_REPLY_BYTES >> 20} MiB. Lower the budget, "
            "give a `limit`, or send fewer recalls in a batch."
        )
    result = Recollection(
        payload.text,
        payload.tokens,
        records,
        had_candidates=any(len(each.order) for each in (ranking, critical, profile) if each),
        scores=payload.scores,
        serials=payload.serials,
        maybes=payload.maybes,
        follows=payload.follows,
        critical_omitted=payload.critical_omitted,
        plan=ranking.plan,
        searched=ranking.searched,
        stage_seconds={"search": ranked - started, "pack": time.perf_counter() - ranked},
    )
    if question.explain:
        result.candidates = explain(searcher, ranking, critical, profile, payload)
    return result


def row_filter(question: Question, now: int) -> RowFilter:
    kinds = sum(1 << KINDS.index(kind) for kind in question.kinds) if question.kinds else -1
    if question.scope == "knowledge_base":
        kinds &= 1 << KINDS.index("resolution")
    return RowFilter(
        now,
        user=code(question.user),
        agent=code(question.agent) if question.scope == "agent" else 0,
        source=code(question.source_ref),
        unnamed_too=question.include_shared,
        kinds=kinds,
        start_time=question.start_time,
        end_time=question.end_time,
        tags=np.array([pair_tag(*pair) for pair in question.metadata], np.int64) if question.metadata else NOTHING,
    )
