"""Reads a run into problems, each with its steps and what was said about it.

Everything is masked here, before any of it is cut, quoted or sent, and recalled payloads go no further.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import xxhash

from hived.domain.clock import from_datetime
from hived.domain.errors import InvalidArgument
from hived.domain.masking import mask, mask_pair
from hived.runs import markup, messages, output, paths, prose, recalled, requests, steps
from hived.runs.messages import Event
from hived.runs.requests import Request
from hived.runs.steps import Step

_KNOWN_SENTENCES = 2_000
_PREAMBLE_CHARS = 2_000
# How Claude Code logs a command that the user ran, and its output.
_OWN_COMMAND = re.compile(r"(?s)<bash-(input|stdout)>(.*)")


class Said(NamedTuple):
    number: int
    text: str


@dataclass(slots=True)
class Problem:
    """One thing that the user asked for, and all that followed until the next."""

    ask: Said
    request: Request = field(default_factory=Request)
    steps: list[Step] = field(default_factory=list)
    talk: list[Said] = field(default_factory=list)  # The agent's.
    replies: list[Said] = field(default_factory=list)  # The user's later messages about it.
    has_changes: bool = False
    is_answered: bool = False  # The agent's words, and not a call, came last.


@dataclass(slots=True)
class Run:
    problems: list[Problem] = field(default_factory=list)
    typed: list[Said] = field(default_factory=list)  # The user's messages that cannot be a command's output.
    masked: dict[str, None] = field(default_factory=dict)
    messages_read: int = 0
    # A digest of the run up to each of its messages, by which a longer version of it is known.
    marks: list[int] = field(default_factory=list)
    # When each message was written, or else the last one before it that says. 0 where none does.
    times: list[int] = field(default_factory=list)
    known: deque[set[str]] = field(default_factory=lambda: deque(maxlen=_KNOWN_SENTENCES))

    def repeats(self, sentence: str) -> bool:
        """Whether it only says again what a recall or the system prompt had said."""
        words = prose.words(sentence)
        return any(len(words & known) >= 0.7 * min(len(words), max(len(known), 5)) for known in self.known)

    def know(self, text: str) -> None:
        self.known.extend(map(prose.words, re.split(r"\\n|\n|\. ", text[:40_000])))


def read(log: Iterable[Mapping[str, Any]], directory: str = "") -> Run:
    run = Run()
    events = list(_masked_events(run, log))
    if not run.marks:
        raise InvalidArgument("messages: is empty. Give the run's messages.")
    if all(event.role == "directory" for event in events):
        raise InvalidArgument(
            'messages: none is a chat message. Give objects such as {"role": "user", "content": "..."}, or the '
            "lines of a coding agent's log."
        )
    relative = paths.relative_to(directory or paths.working_directory(events))
    for event in events:
        event.text, event.arguments = relative(event.text), _each_text(event.arguments, lambda _, text: relative(text))
    # An agent that has tool calls writes fences only to show something.
    has_calls = any(event.role == "call" for event in events)
    reader = _Reader(run)
    for event in events if has_calls else markup.with_inline_calls(events):
        reader.take(event)
    return run


def _masked_events(run: Run, log: Iterable[Mapping[str, Any]]) -> Iterator[Event]:
    def clean(name: str, text: str) -> str:
        text, payloads = recalled.without_payloads(output.plain(text))
        for payload in payloads:
            run.know(payload)
        text, kinds = mask_pair(name, text) if name and len(text) < 500 else mask(text)
        run.masked.update(dict.fromkeys(kinds))
        return text

    digest = xxhash.xxh3_64()
    for line, events in messages.events_by_message(log):
        for event in events:
            is_recall = event.role == "result" and recalled.is_reply(event.text)
            event.text, event.arguments = "" if is_recall else clean("", event.text), _each_text(event.arguments, clean)
            digest.update(f"{event.role}\0{event.text}\0{event.tool}\0{messages.as_json(event.arguments)}".encode())
        run.messages_read += any(e.role == "call" or (e.role not in ("system", "directory") and e.text) for e in events)
        run.marks.append(digest.intdigest())
        run.times.append(_time(line) or (run.times[-1] if run.times else 0))
        yield from events


def _time(line: Mapping[str, Any]) -> int:
    try:
        written = datetime.fromisoformat(line.get("timestamp", ""))
        return max(0, from_datetime(written)) if written.tzinfo else 0
    except (TypeError, ValueError):
        return 0


def _each_text(value: Any, change: Callable[[str, str], str], name: str = "", depth: int = 0) -> Any:
    """Applies `change` to each text and the name that it stands under. What is nested very deep is dropped."""
    if isinstance(value, dict):
        return {key: _each_text(item, change, key, depth + 1) for key, item in sorted(value.items()) if depth < 8}
    if isinstance(value, list):
        return [_each_text(item, change, name, depth + 1) for item in value if depth < 8]
    return change(name, value) if value and isinstance(value, str) else value


def _goes_on(problem: Problem, request: Request) -> bool:
    """Whether a user's message steers the problem in hand, as "yes, go ahead" does, and is not a new one."""
    if request.error or request.confirms or request.rejects:
        return not problem.talk and not problem.has_changes
    if request.kind == "new work" and not problem.is_answered and problem.request.kind == "fault":
        return len(prose.words(request.line)) < 4  # As in "Use uv for that".
    if request.kind in ("fault", "new work"):  # "Fix it" names no new fault.
        points_back = len(prose.words(request.line)) < 2 or re.search(
            r"(?i)\bfix (?:it|this|that|them)\b", request.line
        )
        return bool(points_back) and not problem.has_changes and problem.request.kind != "other"
    words, discussed = prose.words(request.line), " ".join(said.text for said in (problem.ask, *problem.talk[-1:]))
    stays_on_it = (
        len(words) < 4 or discussed.endswith("?") or len(words & prose.words(discussed[:8_000])) * 2 >= len(words)
    )
    only_discussed = not problem.has_changes and problem.request.kind in ("fault", "complaint") and stays_on_it
    return (only_discussed or not problem.is_answered) and len(problem.replies) < 8


