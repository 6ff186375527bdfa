"""How well rows answer a question: a score that orders them, and a gate that says whether any is worth showing.

Neither is scaled to the best candidate alone, so a weak match stays weak when it is the only one.
"""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from hived.index.kernel import Array, Floats, Ints, kernel, pointer, prefetch
from hived.index.layout import EVERY_ROW, address_of, dot, is_deleted, postings_of, quantise, row_at, vector_of
from hived.index.postings import score_words, weigh
from hived.index.searcher import CANDIDATES, Probe, Searcher
from hived.index.windows import Windows
from hived.index.words import foreign_share, term_codes

# What sharing all of the question's words is worth, beside a similarity of up to 1.
WORDS_WEIGHT = 0.4
# The best of N unrelated rows lies about sqrt(ln N) deviations above their mean, so the bar rises the same way.
BAR, BAR_GROWTH = -0.08, 0.21
FOLLOWERS_ALLOWANCE = 0.05
# A question of several windows matches mostly as a whole, and this much by its best window.
PART_SHARE = 0.3
# Each window is another chance of a lucky match, so a lone window's relevance drops by this times ln(windows).
PART_HANDICAP = 0.08
BOILERPLATE_HANDICAP = 0.2
_PART_CANDIDATES, _BOILERPLATE_CANDIDATES = 12, 4
# No window outweighs the others by more than this many characters, or a log would drown what is said about it.
_HEAVIEST_CHARS = 200
_KEYWORDS = 2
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

    def gain(self, length: float) -> float:
        """What restores the similarities of a mean of unit vectors, which is shorter the more they differ."""
        return 1.0 if length == 1 else max(length**2 * self.likeness_slope + 1 - self.likeness_slope, 0.1) ** -0.5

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
        ("as_best", np.float32),  # Its relevance for a part of the question that it matches best of all rows.
        ("leads", np.bool_),  # Whether that passed the gate.
        ("relevant", np.bool_),  # Whether it passed the gate.
        ("eligible", np.bool_),  # Whether it may be shown.
        ("supported", np.bool_),  # Whether a match in its session adds to its score.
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


class Part(NamedTuple):
    """One of a question's several windows."""

    probe: Probe
    terms: int
    handicap: float


