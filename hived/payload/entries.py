"""A memory as a payload shows it: `[kind agent source_ref date verification later maybe] content`.

Only an entry's first line starts with a bracket and every other starts with a bar, so content cannot pose as another
entry or as a heading.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from hived.domain.clock import DAY, to_datetime
from hived.domain.memory import Memory

# Turns a memory into the bytes that a reply carries for it, so that a recall need only join them.
RecordMaker = Callable[[Memory], bytes]

MAX_ENTRY_CHARS = 700
MAX_PASSAGE_CHARS = 590  # Leaves room for any usual label and two ellipses.
SMALLEST_ENTRY_TOKENS = 8
CONTINUATION = "\n| "

LATER, MAYBE = " later", " maybe"

_UNMARKED_CHARS = MAX_ENTRY_CHARS - len(LATER + MAYBE)
_NAME_CHARS = 64
_CONTEXT_CHARS = 150
_SENTENCE_ENDS = re.compile(r"[.!?]\s+|\n\s*|[。！？]")
_LABEL_BREAKERS = re.compile(r"[\[\]\s]")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")


def entry(memory: Memory, start: int, end: int, *, with_source: bool = False) -> str:
    """The whole memory if that fits, and otherwise the passage from `start` to `end`."""
    content, label = memory.content, _label(memory, with_source)
    if len(content) < _UNMARKED_CHARS and len(whole := label + quoted(content)) <= _UNMARKED_CHARS:
        return whole
    if end - start + 2 * _CONTEXT_CHARS <= MAX_PASSAGE_CHARS:
        start, end = _with_context(content, start, end)
    passage = (
        f"{'…' if content[:start].strip() else ''}{content[start:end].strip()}{'…' if content[end:].strip() else ''}"
    )
    if len(shown := label + quoted(passage)) > _UNMARKED_CHARS:
        shown = label + quoted(" ".join(passage.split()))
    return shown if len(shown) <= _UNMARKED_CHARS else f"{shown[: _UNMARKED_CHARS - 1]}…"


def whole_entry(memory: Memory) -> str:
    return _label(memory, with_source=False) + quoted(memory.content)


def marked(text: str, marks: str) -> str:
    """An entry with LATER or MAYBE at the end of its label."""
    return text.replace("]", f"{marks}]", 1)


def without_source(text: str, source_ref: str) -> str:
    """An entry that was made `with_source`, as it is without."""
    return text.replace(f" {label_name(source_ref)} ", " ", 1)


def label_name(name: str) -> str:
    name = _LABEL_BREAKERS.sub("_", _UNPRINTABLE.sub("\ufffd", name))
    return name if len(name) <= _NAME_CHARS else f"{name[: _NAME_CHARS // 2]}…{name[-_NAME_CHARS // 2 + 1 :]}"


def quoted(text: str) -> str:
    """Text with its later lines marked as continuations, and no character that could hide or reorder them."""
    return CONTINUATION.join(
        line.rstrip() for line in _UNPRINTABLE.sub("\ufffd", text).strip().splitlines() if line.strip()
    )


def _with_context(content: str, start: int, end: int) -> tuple[int, int]:
    """Adds the whole sentences that are close on either side: a fix means little without its symptom."""
    before = _SENTENCE_ENDS.search(content, max(start - _CONTEXT_CHARS, 0), start)
    after = [found.end() for found in _SENTENCE_ENDS.finditer(content, end, end + _CONTEXT_CHARS)]
    return (
        0 if start <= _CONTEXT_CHARS else before.end() if before else start,
        len(content) if len(content) - end <= _CONTEXT_CHARS else max([end, *after]),
    )


def _label(memory: Memory, with_source: bool) -> str:
    names = map(label_name, filter(None, (memory.agent, memory.source_ref if with_source else "")))
    return f"[{' '.join(filter(None, (memory.kind, *names, _date(memory.write_time // DAY), memory.verification)))}] "


@lru_cache(maxsize=4096)
def _date(day: int) -> str:
    return to_datetime(day * DAY).date().isoformat()
