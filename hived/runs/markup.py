"""Finds the calls that an agent without tool calls writes into its text: code fences, tags and edit blocks.

Every pattern that waits for a closing mark also ends at the end of the text, which keeps it linear.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hived.runs import messages, prose
from hived.runs.edits import REPLACEMENT
from hived.runs.messages import Event

_EDIT_BLOCK = "edit_block"
_SHELL = re.compile(r"(?i).*bash.*|z?sh|shell.*|console|terminal|powershell|cmd|sql")
_FUNCTION = re.compile(r"(?s)<function=([\w.-]+)>(.*?)(?:</function>|\Z)")
_PARAMETER = re.compile(r"(?s)<parameter=(\w+)>\n?(.*?)(?:\n?</parameter>|\Z)")
_COMMAND = re.compile(r"(?s)<(command|execute_bash|execute|bash)>(.*?)(?:</\1>|\Z)")
_JSON_CALL = re.compile(r"(?s)<tool_call>(.*?)(?:</tool_call>|\Z)")
_ACTION = re.compile(r"(?s)(?:\A|\n)Action: *([\w.-]++) *\nAction Input:(.*?)(?:\nObservation:(.*?))?(?=\nThought:|\Z)")
_PROMPT = re.compile(r"(?m)^(?:[\w.-]{1,40}@[\w.:~/-]{1,120}[$#]|\$) ")
_NOT_APPLIED = re.compile(r"failed to (?:exactly )?match|did not conform")
# How a person starts a reply, and a program does not start its output.
_SPOKEN = re.compile(
    r"(?i)(?:thanks?|great|perfect|ok(?:ay)?|yes|yep|no|nope|done|please|actually|also|hmm)[,.!]? \w"
    r"|(?:that|it|it's|i|i'm|i've|we|my|still|same|ran|here's|here is|what|how|why|can you|from now|remember)[ ,.]"
)


def with_inline_calls(events: Iterable[Event]) -> Iterator[Event]:
    """Makes calls of the commands in the assistant's text, and results of the messages that answer them."""
    before: list[Event] = []
    for event in events:
        waiting = next((one for one in reversed(before) if one.role != "assistant"), None)
        if event.role == "assistant":
            before = list(_calls_in(event))
            yield from before
        elif event.role in ("user", "result") and waiting and waiting.role == "call":
            # A harness's agent stops at its command. One that talks to a person goes on.
            yield from _answer(event, waiting, is_chat=before[-1] is not waiting and bool(before[-1].text.strip()))
            before = []
        else:
            yield event


def _answer(reply: Event, call: Event, is_chat: bool) -> list[Event]:
    result = replace(reply, role="result", call_id="", answers_text=True)
    if call.tool == _EDIT_BLOCK:  # The harness applies these itself, and speaks up only when it cannot.
        return [replace(result, exit_code=1)] if _NOT_APPLIED.search(reply.text) else [reply]
    if reply.role == "result" or not (is_chat or _SPOKEN.match(reply.text)):
        return [result]
    shown = "\n".join(one.text for one in prose.sentences(reply.text) if one.form == "code")
    said = replace(reply, answers_text=not is_chat)
    if shown:
        return [replace(result, text=shown), said][: 1 + is_chat]
    return [said] if _SPOKEN.match(reply.text) else [result, said]


def _calls_in(said: Event) -> Iterator[Event]:
    """An assistant's message as its prose and its calls, with any output that it shows beside them."""
    text, number = said.text, said.number
    if functions := _FUNCTION.findall(text):
        yield replace(said, text=_FUNCTION.sub("", text))
        yield from (Event(number, "call", tool=n, arguments=dict(_PARAMETER.findall(body))) for n, body in functions)
    elif bodies := _JSON_CALL.findall(text):
        yield replace(said, text=_JSON_CALL.sub("", text))
        yield from (messages.call(number, messages.as_mapping(body.strip())) for body in bodies)
    elif commands := _COMMAND.findall(text):
        yield replace(said, text=_COMMAND.sub("", text))
        yield from (shell_call(number, body) for _, body in commands)
    elif actions := _ACTION.findall(text):  # ReAct
        yield replace(said, text=text.partition("Action:")[0])
        for tool, given, observed in actions:
            yield Event(number, "call", tool=tool, arguments=messages.as_mapping(given.strip()))
            yield from [Event(number, "result", observed)] if observed else []
        yield replace(said, text=text.partition("Final Answer:")[2])
    else:
        yield from _around_fences(said) if "```" in text else [said]


def _around_fences(said: Event) -> Iterator[Event]:
    number, lines, done = said.number, said.text.split("\n"), 0
    for fence in prose.parser().parse(said.text):
        if fence.type != "fence" or not fence.map:
            continue
        start, end = fence.map
        body, language = fence.content, fence.info.strip()
        if REPLACEMENT.search(body):  # The file's name stands above the fence, or on its first line.
            path = (lines[start - 1] if body.startswith("<") else body.partition("\n")[0]).strip("`*#: ")
            calls = [Event(number, "call", tool=_EDIT_BLOCK, arguments={"path": path, "diff": body})]
        elif _PROMPT.match(body):  # A piece of a terminal: commands after prompts, each with its output.
            calls = []
            for command, _, shown in (piece.partition("\n") for piece in _PROMPT.split(body)[1:]):
                calls += [shell_call(number, command), Event(number, "result", shown)][: 1 + bool(shown.strip())]
        elif _SHELL.fullmatch(language) or (not language and not "".join(lines[end:]).strip()):
            calls = [shell_call(number, body)]
        else:
            continue
        yield replace(said, text="\n".join(lines[done:start]))
        yield from calls
        done = end
    yield replace(said, text="\n".join(lines[done:]))


def shell_call(number: int, command: str) -> Event:
    return Event(number, "call", tool="shell", arguments={"command": command.strip()})
