"""Filling a payload from a recall's rankings: who is offered room, in what order, and how each entry is labelled."""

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
    """Memories by their serials, in the order that they deserve room."""

    costed: list[tuple[int, int]]
    shown: dict[int, _Shown]

    @classmethod
    def of(cls, found: Array, order: Ints, mark_tokens: int, source_tokens: int) -> "_Offer":
        numbers, scores = _in_order(found, order, mark_tokens, source_tokens)
        serials, tokens, rows, has_source = numbers.tolist()
        shown = zip(rows, scores.tolist(), has_source, strict=True)
        return cls(list(zip(serials, tokens, strict=True)), dict(zip(serials, shown, strict=True)))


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
    matches = _Offer.of(ranking.found, ranking.order, counter.count_often(doubt), source_tokens)
    followers, later = _followers(ranking, matches, counter.count_often(LATER + doubt), source_tokens)

    packer: Packer[int] = Packer(counter, question.budget, question.limit)
    # Two offers may have different passages of one memory. It is shown as the offer that was taken has it.
    shown: dict[int, _Shown] = {}

    def take(offer: _Offer, tokens: int, entries: int, *, with_followers: bool = True) -> None:
        taken = {serial: shown[serial] for serial in packer.chosen}
        packer.offer(offer.costed, tokens=tokens, entries=entries, followers=followers if with_followers else None)
        shown.update(offer.shown)
        shown.update({serial: later[serial] for serial in packer.follows} | taken)

    # Beside matches, critical memories go first in half of the room, and then get what the matches leave.
    share = 2 if matches.costed else 1
    if critical:
        must_show = _Offer.of(critical.found, critical.order, 0, source_tokens)
        take(must_show, question.budget // share, question.limit // share)
    if profile:
        take(
            _Offer.of(profile.found, profile.order, 0, source_tokens), question.profile_budget, question.limit // share
        )
    first_match = len(packer.chosen)
    take(matches, question.budget, MAYBES if doubt else NO_LIMIT)
    doubted = {*list(packer.chosen)[first_match:], *packer.follows} if doubt else set()
    if critical:
        take(must_show, question.budget, question.limit, with_followers=False)

    def rows_of(serials: list[int]) -> Ints:
        return np.array([shown[serial][0] for serial in serials], np.int64)

    def entries_of(serials: list[int]) -> list[str]:
        entries = searcher.entries(rows_of(serials))
        for place, serial in enumerate(serials if source_tokens or doubted or packer.follows else ()):
            if source_tokens and shown[serial][2]:
                entries[place] = without_source(entries[place], question.source_ref)
            if serial in packer.follows:
                entries[place] = marked(entries[place], LATER)
            if serial in doubted:
                entries[place] = marked(entries[place], MAYBE)
        return entries

    serials, text, tokens = packer.finish(entries_of)
    return Payload(
        text,
        tokens,
        serials,
        rows_of(serials),
        [shown[serial][1] for serial in serials],
        [place for place, serial in enumerate(serials) if serial in doubted] if doubted else [],
        {serials.index(serial): serials.index(earlier) for serial, earlier in packer.follows.items()},
        len(must_show.shown.keys() - serials) if critical else 0,
    )


def _followers(
    ranking: Ranking, matches: _Offer, mark_tokens: int, source_tokens: int
) -> tuple[dict[int, list[list[tuple[int, int]]]], dict[int, _Shown]]:
    """Each match's chains as a packer takes them, and how their memories are shown: by one passage in all."""
    if not ranking.chains:
        return {}, {}
    positions = [position for chains in ranking.chains.values() for chain in chains for position in chain]
    offer = _Offer.of(ranking.found, np.array(positions), mark_tokens, source_tokens)
    tokens = dict(offer.costed)
    costed = {position: (serial, tokens[serial]) for position, (serial, _) in zip(positions, offer.costed, strict=True)}
    followers = {
        matches.costed[place][0]: [[costed[position] for position in chain] for chain in chains]
        for place, chains in ranking.chains.items()
    }
    return followers, offer.shown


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
