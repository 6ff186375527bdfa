"""What differs between the coding tools: where their settings are, what their events are called, and what they hold."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

Event = dict[str, Any]
# What an event means to hived. A `result` is a tool call that may have failed, and a `step` is only recorded.
Moment = Literal["start", "prompt", "result", "step", "compact", "stop", "end"]

ERROR_LINE = (
    r"(?m)^(?:\S+: ){0,3}(?:error|Error|ERROR|fatal|FATAL|panic|FAIL(?:ED)?|Traceback|npm (?:ERR!|error))\b.*"
    r"|^E {2,}\S.*|^[\w.]+(?:Error|Exception)\b.*|^make.*\*\*\*.*"
    r"|^\S.{0,300}: (?:command not found|No such file or directory|Permission denied|Connection refused).*"
)


class Tool(NamedTuple):
    title: str
    # The variable that moves the settings folder, and the settings file with it and without it.
    home_variable: str
    file_under_variable: str
    file_under_home: str
    moments: dict[str, Moment]
    # The events that hived wants for one tool call only, with that call's name.
    matchers: dict[str, str]
    # The output of a result's command if it failed, and otherwise nothing.
    failure: Callable[[Event], str]
    # When the tool should kill a hook, in the tool's unit. A hook gives up by itself long before.
    timeout: int = 10
    after_installing: str = ""

    def settings_file(self) -> Path:
        moved = os.environ.get(self.home_variable)
        return Path(moved, self.file_under_variable).absolute() if moved else Path.home() / self.file_under_home

    @property
    def is_cursor(self) -> bool:
        """The other three share Claude Code's forms of settings and replies, and keep a log that hived can read."""
        return self.title == "Cursor"

    def reply(self, event_name: str, context: str) -> Event:
        if self.is_cursor and event_name == "beforeSubmitPrompt":
            return {"continue": True}
        if not context:
            return {}
        if self.is_cursor:
            return {"additional_context": context}
        return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": context}}


def text_of(value: Any) -> str:
    """The strings in a tool's output, however the tool has nested them."""
    if isinstance(value, dict | list):
        return "\n".join(filter(None, map(text_of, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) else ""


def _claude_code_failure(event: Event) -> str:
    return "" if event.get("is_interrupt") else text_of(event.get("error"))


def _codex_failure(event: Event) -> str:
    """Codex gives a command's output without its exit code."""
    output = text_of(event.get("tool_response"))
    return output if re.search(ERROR_LINE, output[-4000:]) else ""


def _cursor_failure(event: Event) -> str:
    if event.get("tool_name") != "Shell" or event.get("is_interrupt"):
        return ""
    if "error_message" in event:
        return "" if event.get("failure_type") == "permission_denied" else text_of(event["error_message"])
    output = text_of(event.get("tool_output"))
    result = json.loads(output) if output.startswith('{"') and output.endswith("}") else {}
    return text_of(result) if result.get("exitCode") else ""


def _gemini_failure(event: Event) -> str:
    response = event.get("tool_response") or {}
    output = re.sub(r"(?m)^(?:</?untrusted_context>|Process Group PGID: .*)$", "", text_of(response.get("llmContent")))
    has_failed = response.get("error") or re.search(r"(?m)^Exit Code: -?[1-9]", output)
    return output.strip().removeprefix("Output: ") if has_failed else ""


_CLAUDE_AND_CODEX: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreCompact": "compact",
    "Stop": "stop",
    "SessionEnd": "end",
}

TOOLS = {
    "claude-code": Tool(
        "Claude Code",
        "CLAUDE_CONFIG_DIR",
        "settings.json",
        ".claude/settings.json",
        _CLAUDE_AND_CODEX | {"PostToolUseFailure": "result"},
        {"PostToolUseFailure": "Bash"},
        _claude_code_failure,
    ),
    "codex": Tool(
        "Codex",
        "CODEX_HOME",
        "hooks.json",
        ".codex/hooks.json",
        _CLAUDE_AND_CODEX | {"PostToolUse": "result"},
        {"PostToolUse": "Bash"},
        _codex_failure,
        timeout=3,  # The most that it allows at a session's end.
        after_installing="Codex runs a hook only once you trust it: type /hooks in Codex.",
    ),
    "cursor": Tool(
        "Cursor",
        "",
        "",
        ".cursor/hooks.json",
        {
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "postToolUse": "result",
            "postToolUseFailure": "result",
            "afterFileEdit": "step",
            "afterAgentResponse": "step",
            "preCompact": "compact",
            "stop": "stop",
        },
        {"postToolUseFailure": "Shell"},
        _cursor_failure,
    ),
    "gemini": Tool(
        "Gemini CLI",
        "GEMINI_CLI_HOME",
        ".gemini/settings.json",
        ".gemini/settings.json",
        {
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "AfterTool": "result",
            "PreCompress": "compact",
            "AfterAgent": "stop",
            "SessionEnd": "end",
        },
        {"AfterTool": "run_shell_command"},
        _gemini_failure,
        timeout=10_000,
    ),
}
