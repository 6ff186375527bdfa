"""How well rows answer a question: a score that orders them, and a gate that says whether any is worth showing.

Neither is scaled to the best candidate alone, so a weak match stays weak when it is the only one.
"""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from hived.index.collection import Collection, Probe
from hived.index.column import Floats, Mask, Rows, highest

# What sharing all of the question's words is worth, beside a similarity of up to 1.
WORDS_WEIGHT = 0.4
# The best of N unrelated rows lies about sqrt(ln N) deviations above their mean, so the bar rises the same way.
BAR, BAR_GROWTH = -0.03, 0.21
FOLLOWERS_ALLOWANCE = 0.10
# A row that is close to the collection's mean is close to every question, and says less by being close to this one.
TYPICALITY_WEIGHT, TYPICALITY_LIMIT = 0.5, 0.05
UNREAD_DISCOUNT = 0.8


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


class Assessment(NamedTuple):
    """One value for each row."""

    similarity: Floats
    bm25: Floats
    coverage: Floats
    identified: Floats
    relevance: Floats
    score: Floats


def assess(collection: Collection, probes: Sequence[Probe], rows: Rows, calibration: Calibration) -> Assessment:
    """A row counts as well as it does for the window that suits it best."""
    each = [_assess(collection, probe, rows, calibration) for probe in probes]
    return each[0] if len(each) == 1 else Assessment(*np.max(each, axis=0))


def _assess(collection: Collection, probe: Probe, rows: Rows, calibration: Calibration) -> Assessment:
    cosines, typicality = collection.vectors.cosines_and_typicality(probe.vector, rows)
    similarity, weight = calibration.similarity(cosines), WORDS_WEIGHT
    if doubt := calibration.doubt(probe.foreign_share):
        similarity, weight = similarity * (1 - doubt), weight + doubt
    bm25, coverage, identified = collection.postings.score(probe.words, rows)
    # The best BM25 score counts in full only if it accounts for half of the question.
    words = bm25 * (weight / (max(highest(bm25), probe.words.total_weight / 2) or 1))
    discount = typicality * (TYPICALITY_WEIGHT * calibration.slope)
    score = similarity + words - np.minimum(np.maximum(discount, -TYPICALITY_LIMIT), TYPICALITY_LIMIT)
    relevance = similarity + weight * coverage
    if probe.words.identifiers is not None:
        # A model sees little in `40P01`. A row that has it, and nearly all the other words, need not also look alike.
        shortfall = np.maximum(np.where(identified > 0, coverage**3, -1) - relevance, 0)
        relevance, score = relevance + shortfall, score + shortfall
    return Assessment(similarity, bm25, coverage, identified, relevance, score)


def bar(searched: int) -> float:
    # Even one row needs to be closer than chance, hence the few added.
    return BAR + BAR_GROWTH * sqrt(log(searched + 8))


def gate(found: Assessment, searched: int) -> Mask:
    """Which rows are relevant: none, unless the best reaches the bar."""
    needed = bar(searched)
    if highest(found.relevance) >= needed:
        needed -= FOLLOWERS_ALLOWANCE
    return found.relevance >= needed
