"""Why each memory that a recall weighed was kept or cut."""

from typing import NamedTuple

from hived.index.layout import read_rows
from hived.index.searcher import Searcher
from hived.recall.filling import Payload
from hived.recall.ranking import Ranking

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
    place: int | None  # In the payload.


def explain(
    searcher: Searcher, ranking: Ranking, critical: Ranking | None, profile: Ranking | None, payload: Payload
) -> list[Candidate]:
    kept = {row: place for place, row in enumerate(payload.rows.tolist())}
    candidates: dict[int, Candidate] = {}
    for kind, group in (("critical", critical), (ranking.reason, ranking), ("profile", profile)):
        if group is None:
            continue
        rows = group.found["row"].copy()
        fields, ordered = read_rows(rows), set(group.order.tolist())
        for position in (*group.order.tolist(), *(-group.found["score"]).argsort().tolist()):
            one, serial, row = group.found[position], fields["serial"][position], rows[position : position + 1]
            is_kept = one["row"] in kept
            if (serial in candidates and (candidates[serial].kept or not is_kept)) or (
                len(candidates) >= _EXPLAINED and not is_kept
            ):
                continue
            if is_kept and kept[one["row"]] in payload.follows:
                reason = "later"
            elif is_kept:
                reason = "neighbour" if one["supported"] and not one["relevant"] else kind
            else:
                reason = "over_budget" if position in ordered else "outranked" if one["relevant"] else "irrelevant"
            similarity, bm25, coverage, relevance, score = (
                float(one[name]) for name in ("similarity", "bm25", "coverage", "relevance", "score")
            )
            candidates[serial] = Candidate(
                searcher.records(row)[0],
                searcher.entries(row)[0],
                similarity,
                bm25,
                coverage,
                relevance,
                score,
                int(fields["tokens"][position]),
                is_kept,
                reason,
                bool(one["surplus"]),
                kept.get(one["row"]),
            )
    return list(candidates.values())
