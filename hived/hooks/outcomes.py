"""When each tool's hook last worked and last gave up. A hook fails in silence, and `hived doctor` reads this."""

import time
from contextlib import suppress
from typing import Any

from hived.domain.errors import HivedError
from hived.hooks import state


def succeeded(tool: str) -> None:
    _save(f"{tool}.success", {})


def failed(tool: str, reason: str) -> None:
    _save(f"{tool}.failure", {"reason": reason})


def describe(error: Exception) -> str:
    """Only our own messages and the system's are known to hold no prompt or key."""
    return str(error) if isinstance(error, HivedError | OSError) else f"The hook raised {type(error).__name__}."


def latest(tool: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The last success and the last failure, each with its `time`, or empty."""
    return state.load(state.path("outcomes", f"{tool}.success")), state.load(state.path("outcomes", f"{tool}.failure"))


def _save(name: str, facts: dict[str, Any]) -> None:
    with suppress(OSError):  # A full disk must not break the agent.
        state.save(state.path("outcomes", name), {"time": time.time(), **facts})