class _Reader:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._open: dict[str, Step] = {}  # Calls that await a result, by id.
        self._run_by_user: list[Step] = []  # These belong to the request that follows them.

    def take(self, event: Event) -> None:
        if event.role == "system":
            self._run.know(event.text)
        elif event.role == "call":
            self._call(event)
        elif event.role == "result":
            self._result(event)
        elif event.role == "rewind":
            self._run.problems = [problem for problem in self._run.problems if problem.ask.number < event.number]
            self._run.typed = [said for said in self._run.typed if said.number < event.number]
        elif event.role == "user" and (own := _OWN_COMMAND.match(event.text)):
            text = re.sub(r"</?bash-\w+>", "\n", own[2])
            if own[1] == "input":
                self._run_by_user.append(steps.from_call(markup.shell_call(event.number, text)))
            elif self._run_by_user:
                steps.finish(self._run_by_user[-1], Event(event.number, "result", text))
        elif event.role == "user" and "<command-name>" in event.text and self._problem.has_changes:
            # A command such as /commit ends the problem, though it may have no words of its own.
            ask = Said(event.number, requests.without_scaffolding(event.text))
            self._run.problems.append(Problem(ask, requests.read(ask.text)))
        elif event.role != "directory" and (text := requests.without_scaffolding(event.text)):
            if event.role == "assistant":
                self._say(Said(event.number, text))
            else:
                self._ask(Said(event.number, text))
                self._run.typed += [] if event.answers_text else [Said(event.number, text)]

    @property
    def _problem(self) -> Problem:
        if not self._run.problems:
            self._run.problems.append(Problem(Said(0, "")))
        return self._run.problems[-1]

    def _say(self, said: Said) -> None:
        self._problem.talk.append(said)
        self._problem.is_answered = True

    def _ask(self, ask: Said) -> None:
        problem, request = self._problem, requests.read(ask.text)
        if not (problem.talk or problem.steps):
            # Messages in a row are one request, unless the first is a harness's long preamble.
            if 0 < len(problem.ask.text) < _PREAMBLE_CHARS or requests.is_template(problem.ask.text):
                ask = Said(ask.number, f"{problem.ask.text[:20_000]}\n\n{ask.text}")
                request = requests.read(ask.text)
            problem.ask, problem.request = ask, request
        elif not self._run_by_user and _goes_on(problem, request):
            problem.replies.append(ask)
        else:
            self._run.problems.append(Problem(ask, request))
        self._problem.steps += self._run_by_user
        self._run_by_user = []

    def _call(self, call: Event) -> None:
        step = Step(call.number)
        if call.tool in ("finish", "attempt_completion", "task_complete", "final_result"):
            texts = (call.arguments.get(name) for name in ("message", "final_thought", "result", "summary"))
            self._say(Said(call.number, "\n\n".join(text for text in texts if isinstance(text, str))))
        elif recalled.is_own_call(call.tool, command := steps.command_of(call)):
            self._run.know(str(call.arguments.get("content") or command))
        else:
            self._problem.steps.append(step := steps.from_call(call))
            self._problem.is_answered = False
            self._problem.has_changes |= bool(step.edits or step.changes)
        if not call.call_id and self._open and next(reversed(self._open.values())).number != call.number:
            self._open.clear()  # Without ids, a result answers the latest message.
        self._open[call.call_id or f"#{id(step)}"] = step

    def _result(self, result: Event) -> None:
        if result.call_id in self._open:
            steps.finish(self._open.pop(result.call_id), result)
        elif self._open and result.answers_text:  # It answers all of a message's commands, and shows the last one's.
            steps.finish(self._open.popitem()[1], result)
            self._open.clear()
        elif self._open and (not result.call_id or next(iter(self._open)).startswith("#")):
            steps.finish(self._open.pop(next(iter(self._open))), result)
