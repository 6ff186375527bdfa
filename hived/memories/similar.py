"""The close older memories that a write's reply lists. Runs on the event loop."""

from collections.abc import Sequence
from typing import NamedTuple

from hived import pacing
from hived.domain.clock import Clock
from hived.domain.memory import Memory
from hived.index.relevance import Calibration
from hived.index.words import foreign_share, terms
from hived.jobs import log_failures
from hived.payload.entries import MAX_PASSAGE_CHARS
from hived.recall.ranking import best_of_each_memory
from hived.recall.working_set import WorkingSet
from hived.recall.working_sets import WorkingSets

CLOSE = 0.75
_LISTED = 3
_FETCHED = 8


class Similar(NamedTuple):
    record: bytes
    score: float


async def find_similar(
    working_sets: WorkingSets, calibration: Calibration, clock: Clock, org: str, written: Sequence[Memory]
) -> list[list[Similar]]:
    """Never fails: the memories are stored by now, and their writer must hear so."""
    found: dict[int, list[Similar]] = {}
    with log_failures("similar"):
        working_set = await working_sets.get(org)
        rows = working_set.rows_of(memory.serial for memory in written)
        passages = {memory.serial: memory.content[:MAX_PASSAGE_CHARS] for memory in written}
        async for row in pacing.on_loop(rows[working_set["part"][rows] == 0].tolist()):
            working_set.expire(clock())
            serial = int(working_set["serial"][row])
            found[serial] = _close_to(working_set, row, passages[serial], calibration)
    return [found.get(memory.serial, []) for memory in written]


def _close_to(working_set: WorkingSet, row: int, passage: str, calibration: Calibration) -> list[Similar]:
    vectors = working_set.collection.vectors
    own = vectors.codes(slice(row, row + 1))
    rows, _ = vectors.nearest(own, *working_set.collection.select(), _FETCHED)
    scores = calibration.likeness(vectors.cosines(own, rows))
    if doubt := calibration.doubt(foreign_share(passage)):
        words = working_set.collection.postings
        scores = scores * (1 - doubt) + doubt * words.score(words.weigh(terms(passage)), rows).coverage
    close = ((scores >= CLOSE) & (working_set["written"][rows] < working_set["written"][row])).nonzero()[0]
    if not len(close):
        return []
    close = best_of_each_memory(working_set, rows, close[(-scores[close]).argsort()])[:_LISTED]
    return list(map(Similar, working_set.records(rows[close]), scores[close].clip(max=1).tolist()))
