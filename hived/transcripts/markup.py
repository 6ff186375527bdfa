"""Finds the calls that an agent without tool calls writes into its text: code fences and XML tags. Pure.

Every pattern that waits for a closing mark also ends at the end of the text, which keeps it linear.
"""

import re
from collections.abc import Iterator

from hived.transcripts.messages import Event

_SHELLS = {"bash", "sh", "shell", "zsh", "console", "terminal", "shell-session", "powershell", "cmd", "sql"}
_FENCE = re.compile(r"(?ms)^[ \t]*```[ \t]*+([\w+-]*+)[^\n`]*+\n(.*?)(?:^[ \t]*```|```[ \t]*$|\Z)")
_FUNCTION = re.compile(r"(?s)<function=([\w.-]+)>(.*?)(?:</function>|\Z)")
_PARAMETER = re.compile(r"(?s)<parameter=(\w+)>\n?(.*?)(?:\n?</parameter>|\Z)")
_COMMAND = re.compile(r"(?s)<(command|execute_bash|execute|bash)>(.*?)(?:</\1>|\Z)")
_PROMPT = re.compile(r"(?m)^(?:[\w.-]{1,40}@[\w.:~/-]{1,120}[$#]|\$) ")


def without_fences(text: str) -> str:
    return _FENCE.sub("\n", text)


def fenced(text: str) -> str:
    """What stands in the text's fences."""
    return "\n".join(body for _, body in _FENCE.findall(text))


def inline_calls(said: Event) -> list[Event]:
    """Splits an assistant's message into its prose and its calls, with any output that it shows beside them."""
    text, number = said.text, said.number
    if functions := _FUNCTION.findall(text):
        calls = [Event(number, "call", tool=tool, arguments=dict(_PARAMETER.findall(body))) for tool, body in functions]
        return [Event(number, "assistant", _FUNCTION.sub("", text)), *calls]
    if commands := _COMMAND.findall(text):
        return [Event(number, "assistant", _COMMAND.sub("", text)), *(_shell(number, body) for _, body in commands)]
    return list(_around_fences(number, text))


def _around_fences(number: int, text: str) -> Iterator[Event]:
    fences = list(_FENCE.finditer(text))
    commands = [fence for fence in fences if _is_shell(fence[1]) or _PROMPT.match(fence[2])]
    # With no language named, earlier fences quote code and only the last one is run.
    starts = {fence.start() for fence in commands or [fence for fence in fences[-1:] if not fence[1]]}
    done, after_command = 0, False
    for fence in fences:
        if fence.start() in starts:
            yield Event(number, "assistant", text[done : fence.start()])
            yield from _session(number, fence[2])
            done = fence.end()
        elif after_command and fence[1] in ("", "text", "output") and fence.start() - done < 20:
            yield Event(number, "result", fence[2])
            done = fence.end()
        after_command = fence.start() in starts
    yield Event(number, "assistant", text[done:])


def _is_shell(language: str) -> bool:
    return language.lower() in _SHELLS or "bash" in language


def _session(number: int, body: str) -> Iterator[Event]:
    """A fence holds a command, or a piece of a terminal: commands after prompts, each with its output."""
    if not _PROMPT.match(body):
        yield _shell(number, body)
        return
    for piece in _PROMPT.split(body)[1:]:
        command, _, output = piece.partition("\n")
        yield _shell(number, command)
        if output.strip():
            yield Event(number, "result", output)


def _shell(number: int, command: str) -> Event:
    return Event(number, "call", tool="shell", arguments={"command": command.strip()})
