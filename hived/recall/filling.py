"""Filling a payload from a recall's rankings: who is offered room, in what order, and how each entry is labelled."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Floats, Ints, kernel
from hived.index.layout import row_at
from hived.index.searcher import Searcher
from hived.payload.entries import LATER, MAYBE, label_name, marked, without_source
from hived.payload.packer import Packer
from hived.payload.tokens import TokenCounter
from hived.recall.question import NO_LIMIT, Question
from hived.recall.ranking import MAYBES, Ranking

# A memory as it is shown: its row, its score, and whether it has a source_ref.
_Shown = tuple[int, float, int]


class Payload(NamedTuple):
    text: str
    tokens: int
    serials: list[int]
    rows: Ints
    scores: list[float]
    maybes: list[int]  # The places of the entries that are marked so.
    follows: dict[int, int]  # For the place of each follow-up, the place of the entry that it may update.
    critical_omitted: int


class _Offer(NamedTuple):
    """Memories in the order that they deserve room."""

    serials: list[int]
    tokens: list[int]
    shown: list[_Shown]

    @property
    def costed(self) -> Iterable[tuple[int, int]]:
        return zip(self.serials, self.tokens, strict=True)


def fill(
    searcher: Searcher,
    question: Question,
    counter: TokenCounter,
    ranking: Ranking,
    critical: Ranking | None,
    profile: Ranking | None,
) -> Payload:
    source_tokens = counter.count_often(f" {label_name(question.source_ref)}") if question.source_ref else 0
    doubt = MAYBE if ranking.reason == "maybe" else ""

    def offer_of(found: Array, order: Ints, marks: str = "") -> _Offer:
        numbers, scores = _in_order(found, order, counter.count_often(marks), source_tokens)
        serials, tokens, rows, has_source = numbers.tolist()
        return _Offer(serials, tokens, list(zip(rows, scores.tolist(), has_source, strict=True)))

    matches = offer_of(ranking.found, ranking.order, doubt)
    later: dict[int, _Shown] = {}
    followers: dict[int, list[list[tuple[int, int]]]] = {}
    for place, chains in ranking.chains.items():
        for chain in chains:
            offer = offer_of(ranking.found, np.array(chain), LATER + doubt)
            followers.setdefault(matches.serials[place], []).append(list(offer.costed))
            later.update(zip(offer.serials, offer.shown, strict=True))

    packer: Packer[int] = Packer(counter, question.budget, question.limit)
    shown: dict[int, _Shown] = {}
    doubted: set[int] = set()

    def take(offer: _Offer, tokens: int, entries: int, *, with_followers: bool = True) -> None:
        packer.offer(offer.costed, tokens=tokens, entries=entries, followers=followers if with_followers else None)
        offered = dict(zip(offer.serials, offer.shown, strict=True))
        taken = list(packer.chosen)[len(shown) :]
        shown.update({serial: (later if serial in packer.follows else offered)[serial] for serial in taken})
        if doubt:
            doubted.update(taken if offer is matches else packer.follows)

    # Beside matches, critical memories go first in half of the room, and then get what the matches leave.
    share = 2 if matches.serials else 1
    if critical:
        take(must_show := offer_of(critical.found, critical.order), question.budget // share, question.limit // share)
    if profile:
        take(offer_of(profile.found, profile.order), question.profile_budget, question.limit // share)
    take(matches, question.budget, MAYBES if doubt else NO_LIMIT)
    if critical:
        take(must_show, question.budget, question.limit, with_followers=False)

    def rows_of(serials: list[int]) -> Ints:
        return np.array([shown[serial][0] for serial in serials], np.int64)

    def entries_of(serials: list[int]) -> list[str]:
        entries = searcher.entries(rows_of(serials))
        for place, serial in enumerate(serials if source_tokens else ()):
            if shown[serial][2]:
                entries[place] = without_source(entries[place], question.source_ref)
        for marks, marked_serials in ((LATER, packer.follows), (MAYBE, doubted.intersection(serials))):
            for place in map(serials.index, marked_serials):
                entries[place] = marked(entries[place], marks)
        return entries

    serials, text, tokens = packer.finish(entries_of)
    return Payload(
        text,
        tokens,
        serials,
        rows_of(serials),
        scores=[shown[serial][1] for serial in serials],
        maybes=list(map(serials.index, doubted.intersection(serials))),
        follows={serials.index(serial): serials.index(earlier) for serial, earlier in packer.follows.items()},
        critical_omitted=len(set(must_show.serials).difference(serials)) if critical else 0,
    )


@kernel
def _in_order(found: Array, order: Ints, mark_tokens: int, source_tokens: int) -> tuple[Ints, Floats]:
    """Each memory's serial, tokens, row and whether it has a source_ref; and its score."""
    numbers, scores = np.empty((4, len(order)), np.int64), np.empty(len(order), np.float32)
    for place in range(len(order)):
        one = found[order[place]]
        row = row_at(one.row)
        numbers[0, place], numbers[2, place], numbers[3, place] = row.serial, one.row, row.source != 0
        numbers[1, place], scores[place] = row.tokens + mark_tokens - source_tokens * (row.source != 0), one.score
    return numbers, scores
