"""Reads the shapes in which agents log their messages, and gives one flat list of events. Pure.

Vendors differ in names more than in structure, so a call or a result is known by its type wherever it stands.
Lines that are none of these, such as a log's own bookkeeping, are passed over.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from hived.domain.errors import InvalidArgument

Role = Literal["system", "user", "assistant", "call", "result"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "exit": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "agent": "assistant",
    "gpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "tool": "result",
    "toolresult": "result",
    "ipython": "result",
    "function": "result",
    "environment": "result",
    "observation": "result",
}
_TEXT_FIELDS = ("content", "parts", "text", "value", "message", "thought")
_OUTPUT_FIELDS = (
    "aggregated_output",
    "output",
    "stdout",
    "stderr",
    "text",
    "content",
    "value",
    "observation",
    "result",
    "error",
    "error_code",
)
_EXIT_FIELDS = ("exit_code", "exitCode", "return_code", "returncode", "returnCode", "exit_status", "rc")
_ID_FIELDS = ("call_id", "tool_call_id", "toolCallId", "source_call_id", "tool_use_id", "id")


@dataclass(slots=True)
class Event:
    """Something said, a tool's call, or its result. `number` is its message's place in the run, from 1."""

    number: int
    role: Role
    text: str = ""
    call_id: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    exit_code: int | None = None
    # Set on a message that answers commands written in text: with their output, or only in words.
    reply: Literal["", "output", "words"] = ""


def events(number: int, message: Mapping[str, Any]) -> Iterator[Event]:
    # Codex logs most things twice, and these are the copies. Claude Code's own notes and summaries pose as the user.
    if message.get("type") in ("event_msg", "item.started", "item.updated") or any(
        message.get(mark) for mark in ("isMeta", "isCompactSummary", "is_demo")
    ):
        return
    for envelope in ("message", "payload", "item", "data", "kwargs", "llm_message"):
        if "role" not in message and isinstance(inner := message.get(envelope), dict):
            yield from events(number, inner)
            return
    if (
        "role" not in message
        and "source" in message
        and isinstance(message.get("action", message.get("observation")), str)
    ):
        yield from _openhands(number, message)
        return
    role = _role(number, message)
    if role is None:
        yield from _block(number, None, message)
    elif role == "result" and not _holds_results(message.get("content")):
        yield _result(number, message)
    else:
        # An empty message still counts: it is how a silent command is answered.
        content = next((message[field] for field in _TEXT_FIELDS if message.get(field)), "")
        for block in content if isinstance(content, list) else [content]:
            yield from _block(number, role, block)
        calls = message.get("tool_calls") or [message.get("function_call") or message.get("tool_call")]
        yield from (call(number, one) for one in _objects(calls))
        yield from (_result(number, one) for one in _objects(as_mapping(message.get("observation")).get("results")))


def _role(number: int, message: Mapping[str, Any]) -> Role | None:
    """None for a line that is no message. One that has text and no known speaker is refused, not lost in silence."""
    name = next((message[field] for field in ("role", "type", "from", "source") if message.get(field)), "")
    role = _ROLES.get(re.sub(r"[\W_]|message(?:chunk)?$", "", str(name).lower()))
    if role is None and (message.get("content") or message.get("tool_calls")) and ("role" in message or not name):
        raise InvalidArgument(
            f"messages[{number - 1}].role: {f'{str(name)[:40]!r} is not known' if name else 'is missing'}. "
            "Give system, user, assistant or tool."
        )
    return role


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _holds_results(content: Any) -> bool:
    return isinstance(content, list) and any(isinstance(b, dict) and _is_result(str(b.get("type"))) for b in content)


def _is_result(kind: str) -> bool:
    return kind.endswith(("tool_result", "tool-result", "_call_output"))


def _block(number: int, role: Role | None, block: Any) -> Iterator[Event]:
    if not isinstance(block, dict):
        if role and isinstance(block, str):
            yield Event(number, role, block)
        return
    kind = str(block.get("type"))
    if _is_result(kind):
        yield _result(number, block)
    elif kind.endswith(("tool_use", "_call", "tool-call", "toolCall")):
        yield call(number, block)
    elif kind in ("command_execution", "file_change"):
        # `codex exec --json` gives a call and its result as one item.
        yield Event(number, "call", call_id=_id(block), tool=kind, arguments=dict(block))
        yield _result(number, block)
    elif isinstance(block.get("functionCall"), dict):
        yield call(number, block["functionCall"])
    elif isinstance(block.get("functionResponse"), dict):
        yield _result(number, {"output": block["functionResponse"].get("response")})
    elif role and isinstance(block.get("text"), str) and kind != "reasoning" and not block.get("thought"):
        yield Event(number, role, block["text"])


def _openhands(number: int, event: Mapping[str, Any]) -> Iterator[Event]:
    arguments = as_mapping(event.get("args"))
    if "observation" in event:
        yield _result(
            number, {**as_mapping(event.get("extras")), "content": event.get("content"), "id": event.get("cause")}
        )
    elif event["action"] in ("message", "system"):
        role = "system" if event["action"] == "system" else _ROLES.get(str(event["source"]), "system")
        yield from _block(number, role, arguments.get("content"))
    else:
        yield from _block(number, "assistant", arguments.pop("thought", None))
        yield Event(number, "call", call_id=_id(event), tool=str(event["action"]), arguments=arguments)


def call(number: int, given: Mapping[str, Any]) -> Event:
    body = next((given[part] for part in ("function", "custom") if isinstance(given.get(part), dict)), given)
    inputs = next((body[part] for part in ("arguments", "input", "args", "action", "operation") if part in body), None)
    tool = str(body.get("name") or body.get("toolName") or body.get("function_name") or given.get("type"))
    return Event(number, "call", call_id=_id(given), tool=tool, arguments=as_mapping(inputs))


def as_mapping(given: Any) -> dict[str, Any]:
    decoded = _decoded(given)
    return dict(decoded) if isinstance(decoded, dict) else {"input": given} if given else {}


def _result(number: int, result: Mapping[str, Any]) -> Event:
    text, exit_code = _output(result)
    if exit_code is None and (result.get("is_error") or result.get("status") in ("failed", "error")):
        exit_code = 1
    return Event(number, "result", text, _id(result), exit_code=exit_code)


def _output(value: Any, depth: int = 0) -> tuple[str, int | None]:
    """A result's text and exit code. Tools wrap them in JSON, in lists of blocks, and in JSON inside a string."""
    # JSON inside strings could nest for ever.
    decoded = _decoded(value) if depth < 6 else str(value)
    if isinstance(decoded, list):
        parts, code = [_output(item, depth + 1) for item in decoded], None
    elif isinstance(decoded, dict):
        holders = [decoded, *(decoded[name] for name in ("metadata", "outcome") if isinstance(decoded.get(name), dict))]
        codes = (holder.get(name) for holder in holders for name in _EXIT_FIELDS)
        code = next((int(code) for code in codes if isinstance(code, int | float) and abs(code) < 2**32), None)
        names = [name for name in _OUTPUT_FIELDS if decoded.get(name)]
        if depth and code is None and "type" not in decoded and not {"output", "stdout", "stderr"} & decoded.keys():
            # No wrapper, but the tool's own JSON.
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
