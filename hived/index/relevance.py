"""How well rows answer a question: a score that orders them, and a gate that says whether any is worth showing.

Neither is scaled to the best candidate alone, so a weak match stays weak when it is the only one.
"""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Floats, Ints, kernel, pointer
from hived.index.layout import EVERY_ROW, address_of, dot, is_deleted, postings_of, quantise, row_at, vector_of
from hived.index.postings import score_words, weigh
from hived.index.searcher import Probe, Searcher
from hived.index.words import foreign_share, term_codes

# What sharing all of the question's words is worth, beside a similarity of up to 1.
WORDS_WEIGHT = 0.4
# The best of N unrelated rows lies about sqrt(ln N) deviations above their mean, so the bar rises the same way.
BAR, BAR_GROWTH = -0.03, 0.21
FOLLOWERS_ALLOWANCE = 0.10
# A row that is close to the collection's mean is close to every question, and says less by being close to this one.
TYPICALITY_WEIGHT, TYPICALITY_LIMIT = 0.5, 0.05
UNREAD_DISCOUNT = 0.8
# Of one user's rows in a segment, at most about this many are read for their mean.
_SAMPLED_ROWS = 64


class Calibration(NamedTuple):
    """Maps a model's cosines to similarities, the one scale that every constant of recall is on."""

    slope: float = 1.0
    offset: float = 0.0
    likeness_slope: float = 1.0
    reads_other_scripts: bool = True

    def doubt(self, foreign_share: float) -> float:
        """How much of a text's similarity to disregard. To an English model, all Chinese or Thai looks much alike."""
        return 0 if self.reads_other_scripts else UNREAD_DISCOUNT * foreign_share

    def similarity(self, cosines: Floats) -> Floats:
        return cosines * self.slope + self.offset

    def likeness(self, cosines: Floats) -> Floats:
        """The same between two stored passages, which some models embed unlike questions."""
        return cosines * self.likeness_slope + (1 - self.likeness_slope)

    def cosine_of(self, likeness: float) -> float:
        return 1 - (1 - likeness) / self.likeness_slope


# What is known of one row for one question.
CANDIDATE = np.dtype(
    [
        ("row", np.int64),
        ("similarity", np.float32),
        ("bm25", np.float32),
        ("coverage", np.float32),  # The IDF-weighted share of the question's terms that the row holds.
        ("identified", np.float32),  # The same, counting only identifiers.
        ("relevance", np.float32),  # What the gate tests.
        ("match", np.float32),  # How well the row itself answers.
        ("score", np.float32),  # That, and whatever ranking adds.
        ("relevant", np.bool_),  # Whether it passed the gate.
        ("eligible", np.bool_),  # Whether it may be shown.
        ("surplus", np.bool_),  # Whether it was moved down for repeating better ones.
    ],
    align=True,
)


class Background(NamedTuple):
    """The average of the rows that the asker may see."""

    vector: Array
    scale: float
    length: float  # Of the mean of their unit vectors.
    words: float


class Query(NamedTuple):
    probes: Sequence[Probe]
    background: Background
    calibration: Calibration

    @classmethod
    def of(
        cls, searcher: Searcher, user: int, windows: Sequence[str], vectors: Floats, calibration: Calibration
    ) -> "Query":
        values, scales = quantise(vectors)
        probes = [
            Probe(
                weigh(searcher.segments, user, np.frombuffer(term_codes(window), np.int64)),
                values[number],
                scales.item(number),
                float(calibration.doubt(foreign_share(window))),
            )
            for number, window in enumerate(windows)
        ]
        return cls(probes, _background(searcher.segments, user, vectors.shape[1]), calibration)

    def assess(self, rows: Ints) -> Array:
        """A CANDIDATE for each row, which counts as well as it does for the window that suits it best."""
        found = np.empty(len(rows), CANDIDATE)
        for number, probe in enumerate(self.probes):
            _assess(found, rows, number == 0, probe, self.background, self.calibration.slope, self.calibration.offset)
        return found


