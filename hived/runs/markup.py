"""Finds the calls that an agent without tool calls writes into its text: code fences, tags and edit blocks. Pure.

Every pattern that waits for a closing mark also ends at the end of the text, which keeps it linear.
"""

import re
from collections.abc import Iterator

from hived.runs import messages
from hived.runs.edits import REPLACEMENT
from hived.runs.messages import Event

EDIT_BLOCK = "edit_block"

_SHELLS = {"bash", "sh", "shell", "zsh", "console", "terminal", "shell-session", "powershell", "cmd", "sql"}
# A fence may be glued to the sentence before it, and a shell's first command to the fence.
_FENCE = re.compile(
    r"(?ms)(?:^|(?<=[.:!?]))[ \t]*+```[ \t]*+([\w+-]*+)(?:(?<=sh) ++(?![\n{]|[a-z]+=)|[^\n`]*+\n)"
    r"(.*?)(?:^[ \t]*```|```[ \t]*$|\Z)"
)
_FENCE_MARK = re.compile(r"(?m)^```.*")
_FUNCTION = re.compile(r"(?s)<function=([\w.-]+)>(.*?)(?:</function>|\Z)")
_PARAMETER = re.compile(r"(?s)<parameter=(\w+)>\n?(.*?)(?:\n?</parameter>|\Z)")
_COMMAND = re.compile(r"(?s)<(command|execute_bash|execute|bash)>(.*?)(?:</\1>|\Z)")
_JSON_CALL = re.compile(r"(?s)<tool_call>(.*?)(?:</tool_call>|\Z)")
_ACTION = re.compile(r"(?s)(?:\A|\n)Action: *([\w.-]++) *\nAction Input:(.*?)(?:\nObservation:(.*?))?(?=\nThought:|\Z)")
_FILE_NAME = re.compile(r"(?m)(?:^|<path>)[`*# ]*+((?=[\w/-]*+\.\w|[\w/]*file\b)[\w./-]++)(?:</path>|[`*: ]*$)")
_RAN = re.compile(r"(?s)\AI ran this command:\s++(.*?)\nAnd got this output:(.*)")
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
    if bodies := _JSON_CALL.findall(text):
        calls = [messages.call(number, messages.as_mapping(body.strip())) for body in bodies]
        return [Event(number, "assistant", _JSON_CALL.sub("", text)), *calls]
    if REPLACEMENT.search(text):
        return list(_edit_blocks(number, text))
    if _ACTION.search(text):
        return list(_actions(number, text))
    if commands := _COMMAND.findall(text):
        return [Event(number, "assistant", _COMMAND.sub("", text)), *(_shell(number, body) for _, body in commands)]
    return list(_around_fences(number, text))


def reported_call(said: Event) -> list[Event]:
    """A command that the user ran unasked, as Aider reports it."""
    match = _RAN.match(said.text)
    return [_shell(said.number, match[1]), Event(said.number, "result", match[2])] if match else []


def _edit_blocks(number: int, text: str) -> Iterator[Event]:
    """The file's name stands above its first block."""
    path, done = "", 0
    for block in REPLACEMENT.finditer(text):
        above = text[done : block.start()]
        path, done = [path, *_FILE_NAME.findall(above[-300:])][-1], block.end()
        yield Event(number, "assistant", _FILE_NAME.sub("", _FENCE_MARK.sub("", above)))
        yield Event(number, "call", tool=EDIT_BLOCK, arguments={"path": path, "diff": block[0]})
    yield Event(number, "assistant", _FENCE_MARK.sub("", text[done:]))


def _actions(number: int, text: str) -> Iterator[Event]:
    """ReAct's Action, Action Input and Observation."""
    done = 0
    for action in _ACTION.finditer(text):
        yield Event(number, "assistant", text[done : action.start()])
        yield Event(number, "call", tool=action[1], arguments=messages.as_mapping(action[2].strip()))
        if action[3] is not None:
            yield Event(number, "result", action[3])
        done = action.end()
    yield Event(number, "assistant", text[done:])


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
