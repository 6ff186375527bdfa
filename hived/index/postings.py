"""BM25. Postings (the rows of each term) find candidates, and each row's own terms then score it exactly.

The statistics are those of the rows that the asker may see: one organisation's, less other users'.
"""

from math import log
from typing import NamedTuple

import numpy as np

from hived.index.kernel import (
    Array,
    Floats,
    Ints,
    add_to,
    best,
    best_unordered,
    inline,
    kernel,
    new_set,
    pointer,
    prefetch,
    slot_in,
    taken,
)
from hived.index.layout import EVERY_ROW, Header, address_of, is_deleted, lower_bound, postings_of, row_at, terms_of
from hived.index.selection import UNLISTED, RowFilter, Selection, admits

# The usual values for short passages, where length says little.
K1 = 0.9
B = 0.4
# Commoner terms past this many postings still count in scores, but nominate no candidates.
POSTINGS_READ = 8_000
# Looking one row up in a term's postings costs about as much as reading this many of them.
_LOOKUP_COST = 4
# Once this many rows hold a rarer term, commoner ones add to their scores and bring in no others.
_ROWS_SCORED = 1_500
_COUNTED_EXACTLY = 256
_UNSEEN_ROWS = 10


class WeighedTerms(NamedTuple):
    """A text's terms that occur in the index, rarest first, and their IDFs."""

    terms: Ints
    weights: Floats
    total_weight: float  # Of all its terms, those that occur nowhere included.


@inline
def saturated(repeats: int, relative_length: float) -> float:
    """What a term that a row holds this often is worth, as a multiple of its weight."""
    return repeats * (K1 + 1) / (repeats + K1 * (1 - B + B * relative_length))


@kernel
def frequency(segments: Array, user: int, term: int) -> int:
    """How many rows that are not deleted hold the term. For a common term, deletions are taken to be spread evenly."""
    total = 0
    for index in range(len(segments)):
        segment = segments[index]
        for scope in range(2 if user else 1):
            start, stop = postings_of(segment, term ^ (scope * user))
            total += stop - start
            if stop - start > _COUNTED_EXACTLY:
                total -= (stop - start) * segment.deleted_count // segment.size
            elif segment.deleted_count:
                for place in range(start, stop):
                    total -= is_deleted(segment, pointer(segment.postings, np.int32)[place])
    return total


@kernel
def weigh(segments: Array, user: int, terms: Ints) -> WeighedTerms:
    # In a handful of rows every word that occurs would look common, so pretend that there are a few more.
    rows = frequency(segments, user, EVERY_ROW) + _UNSEEN_ROWS
    found, weights = np.empty(len(terms), np.int64), np.empty(len(terms), np.float32)
    seen, count, total = new_set(len(terms)), 0, 0.0
    for term in terms:
        if add_to(seen, term):
            holding = frequency(segments, user, term)
            found[count], weights[count] = term, log(max(rows, holding + 1) / (holding + 0.5))
            total += weights[count]
            count += holding > 0
    order, ordered = best(weights[:count], count), np.empty(count, np.float32)
    for place in range(count):
        ordered[place] = weights[order[place]]
    return WeighedTerms(taken(found, order), ordered, total)


@kernel
def nominate(segments: Array, wanted: RowFilter, among: Selection, question: WeighedTerms, count: int) -> Ints:
    """About the best `count` of the selected rows."""
    costs = np.zeros(len(question.terms), np.int64)
    for place in range(len(costs)):
        for index in range(len(segments)):
            for scope in range(2 if wanted.user else 1):
                start, stop = postings_of(segments[index], question.terms[place] ^ (scope * wanted.user))
                costs[place] += _cost(among.plans[index], stop - start)
    room = 0
    for place in range(len(costs)):
        room = min(room + costs[place], _ROWS_SCORED, among.size * 2 + count)
    # `slots` is a hash set of the rows so far, and `places` says where in `rows` and `scores` each one is.
    slots = new_set(4 * room)
    places, rows, scores = np.empty(len(slots), np.int32), np.empty(room, np.int64), np.zeros(room, np.float32)
    found = spent = 0
    for place in range(len(costs)):
        # While a filter has let too few rows through, commoner terms are read too.
        if spent + costs[place] > (POSTINGS_READ if found >= count else 8 * POSTINGS_READ) and found:
            break
        spent += costs[place]
        hits, impacts = _hits(segments, wanted, among, question.terms[place], min(costs[place], POSTINGS_READ))
        for hit in range(len(hits)):
            slot = slot_in(slots, hits[hit])
            if slots[slot] == 0:
                if found == room:
                    continue
                slots[slot], places[slot], rows[found] = hits[hit], found, hits[hit]
                found += 1
            scores[places[slot]] += question.weights[place] * impacts[hit]
    return taken(rows, best_unordered(scores[:found], count))


