"""How well rows answer a question: a score that orders them, and a gate that says whether any is worth showing."""

from collections.abc import Sequence
from math import log10
from typing import NamedTuple

import numpy as np

from hived.index.collection import Collection, Probe
from hived.index.column import Floats, Mask, Rows

COVERAGE_WEIGHT = 0.5
# The best of many unrelated rows comes closer than the best of few, so the bar rises with the rows searched.
BAR, BAR_PER_DECADE = 0.35, 0.05
FOLLOWERS_ALLOWANCE = 0.10


class Calibration(NamedTuple):
    """Maps a model's cosines to similarities, the one scale that every constant of recall is on."""

    slope: float = 1.0
    offset: float = 0.0

    def similarity(self, cosines: Floats) -> Floats:
        return cosines * self.slope + self.offset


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
    similarity = calibration.similarity(collection.vectors.cosines(probe.vector, rows))
    bm25, coverage, identified = collection.postings.score(probe.words, rows)
    relevance = similarity + COVERAGE_WEIGHT * coverage
    score = similarity + 0.5 * bm25 / (probe.words.total_weight or 1)
    return Assessment(similarity, bm25, coverage, identified, relevance, score)


def bar(searched: int) -> float:
    return BAR + BAR_PER_DECADE * log10(max(searched, 1))


def gate(found: Assessment, searched: int) -> Mask:
    """Which rows are relevant: none, unless the best reaches the bar."""
    needed = bar(searched)
    if found.relevance.max(initial=0) >= needed:
        needed -= FOLLOWERS_ALLOWANCE
    return found.relevance >= needed
