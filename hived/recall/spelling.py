"""Mending a question's misspelt words and shortened ids, by what the index holds."""

import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase

import numpy as np

from hived.index.kernel import Array, Ints, kernel
from hived.index.postings import frequency
from hived.index.searcher import Searcher
from hived.index.windows import Windows
from hived.index.words import ID_PREFIXES, english_codes, term_codes

# Shorter words have too many neighbours.
_SUSPECT = re.compile(r"(?<![\w./-])(?:(?P<word>[A-Za-z][a-z]{3,17})|(?=[a-zA-Z]*\d)[a-zA-Z\d]{8,64})(?![\w/-]|\.\w)")
_MOST_MENDED = 4


def mended(windows: Windows, searcher: Searcher, user: int, is_word: Callable[[str], bool]) -> Windows | None:
    """Changes each word of the task that no memory holds to one that some do, if one slip of a finger parts them.

    `is_word` tells a real word, which is left alone: "cake" is no slip for "case". None if nothing changes.
    """
    tried = 0

    def holders(codes: bytes) -> Ints:
        return _frequencies(searcher.segments, user, np.frombuffer(codes, np.int64))

    def mend(match: re.Match[str]) -> str:
        nonlocal tried
        token = match[0]
        if (
            tried == _MOST_MENDED
            or (match["word"] and is_word(token.lower() if match.start() == 0 else token))
            or holders(term_codes(token)).all()
        ):
            return token
        tried += 1
        if not match["word"]:
            starts = (token[:length] for length in ID_PREFIXES[:0:-1])
            return next((start for start in starts if holders(term_codes(start)).all()), token)
        variants = list(_slips(token.lower()))
        counts = holders(english_codes(variants))
        return variants[counts.argmax()] if counts.any() else token

    task = [_SUSPECT.sub(mend, window) for window in windows.task]
    return None if task == list(windows.task) else Windows(task, windows.output, windows.boilerplate)


def _slips(word: str) -> Iterator[str]:
    """What is one swapped, extra, missing or wrong letter away. People seldom get the first letter wrong."""
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        if len(word) > 4:
            yield head + tail[1:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            if len(word) > 4:
                yield head + letter + tail[1:]


@kernel
def _frequencies(segments: Array, user: int, terms: Ints) -> Ints:
    counts = np.empty(len(terms), np.int64)
    for place in range(len(terms)):
        counts[place] = frequency(segments, user, terms[place])
    return counts