class Query(NamedTuple):
    whole: Probe
    parts: Sequence[Part]
    is_keyword: bool  # It is only a word or two.
    background: Background
    calibration: Calibration

    @classmethod
    def of(
        cls,
        searcher: Searcher,
        user: int,
        windows: Windows,
        vectors: Floats,
        calibration: Calibration,
        least_doubt: float = 0.0,
    ) -> "Query":
        def probe(text: str, codes: bytes, vector: Floats, candidates: int, length: float = 1.0) -> Probe:
            values, scales = quantise(vector)
            words = weigh(searcher.segments, user, np.frombuffer(codes, np.int64))
            doubt, gain = max(calibration.doubt(foreign_share(text)), least_doubt), calibration.gain(length)
            return Probe(words, values[0], scales.item(0) * length, float(doubt), gain, candidates)

        asked, codes = windows.asked, list(map(term_codes, windows))
        if asked == 1:
            whole = probe(windows[0], codes[0], vectors[:1], CANDIDATES)
        else:
            # The mean of its windows stands for the whole as well as a vector of its own would, and is free.
            weights = np.array([min(len(window), _HEAVIEST_CHARS) for window in windows[:asked]], np.float32)
            mean = (weights / weights.sum() @ vectors[:asked])[None]
            length = float(np.linalg.norm(mean))
            whole = probe(" ".join(windows[:asked]), b"".join(codes[:asked]), mean, CANDIDATES, length)
        parts = []
        for number in range(0 if asked > 1 else 1, len(windows)):
            is_asked = number < asked
            candidates = _PART_CANDIDATES if is_asked else _BOILERPLATE_CANDIDATES
            handicap = PART_HANDICAP * log(asked if is_asked else len(windows)) + BOILERPLATE_HANDICAP * (not is_asked)
            its_probe = probe(windows[number], codes[number], vectors[number : number + 1], candidates)
            parts.append(Part(its_probe, len(codes[number]) // 8, handicap))
        is_keyword = asked == 1 and windows[0].count(" ") < _KEYWORDS
        return cls(whole, parts, is_keyword, _background(searcher.segments, user, vectors.shape[1]), calibration)

    @property
    def probes(self) -> list[Probe]:
        return [self.whole, *(part.probe for part in self.parts)]

    def assess(self, rows: Ints) -> Array:
        """A CANDIDATE for each row."""
        scale = self.background, self.calibration.slope, self.calibration.offset
        found = _assess(rows, self.whole, self.is_keyword, *scale)
        if self.parts and len(rows):
            best_part = found["match"].copy()
            for probe, terms, handicap in self.parts:
                _add_part(found, _assess(rows, probe, False, *scale), terms, handicap, best_part)
            found["score"] = found["match"] = (1 - PART_SHARE) * found["match"] + PART_SHARE * best_part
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
def _assess(rows: Ints, probe: Probe, is_keyword: bool, background: Background, slope: float, offset: float) -> Array:
    found = np.empty(len(rows), CANDIDATE)
    for address in rows:
        prefetch(address + 64)
    for address in rows:
        for line in range(0, len(probe.vector), 64):
            prefetch(address + row_at(address).vector + line)
    bm25, coverage, identified = score_words(probe.words, rows, background.words)
    weight = WORDS_WEIGHT + probe.doubt
    # The best BM25 score counts in full only if it accounts for half of the question.
    full_bm25 = max(probe.words.total_weight / 2, 1e-9)
    for value in bm25:
        full_bm25 = max(full_bm25, value)
    for number in range(len(rows)):
        vector, scale = vector_of(rows[number]), row_at(rows[number]).scale
        cosine = dot(probe.vector, vector, len(probe.vector)) * scale * probe.scale
        similarity = (cosine * slope + offset) * probe.gain * (1 - probe.doubt)
        to_mean = dot(background.vector, vector, len(probe.vector)) * scale * background.scale
        discount = (to_mean - background.length) * background.length * TYPICALITY_WEIGHT * slope
        match = similarity + weight * bm25[number] / full_bm25 - min(max(discount, -TYPICALITY_LIMIT), TYPICALITY_LIMIT)
        relevance = similarity + weight * coverage[number]
        if identified[number] > 0:
            # A model sees little in `40P01`. A row that has it, and nearly all the other words, need not look alike.
            shortfall = max(coverage[number] ** 3 - relevance, 0)
            relevance, match = relevance + shortfall, match + shortfall
        elif is_keyword:  # Nor in a lone rare word.
            relevance = max(relevance, coverage[number] ** 3)
        one = found[number]
        one.row, one.similarity, one.bm25 = rows[number], similarity, bm25[number]
        one.coverage, one.identified = coverage[number], identified[number]
        one.relevance, one.match, one.score, one.as_best = relevance, match, match, -np.inf
        one.relevant, one.eligible, one.leads, one.supported, one.surplus = True, True, False, False, False
    return found


@kernel
def _add_part(found: Array, by_part: Array, terms: int, handicap: float, best_part: Floats) -> None:
    """A row is as relevant as it is for the whole or for any part. A part of few words, "Any ideas?", says less."""
    trust, leader = terms / (terms + 0.5), 0
    for number in range(len(found)):
        one, part = found[number], by_part[number]
        one.relevance = max(one.relevance, part.relevance * trust - handicap)
        best_part[number] = max(best_part[number], part.match * trust - handicap)
        leader = number if part.match > by_part[leader].match else leader
    found[leader].as_best = max(found[leader].as_best, by_part[leader].relevance * trust - handicap)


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
        found[number].leads = found[number].as_best >= needed
