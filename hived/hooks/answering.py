"""What a hook does at each moment of a conversation: recall what the agent lacks, or have its log learned from."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hived.hooks import backlog, journal
from hived.hooks.conversation import OPENING, Conversation, mark_of
from hived.hooks.rest import Rest, variables_of
from hived.hooks.tools import ERROR_LINE, TOOLS, Event, text_of

# In tokens. Together they stay under the 2,500 at which Codex moves a hook's text into a file.
OPENING_BUDGET = 1000
RULES_BUDGET = 500
RECALL_BUDGET = 1000

_COLOURS_AND_EXIT_CODE = r"(?m)\x1b\[[0-9;?]*[A-Za-z]|^Exit [Cc]ode:? -?\d+$"
# Each part of a long question is embedded, which takes time.
_QUESTION_CHARS = 1200
# Gemini CLI announces a compaction before every call of the model, and seldom does one.
_GEMINI_INGEST_INTERVAL_S = 300


class Answer:
    """One event's work. After `prepare`, `context` is the text for the agent, and `marks` names what it holds."""

    def __init__(self, tool_name: str, event: Event, timeout_s: float) -> None:
        self._tool_name, self._tool, self._event, self._timeout_s = tool_name, TOOLS[tool_name], event, timeout_s
        self._variables = variables_of(tool_name)
        self.conversation = Conversation(tool_name, event)
        self.context = ""
        self.marks: list[str] = []
        self.has_called = False

    def prepare(self) -> None:
        event, conversation, is_cursor = self._event, self.conversation, self._tool.is_cursor
        if is_cursor:
            conversation.record(journal.messages_of(event))
        match self._tool.moments[event["hook_event_name"]]:
            case "start":
                if event.get("source") in ("clear", "compact"):
                    conversation.lose_context()
                self._recall([], may_open=True)
                backlog.send_in_background(self._tool_name, self._variables)
            case "prompt" if is_cursor:
                # Cursor takes no context with a prompt, so the answer goes with the next tool call's result.
                conversation.defer(_clipped(text_of(event.get("prompt"))))
            case "prompt":
                conversation.is_in_turn = True
                self._recall([_clipped(text_of(event.get("prompt")))], may_open=True)
            case "result":
                prompt = conversation.take_deferred()
                self._recall([self._about_failure(), prompt], may_open=bool(prompt))
            case "compact" if self._tool_name == "gemini" and event.get("trigger") == "auto":
                if conversation.is_due(time.time(), _GEMINI_INGEST_INTERVAL_S):
                    self._learn()
            case "compact":
                conversation.lose_context()
                self._learn()
            case "stop":
                conversation.is_in_turn = False
                self._learn()
            case "end" if conversation.is_in_turn:
                self._learn()

    def _about_failure(self) -> str:
        """A failed command with its errors, or with the end of its output if no line looks like one."""
        output = re.sub(_COLOURS_AND_EXIT_CODE, "", self._tool.failure(self._event)[-100_000:]).strip()
        if not output:
            return ""
        errors = "\n".join(dict.fromkeys(re.findall(ERROR_LINE, output)))
        given = self._event.get("tool_input")
        command = text_of(given.get("command") if isinstance(given, dict) else given)
        return f"{command[:200]}\n{_clipped(errors or output[-_QUESTION_CHARS:])}"

    def _recall(self, questions: list[str], *, may_open: bool) -> None:
        """The handoff and standing rules come with a prompt if the start's hook could not give them."""
        conversation, given = self.conversation, self.conversation.given()
        opens = may_open and OPENING not in given
        opening: dict[str, Any] = {"budget": OPENING_BUDGET, "rulesBudget": RULES_BUDGET}
        recall = {"budget": RECALL_BUDGET, "includeShared": True, "timeZone": time_zone()}
        calls = [("/v1/handoffs:resume", opening)] if opens else []
        calls += [("/v1/recall", {"q": question, **recall}) for question in questions if question.strip()]
        if not calls:
            return
        daemon = Rest(self._variables, self._timeout_s)
        own_session = None if conversation.has_lost_context() else conversation.id
        fresh: dict[str, str] = {}
        for route, request in calls:
            for memory, entry in _entries(daemon.recall(route, {"sourceRef": conversation.project, **request})):
                if (mark := mark_of(memory["content"])) not in given and memory["session"] != own_session:
                    fresh.setdefault(mark, entry)
        self.has_called = True
        self.marks = [*fresh, OPENING] if opens else [*fresh]
        if fresh:
            self.context = "\n".join([f"Memories from hived, project {conversation.project}:", *fresh.values()])

    def _learn(self) -> None:
        conversation = self.conversation
        log = str(conversation.journal) if self._tool.is_cursor else self._event.get("transcript_path")
        if log:
            run = {"session": conversation.id, "sourceRef": conversation.project}
            last_words = text_of(self._event.get("last_assistant_message"))
            backlog.add(self._variables, log, run | {"workingDirectory": conversation.folder}, last_words)
            backlog.send_in_background(self._tool_name, self._variables)


def time_zone() -> str:
    """This machine's IANA name, so that "yesterday" in a prompt is the user's. Empty, for UTC, if it has none."""
    link = Path("/etc/localtime")
    setting = os.environ.get("TZ") or (str(link.readlink()) if link.is_symlink() else "")
    name = re.sub(r"^:|.*zoneinfo/(?:posix/|right/)?", "", setting)
    # The daemon refuses a recall with any other name, such as TZ=CET-1CEST.
    return name if re.match("[A-Z]", name) and Path("/usr/share/zoneinfo", name).is_file() else ""


def _entries(reply: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each memory with its text in the payload, where only an entry's first line starts with a bracket."""
    return zip(reply["memories"], re.split(r"\n(?=\[)", reply["payload"]), strict=False)


def _clipped(text: str) -> str:
    half = _QUESTION_CHARS // 2
    return text if len(text) <= _QUESTION_CHARS else f"{text[:half]}\n{text[-half:]}"
