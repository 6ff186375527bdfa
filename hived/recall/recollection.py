"""A recall, from its filters to its payload: a pure function of a searcher, a question, its vectors and the time."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hived.domain.errors import InvalidArgument
from hived.domain.memory import KINDS
from hived.index.kernel import Array, Floats, Ints, kernel
from hived.index.layout import code, pair_tag, row_at
from hived.index.relevance import Calibration, Query, bar
from hived.index.searcher import Searcher
from hived.index.selection import NOTHING, RowFilter
from hived.payload.packer import Packer
from hived.payload.tokens import TokenCounter
from hived.recall import unconditional
from hived.recall.explanation import Candidate, explain
from hived.recall.question import Question
from hived.recall.ranking import Ranking, rank

# Of the memories in one reply, a batch's results together.
MAX_REPLY_BYTES = 16 << 20


@dataclass(slots=True)
class Recollection:
    payload: str
    tokens: int
    records: bytes  # Joined.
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


class _Offer(NamedTuple):
    """A ranking's memories, in its order."""

    serials: list[int]
    tokens: list[int]
    rows: list[int]
    scores: list[float]

    @classmethod
    def of(cls, ranking: Ranking | None) -> "_Offer":
        if ranking is None:
            return cls([], [], [], [])
        numbers, scores = _in_order(ranking.found, ranking.order)
        serials, tokens, rows = numbers.tolist()
        return cls(serials, tokens, rows, scores.tolist())

    @property
    def costed(self) -> Iterable[tuple[int, int]]:
        return zip(self.serials, self.tokens, strict=True)


def recall(
    searcher: Searcher,
    question: Question,
    windows: Sequence[str],
    vectors: Floats,
    now: int,
    calibration: Calibration,
    counter: TokenCounter,
    room_bytes: int = MAX_REPLY_BYTES,
) -> Recollection:
    started, wanted = time.perf_counter(), row_filter(question, now)
    query = Query.of(searcher, wanted.user, windows, vectors, calibration)
    ranking = rank(searcher, question, query, wanted)
    critical = unconditional.critical(searcher, question, query, wanted)
    profile = unconditional.profile(searcher, question, query, wanted)
    ranked = time.perf_counter()

    packer: Packer[int] = Packer(counter, question.budget, question.limit)
    shown, must_show = _pack(packer, question, ranking, critical, profile)

    def rows_of(serials: Iterable[int]) -> Ints:
        return np.array([shown[serial][0] for serial in serials], np.int64)

    serials, payload, tokens = packer.finish(lambda serials: searcher.entries(rows_of(serials)))
    if (records := searcher.joined_records(rows_of(serials), room_bytes)) is None:
        raise InvalidArgument(
            f"budget: the reply's memories would pass the limit of {MAX_REPLY_BYTES >> 20} MiB. Lower the budget, "
            "give a `limit`, or send fewer recalls in a batch."
        )
    result = Recollection(
        payload,
        tokens,
        records,
        had_candidates=any(len(each.order) for each in (ranking, critical, profile) if each),
        scores=[shown[serial][1] for serial in serials],
        serials=serials,
        critical_omitted=len(set(must_show).difference(serials)) if must_show else 0,
        plan=ranking.plan,
        searched=ranking.searched,
        stage_seconds={"search": ranked - started, "pack": time.perf_counter() - ranked},
    )
    if question.explain:
        result.candidates = explain(searcher, ranking, critical, profile, set(rows_of(serials).tolist()))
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


def _pack(
    packer: Packer[int], question: Question, ranking: Ranking, critical: Ranking | None, profile: Ranking | None
) -> tuple[dict[int, tuple[int, float]], list[int]]:
    """Offers the memories by their serials. Returns the row and score of each that was taken, and the critical ones."""
    matches, must_show = _Offer.of(ranking), _Offer.of(critical)
    offers = [(matches, question.budget, question.limit)]
    # Beside matches, critical memories go first in half of the room, and then get what the matches leave.
    share = 2 if matches.serials else 1
    if profile:
        offers.insert(0, (_Offer.of(profile), question.profile_budget, question.limit // share))
    if critical:
        offers.insert(0, (must_show, question.budget // share, question.limit // share))
        offers.append((must_show, question.budget, question.limit))
    shown: dict[int, tuple[int, float]] = {}
    for offer, tokens, entries in offers:
        packer.offer(offer.costed, tokens=tokens, entries=entries)
        for serial, row, score in zip(offer.serials, offer.rows, offer.scores, strict=True):
            if serial in packer.chosen and serial not in shown:
                shown[serial] = row, score
    return shown, must_show.serials


@kernel
def _in_order(found: Array, order: Ints) -> tuple[Ints, Floats]:
    numbers, scores = np.empty((3, len(order)), np.int64), np.empty(len(order), np.float32)
    for place in range(len(order)):
        one = found[order[place]]
        numbers[0, place], numbers[1, place], numbers[2, place] = (
            row_at(one.row).serial,
            row_at(one.row).tokens,
            one.row,
        )
        scores[place] = one.score
    return numbers, scores
