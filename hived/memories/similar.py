"""The close older memories that a write's reply lists. Runs on the event loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hived import pacing
from hived.domain.clock import Clock
from hived.domain.memory import Memory
from hived.index.kernel import Floats, Ints, kernel
from hived.index.layout import code, cosine_between, row_at
from hived.index.postings import score_words, weigh
from hived.index.relevance import Calibration
from hived.index.searcher import Searcher
from hived.index.selection import RowFilter
from hived.index.words import foreign_share, term_codes
from hived.indexing.indexer import Indexer
from hived.jobs import log_failures
from hived.payload.entries import MAX_PASSAGE_CHARS

CLOSE = 0.75
_LISTED = 3
_FETCHED = 8


class Similar(NamedTuple):
    record: bytes
    score: float


async def find_similar(
    indexer: Indexer, calibration: Calibration, clock: Clock, org: str, written: Sequence[Memory]
) -> list[list[Similar]]:
    """Never fails, and never waits for a large index to be built: the memories are stored by now."""
    found: list[list[Similar]] = []
    with log_failures("similar"):
        if searcher := await indexer.searcher_unless_slow(org):
            found = [close_to(searcher, memory, calibration, clock()) async for memory in pacing.on_loop(written)]
    return found or [[] for _ in written]


def close_to(searcher: Searcher, memory: Memory, calibration: Calibration, now: int) -> list[Similar]:
    if not len(own := searcher.rows_of([memory.serial])):
        return []
    older = RowFilter(now, user=code(memory.user), written_before=memory.written)
    rows = searcher.near_row(own[0], older, searcher.select(older), _FETCHED)
    cosines, serials = _compare(own[0], rows, searcher.dimensions)
    scores, passage = calibration.likeness(cosines), memory.content[:MAX_PASSAGE_CHARS]
    if doubt := calibration.doubt(foreign_share(passage)):
        words = weigh(searcher.segments, older.user, np.frombuffer(term_codes(passage), np.int64))
        scores = scores * (1 - doubt) + doubt * score_words(words, rows, 1.0)[1]
    close: dict[int, Similar] = {}
    for score, place in sorted(zip(scores.tolist(), range(len(rows)), strict=True), reverse=True):
        if score >= CLOSE and len(close) < _LISTED and serials[place] not in close:
            close[serials[place]] = Similar(searcher.records(rows[place : place + 1])[0], min(score, 1))
    return list(close.values())


@kernel
def _compare(row: int, others: Ints, dimensions: int) -> tuple[Floats, Ints]:
    """Each other row's cosine to this one, and its serial."""
    cosines, serials = np.empty(len(others), np.float32), np.empty(len(others), np.int64)
    for place in range(len(others)):
        cosines[place], serials[place] = cosine_between(row, others[place], dimensions), row_at(others[place]).serial
    return cosines, serials
