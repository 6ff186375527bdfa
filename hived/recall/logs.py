"""What a pasted log, trace or table is searched by. Safe from any thread, and linear in the text's length."""

import re
from collections import Counter

WINDOW_CHARS = 400

_WHOLE_CHARS = 1_000  # About what the default model reads of a text.
_VARYING = re.compile(r"\b[a-f]{0,8}\d[\w-]*|\d+")
_TROUBLE = re.compile(
    r"error|exception|fatal|fail|panic|denied|refused|cannot|can't|could not|unable|timed out|traceback|killed|crit"
    r"|no such|not found|no space|too many|out of memory|exceeded|invalid|expired|abort"
)
_STAMP = r"\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d[\d.,]*(?:Z|[+-][\d:]{4,5})?\]? *"
_LOG_LINE = re.compile(rf"{_STAMP}|\W*(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b|at \S+ ?\(|File \"|\$ ")
_LEADING_STAMP = re.compile(_STAMP)
# Some logs arrive with their newlines escaped or lost.
_LOST_LINE_END = re.compile(rf"\\n| (?=\[?\d{{4}}-\d\d-\d\d[T ]\d\d:)|(?<!\d) (?={_STAMP})")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z].)(?<!\b[DM]r.)(?<!Mrs.)(?<!e\.g.)(?<!i\.e.)[\"”)]? +|(?<=[。！？])")
_SYMBOLS = re.compile(r"[\d_#-&(-+/:->@\[-`{-~]|\.(?=\w)| {2}")
_PROSE_SYMBOLS = 0.15


def pieces(line: str) -> list[str]:
    """A line as sentences, or whole if it is a log's. None is longer than a window."""
    lines = _LOST_LINE_END.split(line) if len(line) > WINDOW_CHARS else [line]
    parts = [part for one in lines for part in ([one] if _LOG_LINE.match(one) else _SENTENCE_END.split(one))]
    cut = (part[start : start + WINDOW_CHARS].strip() for part in parts for start in range(0, len(part), WINDOW_CHARS))
    return [piece for piece in dict.fromkeys(cut) if piece]


def is_prose(piece: str) -> bool:
    """Whether a person wrote it. A closing full stop allows more figures: "The disk on db-01 is at 91%." """
    allowed = _PROSE_SYMBOLS * (2 if piece.endswith((".", "?", "!")) else 1)
    return not _LOG_LINE.match(piece) and len(_SYMBOLS.findall(piece)) <= allowed * len(piece)


def tells_of_trouble(text: str) -> bool:
    return bool(_TROUBLE.search(text.lower()))


def log_windows(lines: list[str]) -> list[str]:
    """At most four short texts that stand for a log: its start, its end, and its first and last errors.

    Its routine lines are those that repeat but for their numbers. They are left out, so that they cannot drown the line
    that matters, wherever it is.
    """
    lines = [line[stamp.end() :] if (stamp := _LEADING_STAMP.match(line)) else line for line in lines]
    shapes = [_VARYING.sub("", line.lower()) for line in lines]
    repeats = Counter(shapes)
    examples = dict(zip(shapes, lines, strict=True))
    rare = [examples[shape] for shape, count in repeats.items() if count <= 2] or list(examples.values())
    troubles = sorted(filter(_TROUBLE.search, repeats), key=lambda shape: repeats[shape] > 2)
    errors = [examples[shape] for shape in troubles if (repeats[shape] > 2) == (repeats[troubles[0]] > 2)]

    if len(whole := "\n".join(examples.values()).strip()) <= _WHOLE_CHARS:
        found = [whole]
    else:
        found = [_joined(rare, 2 * WINDOW_CHARS), _joined(rare[::-1], WINDOW_CHARS, -1)]
    half = len(errors) // 2 if sum(map(len, errors)) > WINDOW_CHARS else 0
    found += [_joined(errors[:half], WINDOW_CHARS), _joined(errors[half:][::-1], WINDOW_CHARS, -1)]
    return [window for window in dict.fromkeys(found) if window]


def _joined(lines: list[str], room: int, step: int = 1) -> str:
    """The first of the lines that fit. A step of -1 turns them round."""
    taken: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if room < 0 and taken:
            break
        taken.append(line)
    return "\n".join(taken[::step]).strip()
