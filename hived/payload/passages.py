"""Splitting a long memory into overlapping passages, each short enough to embed whole and to show."""

import re

from hived.payload.entries import MAX_PASSAGE_CHARS

Span = tuple[int, int]

_TARGET_CHARS = 400
_OVERLAP_CHARS = 150
# Strongest first: the end of a line or sentence, then of a word.
_BREAKS = (re.compile(r"\n\s*|[.!?;]\s+|[。！？；]"), re.compile(r"\s+"))


def split(content: str) -> list[Span]:
    """Spans that cover the content. A sentence of ordinary length is whole in at least one."""
    start, stop = len(content) - len(content.lstrip()), len(content.rstrip())
    spans = []
    while stop - start > MAX_PASSAGE_CHARS:
        end = _break(content, start + _TARGET_CHARS - 100, start + MAX_PASSAGE_CHARS - 60, last=True)
        spans.append((start, end))
        start = _break(content, end - _OVERLAP_CHARS, end, last=False)
    spans.append((start, stop))
    return [(start, end) for start, end in spans if not content[start:end].isspace()]


def _break(content: str, low: int, high: int, *, last: bool) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(content, low, high)]:
            return ends[-1 if last else 0]
    return high if last else low
