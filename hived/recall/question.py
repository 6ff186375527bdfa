"""A recall's request, and the windows of it that are searched for."""

import re
from collections import Counter
from typing import NamedTuple

from hived.domain.memory import ALWAYS, NEVER

SCOPES = ("org", "agent", "knowledge_base")
DEFAULT_BUDGET = 1_500
MAX_BUDGET = 1_000_000
NO_LIMIT = 2**31 - 1
MAX_QUESTION_BYTES = 64 * 1024

_WHOLE_CHARS = 1_000  # About what the default model reads of a text.
_WINDOW_CHARS = 400
_VARYING = re.compile(r"\b[a-f]{0,8}\d[\w-]*|\d+")
_TROUBLE = re.compile(
    r"error|exception|fatal|fail|panic|denied|refused|cannot|can't|could not|unable|timed out|traceback|killed|crit"
    r"|no such|not found|no space|too many|out of memory|exceeded|invalid|expired|abort"
)
_TIMESTAMP = re.compile(
    r"\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d[\d.,]*(?:Z|[+-][\d:]{4,5})?\]? *"
)


class Question(NamedTuple):
    text: str
    budget: int = DEFAULT_BUDGET
    scope: str = "org"
    agent: str = ""
    source_ref: str = ""
    kinds: tuple[str, ...] = ()
    start_time: int = ALWAYS
    end_time: int = NEVER
    explain: bool = False
    omit_critical: bool = False
    user: str = ""
    include_shared: bool = False
    profile_budget: int = 0
    metadata: tuple[tuple[str, str], ...] = ()
    limit: int = NO_LIMIT


def windows(text: str) -> list[str]:
    """At most four short texts that stand for a question: for a log, its start, its end, and its first and last errors.

    A log's routine lines are those that repeat but for their numbers. They are left out, so that they cannot drown
    the line that matters, wherever it is.
    """
    text = text.strip()
    if len(text) <= _WHOLE_CHARS and text.count("\n") < 3:
        return [text]
    lines = [piece for line in text.splitlines() for piece in _pieces(line.strip())]
    shapes = [_VARYING.sub("", line.lower()) for line in lines]
    repeats = Counter(shapes)
    examples = dict(zip(shapes, lines, strict=True))
    rare = [examples[shape] for shape, count in repeats.items() if count <= 2] or list(examples.values())
    troubles = sorted(filter(_TROUBLE.search, repeats), key=lambda shape: repeats[shape] > 2)
    errors = [examples[shape] for shape in troubles if (repeats[shape] > 2) == (repeats[troubles[0]] > 2)]

    start = text if len(text) <= _WHOLE_CHARS else _joined(rare, 2 * _WINDOW_CHARS)
    half = len(errors) // 2
    found = (
        start,
        _joined(rare[::-1], _WINDOW_CHARS, -1),
        _joined(errors[:half], _WINDOW_CHARS),
        _joined(errors[half:][::-1], _WINDOW_CHARS, -1),
    )
    return [window for window in dict.fromkeys(found) if window] or [text[:_WHOLE_CHARS]]


def _pieces(line: str) -> list[str]:
    """A line without its time, cut up if it is as long as a page: some logs arrive with newlines escaped or lost."""
    if len(line) <= _WINDOW_CHARS:
        stamp = _TIMESTAMP.match(line)
        return [line[stamp.end() if stamp else 0 :]] if line else []
    parts = re.split(rf"\\n|(?<=[.!?。]) +|{_TIMESTAMP.pattern}", line)
    return [part[start : start + _WINDOW_CHARS] for part in parts for start in range(0, len(part), _WINDOW_CHARS)]


def _joined(lines: list[str], room: int, step: int = 1) -> str:
    """The first of the lines that fit. A step of -1 turns them round."""
    taken: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if room < 0 and taken:
            break
        taken.append(line)
    return "\n".join(taken[::step]).strip()
