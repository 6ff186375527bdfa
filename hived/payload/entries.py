"""A memory as a payload shows it: `[kind agent date verification] content`.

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
MAX_PASSAGE_CHARS = 590  # Leaves room for the longest label and two ellipses.
CONTINUATION = "\n| "

_AGENT_CHARS = 64
_LABEL_BREAKERS = re.compile(r"[\[\]\s]")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")


def entry(memory: Memory, start: int, end: int) -> str:
    """The whole memory if that fits, and otherwise the passage from `start` to `end`."""
    content = memory.content
    if len(content) < MAX_ENTRY_CHARS and len(whole := whole_entry(memory)) <= MAX_ENTRY_CHARS:
        return whole
    label = _label(memory)
    passage = (
        f"{'…' if content[:start].strip() else ''}{content[start:end].strip()}{'…' if content[end:].strip() else ''}"
    )
    shown = label + quoted(passage)
    return shown if len(shown) <= MAX_ENTRY_CHARS else label + quoted(" ".join(passage.split()))


def whole_entry(memory: Memory) -> str:
    return _label(memory) + quoted(memory.content)


def quoted(text: str) -> str:
    """Text with its later lines marked as continuations, and no character that could hide or reorder them."""
    return CONTINUATION.join(
        line.rstrip() for line in _UNPRINTABLE.sub("\ufffd", text).strip().splitlines() if line.strip()
    )


def _label(memory: Memory) -> str:
    agent = _LABEL_BREAKERS.sub("_", memory.agent) if memory.agent else ""
    if len(agent) > _AGENT_CHARS:
        agent = f"{agent[: _AGENT_CHARS // 2]}…{agent[-_AGENT_CHARS // 2 + 1 :]}"
    return f"[{' '.join(filter(None, (memory.kind, agent, _date(memory.write_time // DAY), memory.verification)))}] "


@lru_cache(maxsize=4096)
def _date(day: int) -> str:
    return to_datetime(day * DAY).date().isoformat()
