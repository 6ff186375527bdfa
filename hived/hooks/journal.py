"""Cursor's events as chat messages. Its own log can be turned off, and its format is not documented."""

import json
from typing import Any

from hived.hooks.tools import Event, text_of


def messages_of(event: Event) -> list[dict[str, Any]]:
    match event["hook_event_name"]:
        case "beforeSubmitPrompt":
            return [{"role": "user", "content": text_of(event.get("prompt"))}]
        case "afterAgentResponse":
            return [{"role": "assistant", "content": text_of(event.get("text"))}]
        case "afterFileEdit":
            edits = {"file_path": event.get("file_path"), "edits": event.get("edits")}
            return _call(event, "MultiEdit", edits, {"content": ""})
        case "postToolUse" if event.get("tool_name") == "Shell":
            return _call(event, "Shell", event.get("tool_input"), {"content": text_of(event.get("tool_output"))})
        case "postToolUseFailure" if event.get("tool_name") == "Shell":
            result = {"content": text_of(event.get("error_message")), "is_error": True}
            return _call(event, "Shell", event.get("tool_input"), result)
    return []


def _call(event: Event, name: str, arguments: Any, result: dict[str, Any]) -> list[dict[str, Any]]:
    call_id = event.get("tool_use_id") or "edit"
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call_id, **result}]
