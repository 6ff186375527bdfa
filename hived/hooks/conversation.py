"""What the hooks of one conversation pass to each other, in files, since each hook is a process of its own."""

import json
import re
import zlib
from pathlib import Path
from typing import Any

from hived.hooks import state
from hived.hooks.project import project_of
from hived.hooks.tools import Event

# Stands among the marks of given memories once the handoff and standing rules have been given.
OPENING = "opening"


class Conversation:
    def __init__(self, tool: str, event: Event) -> None:
        self.id = str(event.get("conversation_id") or event["session_id"])
        self._folder = state.path("conversations", f"{tool}-{_file_name(self.id)}")
        # A subagent has the conversation's id, and a context of its own.
        self._given = self._folder / f"given-{_file_name(event.get('agent_id') or 'main')}"
        self.journal = self._folder / "journal.jsonl"

        # The project is fixed at the first event, because an agent may wander into other folders.
        place = state.load(self._folder / "place")
        if not place:
            folder = (event.get("workspace_roots") or [event.get("cwd")])[0] or str(Path.cwd())
            place = {"folder": folder, "project": project_of(folder)}
            state.save(self._folder / "place", place)
        self.folder: str = place["folder"]
        self.project: str = place["project"]

    def given(self) -> set[str]:
        """The marks of what the agent's context holds already."""
        return set(self._given.read_text().split()) if self._given.exists() else set()

    def add_given(self, marks: list[str]) -> None:
        state.append(self._given, marks)

    def lose_context(self) -> None:
        """After a compaction the agent no longer has what it was given, nor what it did itself."""
        self._given.unlink(missing_ok=True)
        (self._folder / "compacted").touch()

    def has_lost_context(self) -> bool:
        return (self._folder / "compacted").exists()

    @property
    def is_in_turn(self) -> bool:
        """Whether a prompt has come since the last stop. No stop follows a turn that the user interrupts."""
        return (self._folder / "turn").exists()

    @is_in_turn.setter
    def is_in_turn(self, value: bool) -> None:
        if value:
            (self._folder / "turn").touch()
        else:
            (self._folder / "turn").unlink(missing_ok=True)

    def record(self, messages: list[dict[str, Any]]) -> None:
        if messages:
            state.append(self.journal, [json.dumps(message) for message in messages])

    def defer(self, question: str) -> None:
        state.save(self._folder / "deferred", {"question": question})

    def take_deferred(self) -> str:
        question: str = state.load(self._folder / "deferred").get("question", "")
        (self._folder / "deferred").unlink(missing_ok=True)
        return question

    def is_due(self, now: float, interval_s: float) -> bool:
        """True at most once in each interval, and not in the first."""
        clock = self._folder / "clock"
        if now - (clock if clock.exists() else self._folder / "place").stat().st_mtime < interval_s:
            return False
        clock.touch()
        return True


def mark_of(content: str) -> str:
    """By content, so that a memory is given again if it changes. The files hold no memory's text."""
    data = content.encode()
    return f"{len(data)}-{zlib.crc32(data):08x}"


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}", name)[-200:]
