"""Splitting a long memory into overlapping passages, each short enough to embed whole and to show."""

import re

from hived.payload.entries import MAX_ENTRY_CHARS, MAX_PASSAGE_CHARS

Span = tuple[int, int]

_TARGET_CHARS = 400
_OVERLAP_CHARS = 150
# Strongest first: the end of a line or sentence, then of a word.
_BREAKS = (re.compile(r"\n\s*|[.!?;]\s+|[。！？；]"), re.compile(r"\s+"))
# A shorter sentence is joined to the next, and a longer one is most of some passage already.
_SHORTEST_SENTENCE_CHARS, _LONGEST_SENTENCE_CHARS = 50, 300
_MOST_SENTENCES = 200
_SENTENCE_END = re.compile(r"\n\s*|[.!?]\s+|[。！？]")
_STATEMENT = re.compile(r"(?:\b[^\W\d_]{1,20},? ){3}|[。！？]")  # Not a row of a table, or a line of code.
_FIGURES = re.compile(r"\d+")  # Lines that differ only in these say one thing.


def split(content: str) -> list[Span]:
    """Spans that cover the content and then, if it is too long to show whole, one for each of its sentences.

    A passage's vector blurs a fix among the sentences around it, so that only a question in the same words finds it.
    """
    return _overlapping(content) + (_sentences(content) if len(content) > MAX_ENTRY_CHARS else [])


def _overlapping(content: str) -> list[Span]:
    """A sentence of ordinary length is whole in at least one."""
    start, stop = len(content) - len(content.lstrip()), len(content.rstrip())
    spans = []
    while stop - start > MAX_PASSAGE_CHARS:
        end = _break(content, start + _TARGET_CHARS - 100, start + MAX_PASSAGE_CHARS - 60, last=True)
        spans.append((start, end))
        start = _break(content, end - _OVERLAP_CHARS, end, last=False)
    spans.append((start, stop))
    return [(start, end) for start, end in spans if not content[start:end].isspace()]


def _sentences(content: str) -> list[Span]:
    sentences: dict[str, Span] = {}
    start = 0
    for end in (*(found.end() for found in _SENTENCE_END.finditer(content)), len(content)):
        if end - start >= _SHORTEST_SENTENCE_CHARS:
            if end - start <= _LONGEST_SENTENCE_CHARS and _STATEMENT.search(content, start, end):
                sentences.setdefault(_FIGURES.sub("", content[start:end].strip()), (start, end))
            start = end
    return list(sentences.values())[:_MOST_SENTENCES]


def _break(content: str, low: int, high: int, *, last: bool) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(content, low, high)]:
            return ends[-1 if last else 0]
    return high if last else low
