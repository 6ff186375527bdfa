"""`hived hook TOOL`: one event on standard input, one answer on standard output.

Whatever happens, it prints valid JSON and exits with 0 within its time limit: to a tool, 2 means "block the agent".
The work runs in a thread that can be abandoned, because a name look-up or a stuck disk cannot be interrupted.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from hived.hooks import outcomes
from hived.hooks.answering import Answer
from hived.hooks.tools import TOOLS

# With Python's start, under a second.
DEFAULT_TIMEOUT_S = 0.75


def timeout_s() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("HIVED_HOOK_TIMEOUT_S", ""))) < 3600:
            return seconds
    return DEFAULT_TIMEOUT_S


class _Work(threading.Thread):
    def __init__(self, tool: str) -> None:
        super().__init__(daemon=True)
        self._tool = tool
        self.event_name = ""
        self.outcome: Answer | Exception | None = TimeoutError(f"No answer came within {timeout_s():g} s.")

    def run(self) -> None:
        try:
            event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
            self.event_name = str(event["hook_event_name"])
            answer = None
            # Cursor also runs Claude Code's hooks, under its own names for the events.
            if self.event_name in TOOLS[self._tool].moments:
                answer = Answer(self._tool, event, timeout_s())
                answer.prepare()
            self.outcome = answer
        except Exception as error:  # noqa: BLE001 (no failure may reach the agent)
            self.outcome = error


def run_hook(tool: str) -> NoReturn:
    if tool not in TOOLS:
        sys.exit(f"Usage: hived hook {'|'.join(TOOLS)}")
    work = _Work(tool)
    work.start()
    work.join(timeout_s())
    outcome = work.outcome
    with suppress(OSError):
        context = outcome.context if isinstance(outcome, Answer) else ""
        print(json.dumps(TOOLS[tool].reply(work.event_name, context)), flush=True)
        if isinstance(outcome, Exception):
            outcomes.failed(tool, outcomes.describe(outcome))
        elif outcome and outcome.has_called:
            # Only now has the agent got them.
            outcome.conversation.add_given(outcome.marks)
            outcomes.succeeded(tool)
    os._exit(0)