@inline
def _cost(plan: Header, postings: int) -> int:
    return postings if plan.start == UNLISTED or not plan.narrowed else min(postings, _LOOKUP_COST * plan.size)


@kernel
def _hits(segments: Array, wanted: RowFilter, among: Selection, term: int, most: int) -> tuple[Ints, Array]:
    """Up to `most` of the selected rows that hold a term, the latest first, and the term's impact in each."""
    hits, gains, count = np.empty(most, np.int64), np.empty(most, np.uint8), 0
    for index in range(len(segments) - 1, -1, -1):
        segment, plan = segments[index], among.plans[index]
        postings, impacts = pointer(segment.postings, np.int32), pointer(segment.impacts, np.uint8)
        for scope in range(2 if wanted.user else 1):
            start, stop = postings_of(segment, term ^ (scope * wanted.user))
            if _cost(plan, stop - start) < stop - start:
                for number in among.listed[plan.start : plan.start + plan.size]:
                    place = lower_bound(postings, start, stop, number)
                    if place < stop and postings[place] == number and count < most:
                        hits[count], gains[count] = address_of(segment, number), impacts[place]
                        count += 1
                continue
            if not (plan.narrowed or segment.deleted_count):
                taken_here = min(stop - start, most - count)
                for place in range(taken_here):
                    hits[count + place] = address_of(segment, postings[stop - 1 - place])
                    gains[count + place] = impacts[stop - 1 - place]
                count += taken_here
                continue
            for place in range(stop - 1, max(start, stop - 8 * POSTINGS_READ) - 1, -1):
                if count == most:
                    break
                hits[count], gains[count] = address_of(segment, postings[place]), impacts[place]
                count += admits(segment, postings[place], wanted, plan.narrowed)
    return hits[:count], gains[:count]


@kernel
def score_words(question: WeighedTerms, rows: Ints, mean_length: float) -> tuple[Floats, Floats, Floats]:
    """For each row: BM25, the IDF-weighted share of the question's terms that it holds, and of its identifiers."""
    bm25, coverage = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.float32)
    identified = np.zeros(len(rows), np.float32)
    # A sparse set, so that most of a row's terms meet an empty slot at once.
    slots = new_set(16 * len(question.terms))
    weights, repeats = np.empty(len(slots), np.float32), np.zeros(len(slots), np.int32)
    for place in range(len(question.terms)):
        slot = slot_in(slots, question.terms[place])
        slots[slot], weights[slot] = question.terms[place], question.weights[place]
    held = np.empty(len(question.terms), np.int64)
    for address in rows:
        prefetch(address + row_at(address).terms)
        prefetch(address + row_at(address).terms + 64)
    for number in range(len(rows)):
        terms, length, count = terms_of(rows[number]), row_at(rows[number]).words, 0
        for place in range(length):
            slot = slot_in(slots, terms[place])
            if slots[slot]:
                if repeats[slot] == 0:
                    held[count], count = slot, count + 1
                repeats[slot] += 1
        for slot in held[:count]:
            share = weights[slot] / question.total_weight
            bm25[number] += weights[slot] * saturated(repeats[slot], length / mean_length)
            coverage[number] += share
            identified[number] += share * (slots[slot] & 1)
            repeats[slot] = 0
    return bm25, coverage, identified
