"""Reads the shapes in which agents log their messages, and gives one flat list of events.

Vendors differ in names more than in structure, so a call or a result is known by its type wherever it stands.
Lines that are none of these, such as a log's own bookkeeping, are passed over.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from hived.domain.errors import InvalidArgument

Role = Literal["system", "user", "assistant", "call", "result", "directory", "rewind"]

_SPEAKERS: dict[Role, str] = {
    "system": "system developer exit systemprompt",
    "user": "user human userprompt",
    "assistant": "assistant ai agent gpt bot model gemini",
    "result": "tool toolresult ipython function environment observation toolreturn retryprompt toolexecutioncomplete",
}
_ROLES = {name: role for role, names in _SPEAKERS.items() for name in names.split()}
_TEXT_FIELDS = ("content", "parts", "text", "value", "message", "thought")
_OUTPUT_FIELDS = ("aggregated_output", "output", "stdout", "stderr", "text", "content", "value", "observation")
_OUTCOME_FIELDS = ("result", "response", "error", "errorText", "error_code")
_EXIT_FIELDS = ("exit_code", "exitCode", "return_code", "returncode", "returnCode", "exit_status", "exit", "rc")
_ID_FIELDS = ("call_id", "tool_call_id", "toolCallId", "source_call_id", "tool_use_id", "id")
# Codex logs most things twice, and these are the copies. Claude Code's progress lines hold a subagent's messages.
_COPIES = ("event_msg", "item.started", "item.updated", "progress")
# These mark text that poses as the user's: a tool's own notes and summaries, and an agent's orders to a subagent.
_NOT_THE_CONVERSATION = ("isMeta", "isCompactSummary", "isSidechain", "is_demo", "parentToolCallId")


@dataclass(slots=True)
class Event:
    """Something said, a tool's call, or its result. `number` is its message's place in the run, from 1.

    A `directory` gives the working directory as its text. A `rewind` takes back everything from message `number` on.
    """

    number: int
    role: Role
    text: str = ""
    call_id: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    exit_code: int | None = None
    answers_text: bool = False  # It follows commands that were written in text, so it may be their output.


def events_by_message(log: Iterable[Mapping[str, Any]]) -> Iterator[tuple[Mapping[str, Any], list[Event]]]:
    """Gemini CLI writes a message again, under its id, each time that it grows. Only what is new in it counts."""
    first_number: dict[str, int] = {}
    seen: set[tuple[str, ...]] = set()
    for number, line in enumerate(log, 1):
        found = []
        if rewound := first_number.get(str(line.get("$rewindTo"))):
            found.append(Event(rewound, "rewind"))
        for message in _objects(as_mapping(line.get("$set")).get("messages")) or [dict(line)]:
            if "id" not in message or message.get("type") not in ("user", "gemini"):
                found += _events(number, message)
                continue
            first_number.setdefault(name := str(message["id"]), number)
            for event in _events(number, message):
                if (identity := (name, event.role, event.call_id or event.text)) not in seen:
                    seen.add(identity)
                    found.append(event)
        yield line, found


def _events(number: int, message: Mapping[str, Any]) -> Iterator[Event]:
    kind = str(message.get("type"))
    if kind in _COPIES or any(map(message.get, _NOT_THE_CONVERSATION)):
        return
    if isinstance(directory := message.get("cwd") or as_mapping(message.get("context")).get("cwd"), str):
        yield Event(number, "directory", directory)
    for envelope in ("message", "payload", "item", "data", "kwargs", "llm_message"):
        if "role" not in message and isinstance(inner := message.get(envelope), dict):
            # Copilot names the speaker on the envelope alone, as in "user.message".
            yield from _events(number, {"type": kind, **inner} if "." in kind else inner)
            return
    if isinstance(info := message.get("info"), dict) and "parts" in message:  # OpenCode
        parts = [part for part in _objects(message["parts"]) if not part.get("synthetic")]
        yield from _events(number, {**as_mapping(info.get("path")), "role": info.get("role"), "parts": parts})
        return
    act = message.get("action", message.get("observation"))
    if "role" not in message and "source" in message and isinstance(act, str):
        yield from _openhands(number, message)
    elif message.get("kind") in ("request", "response"):  # Pydantic AI, whose parts each name their own role.
        for part in _objects(message.get("parts")):
            name = str(part.get("part_kind"))
            if name == "text" or _role_named(name):
                yield from _events(number, {**part, "role": "assistant" if name == "text" else name})
            elif name == "tool-call":
                yield call(number, part)
    elif (role := _role(number, message)) is None:
        yield from _block(number, None, message)
    elif role == "result" and not any(map(_is_result, _objects(message.get("content")))):
        yield _result(number, message)
    else:
        # An empty message still counts: it is how a silent command is answered.
        content = next((message[field] for field in _TEXT_FIELDS if message.get(field)), "")
        content = content.get("content", content) if isinstance(content, dict) else content  # As Cursor nests it.
        for block in content if isinstance(content, list) else [content]:
            yield from _block(number, role, block)
        calls = message.get("tool_calls") or message.get("toolCalls") or message.get("toolRequests")
        for one in _objects(calls or [message.get("function_call") or message.get("tool_call")]):
            yield call(number, one)
            if one.get("result") or one.get("status") in ("error", "cancelled"):
                yield _result(number, one)
        yield from (_result(number, one) for one in _objects(as_mapping(message.get("observation")).get("results")))


def _role_named(name: str) -> Role | None:
    return _ROLES.get(re.sub(r"[\W_]|message(?:chunk)?$", "", name.lower()))


def _role(number: int, message: Mapping[str, Any]) -> Role | None:
    """None for a line that is no message. One that has text and no known speaker is refused, not lost in silence."""
    name = next((str(message[field]) for field in ("role", "type", "from", "source") if message.get(field)), "")
    role = _role_named(name)
    if role is None and (message.get("content") or message.get("tool_calls")) and ("role" in message or not name):
        raise InvalidArgument(
            f"messages[{number - 1}].role: {f'{name[:40]!r} is not known' if name else 'is missing'}. "
            "Give system, user, assistant or tool."
        )
    return role


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_result(block: Mapping[str, Any]) -> bool:
    return str(block.get("type")).endswith(("tool_result", "tool-result", "_call_output"))


def _block(number: int, role: Role | None, block: Any) -> Iterator[Event]:
    if not isinstance(block, dict):
        if role and isinstance(block, str):
            yield Event(number, role, block)
        return
    kind = str(block.get("type"))
    if _is_result(block):
        yield _result(number, block)
    elif kind.endswith(("tool_use", "_call", "tool-call", "toolCall")):
        yield call(number, block)
    elif kind in ("command_execution", "file_change"):  # `codex exec --json` gives a call and its result as one.
        yield Event(number, "call", call_id=_id(block), tool=kind, arguments=dict(block))
        yield _result(number, block)
    elif "toolCallId" in block and "state" in block:  # So do the Vercel AI SDK's UI messages.
        yield call(number, {"toolName": kind.removeprefix("tool-"), **block})
        if str(block["state"]).startswith("output-"):
            yield _result(number, {**block, "is_error": block["state"] != "output-available"})
    elif kind == "tool" and isinstance(state := block.get("state"), dict):  # And OpenCode.
        yield call(number, {"name": block.get("tool"), "id": block.get("callID"), "input": state.get("input")})
        yield _result(number, {**state, "id": block.get("callID")})
    elif isinstance(block.get("functionCall"), dict):
        yield call(number, block["functionCall"])
    elif isinstance(block.get("functionResponse"), dict):
        yield _result(number, block["functionResponse"])
    elif role and isinstance(block.get("text"), str) and kind != "reasoning" and not block.get("thought"):
        yield Event(number, role, block["text"])


def _openhands(number: int, event: Mapping[str, Any]) -> Iterator[Event]:
    arguments = as_mapping(event.get("args"))
    if "observation" in event:
        extras = as_mapping(event.get("extras"))
        yield _result(number, {**extras, "content": event.get("content"), "id": event.get("cause")})
    elif event["action"] in ("message", "system"):
        role = "system" if event["action"] == "system" else _ROLES.get(str(event["source"]), "system")
        yield from _block(number, role, arguments.get("content"))
    else:
        yield from _block(number, "assistant", arguments.pop("thought", None))
        yield Event(number, "call", call_id=_id(event), tool=str(event["action"]), arguments=arguments)


def call(number: int, given: Mapping[str, Any]) -> Event:
    body = next((given[part] for part in ("function", "custom") if isinstance(given.get(part), dict)), given)
    inputs = next((body[part] for part in ("arguments", "input", "args", "action", "operation") if part in body), None)
    names = ("name", "toolName", "tool_name", "function_name")
    tool = str(next(filter(None, map(body.get, names)), given.get("type")))
    return Event(number, "call", call_id=_id(given), tool=tool, arguments=as_mapping(inputs))


def as_mapping(given: Any) -> dict[str, Any]:
    decoded = _decoded(given)
    return dict(decoded) if isinstance(decoded, dict) else {"input": given} if given else {}


def _result(number: int, result: Mapping[str, Any]) -> Event:
    text, exit_code = _output(result)
    states = (*map(result.get, ("status", "part_kind", "outcome")), as_mapping(result.get("output")).get("type"))
    failed = any(str(state).startswith(("failed", "error", "cancelled", "retry", "denied")) for state in states)
    if exit_code is None and (failed or result.get("is_error") or result.get("success") is False):
        exit_code = 1
    return Event(number, "result", text, _id(result), exit_code=exit_code)


def _output(value: Any, depth: int = 0) -> tuple[str, int | None]:
    """A result's text and exit code. Tools wrap them in JSON, in lists of blocks, and in JSON inside a string."""
    # JSON inside strings could nest for ever.
    decoded = _decoded(value) if depth < 6 else str(value)
    if isinstance(decoded, list):
        parts, code = [_output(item, depth + 1) for item in decoded], None
    elif isinstance(decoded, dict):
        decoded = as_mapping(decoded.get("functionResponse")) or decoded
        holders = [decoded, *(decoded[name] for name in ("metadata", "outcome") if isinstance(decoded.get(name), dict))]
        codes = (holder.get(name) for holder in holders for name in _EXIT_FIELDS)
        code = next((int(code) for code in codes if isinstance(code, int | float) and abs(code) < 2**32), None)
        names = [name for name in (*_OUTPUT_FIELDS, *_OUTCOME_FIELDS) if decoded.get(name)]
        wraps = {"type", "output", "stdout", "stderr", "response", "detailedContent"} & decoded.keys()
        if depth and code is None and not wraps and decoded.keys() != {"content"}:  # It is the tool's own JSON.
            return value if isinstance(value, str) else as_json(value), None
        parts = [_output(decoded[name], depth + 1) for name in names]
    else:
        return "" if value is None else str(value), None
    codes = (part_code for _, part_code in parts if part_code is not None)
    return "\n".join(text for text, _ in parts if text), max(codes, key=abs, default=None) if code is None else code


def _decoded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("{", "[{")):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            pass
    return value


def as_json(value: Any) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:  # Nested too deep to be anything that an agent meant.
        return ""


def _id(holder: Mapping[str, Any]) -> str:
    return next((str(holder[name]) for name in _ID_FIELDS if holder.get(name) is not None), "")
