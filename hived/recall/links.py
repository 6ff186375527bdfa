"""Which memory may update which. A link is a guess, so it brings a memory into a payload and never hides one.

A question uses an old statement's words, so it finds the old statement and often misses the update. But an update
resembles what it replaces more than it resembles other older memories. Links are worked out from the index when they
are needed. So they hold after any import, backfill, edit or forget, and join only memories that the asker may see.
"""

from typing import NamedTuple

import numpy as np

from hived.domain.clock import HOUR
from hived.index.kernel import Array, Floats, Ints, inline, kernel, pointer
from hived.index.layout import address_of, cosine_between, postings_of, row_at, terms_of
from hived.index.selection import RowFilter, admits

# A link's strength is the two memories' likeness, and this much for repeating all of the older one's words.
REPEATED_WORDS = 0.5
# Updates that share no word with what they replace are about this strong, and so are the closest chance neighbours.
WEAKEST = 0.3
# How far behind the update's strongest link a link may be.
RUNNER_UP = 0.1
# A link this strong joins two wordings of one statement, and holds whatever else the update resembles.
CERTAIN = 1.0
# Taken off a link between a shared memory and one of a project or user,
_OTHER_SCOPE = 0.1
# and off a link within an hour, which is more often two steps of one job, or two lines of one import.
_SAME_HOUR = 0.2
_RARE_POSTINGS, _MOST_BY_WORDS = 8, 128
_USUAL_SHARE = 0.6  # Rows that are not alike seldom repeat more of each other's words than this.
_SAME_TEXT = 0.999
_NO_LINK = -1.0


class Scale(NamedTuple):
    """A link's strength is `cosine * slope + offset + words * the share of words repeated`."""

    dimensions: int
    slope: float
    offset: float
    words: float

    @classmethod
    def of(cls, dimensions: int, likeness_slope: float, doubt: float) -> "Scale":
        trust = 1.0 - doubt
        return cls(dimensions, likeness_slope * trust, (1.0 - likeness_slope) * trust, REPEATED_WORDS + doubt)


@kernel
def strength(older: int, later: int, scale: Scale, least: float) -> float:
    """Of the link between two rows. It may be too low if it is under `least`, which saves comparing their words."""
    old, new = row_at(older), row_at(later)
    if not is_before(older, later) or (old.source != new.source and old.source != 0 and new.source != 0):
        return _NO_LINK
    cosine = cosine_between(older, later, scale.dimensions)
    value = cosine * scale.slope + scale.offset
    value -= _OTHER_SCOPE * (old.source != new.source or old.user != new.user)
    value -= _SAME_HOUR * (new.time - old.time < HOUR)
    if value + _USUAL_SHARE * scale.words < least:
        return value  # type: ignore[no-any-return]
    old_words, new_words, repeated = terms_of(older), terms_of(later), 0
    for place in range(old.own_words):
        word, is_repeated = old_words[place], False
        for other in range(new.own_words):
            is_repeated |= word == new_words[other]
        repeated += is_repeated
    if cosine > _SAME_TEXT and repeated == old.own_words == new.own_words:
        return _NO_LINK  # To say it again changes nothing.
    return value + scale.words * repeated / max(old.own_words, 1)  # type: ignore[no-any-return]


@inline
def is_before(one: int, other: int) -> bool:
    first, second = row_at(one), row_at(other)
    return first.time < second.time or (first.time == second.time and first.serial < second.serial)  # type: ignore[no-any-return]


@kernel
def strengths(row: int, pool: Ints, scale: Scale, least: float, forwards: bool) -> Floats:
    """Of the row's link to each row of the pool: to the later ones, or from the older ones."""
    values = np.empty(len(pool), np.float32)
    for place in range(len(pool)):
        older, later = (row, pool[place]) if forwards else (pool[place], row)
        values[place] = strength(older, later, scale, least)
    return values


@kernel
def is_among_closest(later: int, value: float, pool: Ints, scale: Scale, behind: float) -> bool:
    """Whether a link of this strength is no more than `behind` the later row's strongest."""
    if value < CERTAIN:
        for other in pool:
            if strength(other, later, scale, value + behind) > value + behind:
                return False
    return True


@kernel
def with_rare_words(segments: Array, wanted: RowFilter, pool: Ints, row: int) -> Ints:
    """The pool, and the admitted rows that share a rare word with this one. Some may be there twice."""
    rows, count = np.empty(len(pool) + _MOST_BY_WORDS, np.int64), len(pool)
    for place in range(len(pool)):
        rows[place] = pool[place]
    for index in range(len(segments)):
        segment = segments[index]
        postings = pointer(segment.postings, np.int32)
        for word in range(row_at(row).own_words):
            for scope in range(2 if wanted.user else 1):
                start, stop = postings_of(segment, terms_of(row)[word] ^ (scope * wanted.user))
                for place in range(start, stop if stop - start <= _RARE_POSTINGS else start):
                    if count < len(rows) and admits(segment, postings[place], wanted, True):
                        rows[count] = address_of(segment, postings[place])
                        count += rows[count] != row
    return rows[:count]
