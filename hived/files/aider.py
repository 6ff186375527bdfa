"""Aider's `.aider.chat.history.md` as chat messages.

Aider marks its lines itself, also inside code fences: `#### ` is the user's, `> ` its own, and the rest the model's.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from hived.files.text import Records

CHAT_START = "# aider chat started at"

_MARK = re.compile(rf"(?:####|>|{CHAT_START})(?!\S)")
_COMMAND = re.compile(r"(?s)(?:/(run|test|ask|code|architect|\S+)|(!))\s*(.*)")
_APPLIED = re.compile(r"(?m)^Applied edit to (.+)")
_ITS_OWN = re.compile(r"(?m)^(?:Add .* to the chat\?|Added \d+ lines? of output).*")


def read_aider(lines: Iterable[str]) -> Records:
    def mark(numbered: tuple[int, str]) -> str:
        return found[0] if (found := _MARK.match(numbered[1])) else ""

    answer: tuple[str, dict[str, Any]] | None = None
    command = ""
    for start, group in groupby(enumerate(map(str.rstrip, lines), 1), mark):
        numbers, marked = zip(*group, strict=True)
        place, text = f"line {numbers[0]}", "\n".join(line[len(start) + bool(start) :] for line in marked).strip()
        if start == ">":
            yield from ((place, message) for message in _acts(text, command))
        elif text and start != CHAT_START:
            # The answer is given after the edits that it led to, as any other agent's report is.
            yield from [answer] if answer else []
            answer, command = None if start else (place, {"role": "assistant", "content": text}), ""
            slash = _COMMAND.fullmatch(text) if start else None
            if slash and (slash[2] or slash[1] in ("run", "test")):
                command = slash[3]
            elif start and (not slash or slash[1] in ("ask", "code", "architect", "undo")):
                yield place, {"role": "user", "content": (slash[3] or slash[1]) if slash else text}
    yield from [answer] if answer else []


def _acts(said: str, command: str) -> Iterator[dict[str, Any]]:
    if command and (shown := _ITS_OWN.sub("", said).strip()):
        yield {"role": "assistant", "tool_calls": [{"name": "shell", "args": {"command": command}}]}
        yield {"role": "tool", "content": shown}
    if edits := [{"name": "edit", "args": {"path": path}} for path in _APPLIED.findall(said)]:
        yield {"role": "assistant", "tool_calls": edits}