@kernel
def _background(segments: Array, user: int, dimensions: int) -> Background:
    total, rows, words = np.zeros((1, dimensions), np.float32), 0.0, 0.0
    for index in range(len(segments)):
        segment = segments[index]
        live, shared_sum = 1 - segment.deleted_count / segment.size, pointer(segment.shared_sum, np.float32)
        rows, words = rows + live * segment.shared_rows, words + live * segment.shared_words
        for place in range(dimensions):
            total[0, place] += np.float32(live) * shared_sum[place]
        start, stop = postings_of(segment, EVERY_ROW ^ user) if user else (0, 0)
        step = (stop - start) // _SAMPLED_ROWS + 1
        for posting in range(start, stop, step):
            number = pointer(segment.postings, np.int32)[posting]
            if not is_deleted(segment, number):
                row, vector = row_at(address_of(segment, number)), vector_of(address_of(segment, number))
                rows, words, scale = rows + step, words + step * row.words, np.float32(step * row.scale)
                for place in range(dimensions):
                    total[0, place] += scale * vector[place]
    values, scales = quantise(total)
    length = 0.0
    for place in range(dimensions):
        length += total[0, place] * values[0, place]
    return Background(values[0], np.float64(scales[0]), length * scales[0] / max(rows, 1), max(words, 1) / max(rows, 1))


@kernel
def _assess(
    found: Array, rows: Ints, is_first: bool, probe: Probe, background: Background, slope: float, offset: float
) -> None:
    bm25, coverage, identified = score_words(probe.words, rows, background.words)
    weight = WORDS_WEIGHT + probe.doubt
    # The best BM25 score counts in full only if it accounts for half of the question.
    full_bm25 = max(probe.words.total_weight / 2, 1e-9)
    for value in bm25:
        full_bm25 = max(full_bm25, value)
    for number in range(len(rows)):
        vector, scale = vector_of(rows[number]), row_at(rows[number]).scale
        cosine = dot(probe.vector, vector, len(probe.vector)) * scale * probe.scale
        similarity = (cosine * slope + offset) * (1 - probe.doubt)
        to_mean = dot(background.vector, vector, len(probe.vector)) * scale * background.scale
        discount = (to_mean - background.length) * background.length * TYPICALITY_WEIGHT * slope
        match = similarity + weight * bm25[number] / full_bm25 - min(max(discount, -TYPICALITY_LIMIT), TYPICALITY_LIMIT)
        relevance = similarity + weight * coverage[number]
        if identified[number] > 0:
            # A model sees little in `40P01`. A row that has it, and nearly all the other words, need not look alike.
            shortfall = max(coverage[number] ** 3 - relevance, 0)
            relevance, match = relevance + shortfall, match + shortfall
        one = found[number]
        if is_first:
            one.row, one.relevant, one.eligible, one.surplus = rows[number], True, True, False
            one.similarity = one.bm25 = one.coverage = one.identified = one.relevance = one.match = -np.inf
        one.similarity, one.bm25 = max(one.similarity, similarity), max(one.bm25, bm25[number])
        one.coverage, one.identified = max(one.coverage, coverage[number]), max(one.identified, identified[number])
        one.relevance, one.match = max(one.relevance, relevance), max(one.match, match)
        one.score = one.match


def bar(searched: int) -> float:
    # Even one row needs to be closer than chance, hence the few added.
    return BAR + BAR_GROWTH * sqrt(log(searched + 8))


@kernel
def gate(found: Array, needed: float) -> None:
    """Marks the candidates that are relevant: none, unless the best reaches the bar."""
    best = -np.inf
    for number in range(len(found)):
        best = max(best, found[number].relevance)
    if best >= needed:
        needed -= FOLLOWERS_ALLOWANCE
    for number in range(len(found)):
        found[number].relevant = found[number].eligible = found[number].relevance >= needed
