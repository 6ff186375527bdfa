"""Reads a run into problems, each with its steps. Pure.

Everything is masked here, before any of it is cut, quoted or sent, and recalled payloads go no further.
"""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

import xxhash

from hived.domain.errors import InvalidArgument
from hived.domain.masking import mask, mask_pair
from hived.runs import edits, markup, messages, output, prose, recalled, steps
from hived.runs.messages import Event
from hived.runs.steps import Step

_NOT_APPLIED = re.compile(r"failed to (?:exactly )?match|did not conform|tool execution failed")
_KNOWN_SENTENCES = 2_000
_PREAMBLE_CHARS = 2_000


class Said(NamedTuple):
    number: int
    text: str
    by_user: bool


@dataclass(slots=True)
class Problem:
    """One thing that the user asked for, and all that followed until the next."""

    ask: Said
    steps: list[Step] = field(default_factory=list)
    talk: list[Said] = field(default_factory=list)

    def said_between(self, first: int, last: float = float("inf")) -> list[Said]:
        number = attrgetter("number")
        return self.talk[bisect_left(self.talk, first, key=number) : bisect_right(self.talk, last, key=number)]


@dataclass(slots=True)
class Run:
    problems: list[Problem] = field(default_factory=list)
    masked: dict[str, None] = field(default_factory=dict)
    # A digest of the run up to each of its messages, by which a longer version of it is known.
    marks: list[int] = field(default_factory=list)
    known: deque[set[str]] = field(default_factory=lambda: deque(maxlen=_KNOWN_SENTENCES))

    def repeats(self, sentence: str) -> bool:
        """Whether it only says again what a recall or the system prompt had said."""
        words = prose.words(sentence)
        return any(len(words & known) >= 0.7 * min(len(words), max(len(known), 5)) for known in self.known)

    def know(self, text: str) -> None:
        self.known.extend(
            prose.words(sentence) for sentence in prose.sentences(text.replace("\\n", "\n").replace("\n| ", "\n"))
        )


def read(raw: Iterable[Mapping[str, Any]]) -> Run:
    run = Run()
    events = list(_clean_events(run, raw))
    if not run.marks:
        raise InvalidArgument("messages: is empty. Give the run's messages.")
    if not events:
        raise InvalidArgument(
            'messages: none is a chat message. Give objects such as {"role": "user", "content": "..."}: OpenAI or '
            "Anthropic messages, or the lines of a Claude Code, Codex or OpenHands log."
        )
    # An agent that has tool calls writes fences only to show something.
    if not any(event.role == "call" for event in events):
        events = list(_with_inline_calls(events))
    reader = _Reader(run)
    for event in events:
        reader.take(event)
    return run


def _clean_events(run: Run, raw: Iterable[Mapping[str, Any]]) -> Iterator[Event]:
    def clean(value: Any, name: str = "", depth: int = 0) -> Any:
        if isinstance(value, dict) and depth < 8:
            return {key: clean(item, key, depth + 1) for key, item in sorted(value.items())}
        if isinstance(value, list) and depth < 8:
            return [clean(item, name, depth + 1) for item in value]
        if not value or not isinstance(value, str):
            return None if isinstance(value, dict | list) else value
        text, payloads = recalled.without_payloads(output.plain(value))
        for payload in payloads:
            run.know(payload)
        text, kinds = mask_pair(name, text) if name and len(text) < 500 else mask(text)
        run.masked.update(dict.fromkeys(kinds))
        return text

    digest = xxhash.xxh3_64()
    for number, message in enumerate(raw, 1):
        for event in messages.events(number, message):
            is_reply = event.role == "result" and recalled.is_reply(event.text)
            event.text, event.arguments = clean(event.text) * (not is_reply), clean(event.arguments)
            digest.update(f"{event.role}\0{event.text}\0{event.tool}\0{messages.as_json(event.arguments)}".encode())
            yield event
        run.marks.append(digest.intdigest())


def _with_inline_calls(events: list[Event]) -> Iterator[Event]:
    """Makes calls of the commands in the assistant's text, and results of the messages that answer them."""
    waiting: Event | None = None
    for event in events:
        if waiting and waiting.tool == markup.EDIT_BLOCK:
            # The harness applies these by itself, and speaks up when it cannot.
            refusal = event.text * (event.role != "assistant" and bool(_NOT_APPLIED.search(event.text)))
            yield Event(event.number, "result", f"failed: {refusal}" * bool(refusal), reply="output")
            waiting = None
            if refusal:
                continue
        if event.role == "assistant":
            found = markup.inline_calls(event)
        else:
            found = markup.reported_call(event) or (_answer(event) if waiting else [event])
        last = next((item for item in reversed(found) if item.role != "assistant"), None)
        waiting = last if last and last.role == "call" else None
        yield from found


def _answer(reply: Event) -> list[Event]:
    if reply.role != "user" or not prose.is_conversation(reply.text):
        return [Event(reply.number, "result", reply.text, exit_code=reply.exit_code, reply="output")]
    # A person ran the command if they show its output or say how it went.
    if shown := markup.fenced(reply.text) or reply.text.partition(":\n")[2]:
        return [Event(reply.number, "result", shown, reply="output"), replace(reply, reply="words")]
    if prose.SUCCESS.search(reply.text) or prose.NO_EFFECT.search(reply.text) or "ran" in prose.words(reply.text):
        return [Event(reply.number, "result", reply="words"), reply]
    return [reply]


def _goes_on(problem: Problem, message: str) -> bool:
    """Whether a user's message belongs to the problem in hand."""
    last = problem.talk[-1] if problem.talk else None
    if last and not (problem.steps or prose.TROUBLE.search(problem.ask.text)):
        return False
    if prose.is_follow_up(message):
        return True
    # With no trouble of its own, it may answer the agent's question or steer work that is under way.
    under_way = not last or any(step.effect and step.number >= last.number for step in problem.steps[-1:])
    asked = bool(last and last.text.endswith("?") and not prose.SUCCESS.search(last.text))
    return (under_way or asked) and not prose.TROUBLE.search(message)


class _Reader:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._open: dict[str, Step] = {}  # Calls that await a result, by id.
        self._said = ""
        self._window = ""

    def take(self, event: Event) -> None:
        if event.role == "system":
            self._run.know(event.text)
        elif event.role == "call":
            self._call(event)
        elif event.role == "result":
            self._result(event)
        elif text := output.clipped(prose.without_scaffolding(event.text), 40_000):
            if event.role == "user":
                self._ask(Said(event.number, text, by_user=True), is_reply=bool(event.reply))
            else:
                self._say(event.number, text)

    @property
    def _problem(self) -> Problem:
        if not self._run.problems:
            self._run.problems.append(Problem(Said(0, "", by_user=True)))
        return self._run.problems[-1]

    def _say(self, number: int, text: str) -> None:
        self._said = output.clipped(f"{self._said}\n{text}", 8_000)
        self._problem.talk.append(Said(number, text, by_user=False))

    def _ask(self, ask: Said, is_reply: bool) -> None:
        problem, self._said = self._problem, ""
        if not (problem.steps or problem.talk):
            # Of messages in a row, a long one that comes first is a harness's preamble.
            is_preamble = len(problem.ask.text) > _PREAMBLE_CHARS and not prose.task_text(problem.ask.text)[1]
            earlier = "" if is_preamble else problem.ask.text
            problem.ask = ask._replace(text=f"{earlier}\n{ask.text}".strip())
        elif is_reply or _goes_on(problem, ask.text):
            problem.talk.append(ask)
        else:
            self._run.problems.append(Problem(ask))

    def _call(self, call: Event) -> None:
        for name in (
            ("message", "final_thought", "result", "summary") if call.tool in ("finish", "attempt_completion") else ()
        ):
            if isinstance(summary := call.arguments.get(name), str):
                self._say(call.number, summary)
        if recalled.is_own_call(call.tool, steps.command_of(call)):
            self._run.know(str(call.arguments.get("content") or steps.command_of(call)))
            step = Step(call.number)
        else:
            step, self._said = steps.from_call(call, self._said), ""
            self._problem.steps.append(step)
        if not call.call_id and self._open and next(reversed(self._open.values())).number != call.number:
            self._open.clear()  # Without ids, a result answers the latest message.
        self._open[call.call_id or f"#{id(step)}"] = step

    def _result(self, result: Event) -> None:
        if not self._open:
            return
        if result.reply:
            # One reply answers every command of a message, and its output is taken for the last one's.
            *earlier, step = self._open.values()
            self._open.clear()
            for other in earlier:
                other.result_number = result.number
        elif result.call_id in self._open:
            step = self._open.pop(result.call_id)
        elif result.call_id and not next(iter(self._open)).startswith("#"):
            return
        else:
            latest = next(reversed(self._open.values())).number
            step = self._open.pop(next(key for key, other in self._open.items() if other.number == latest))
        steps.finish(step, result, self._window)
        step.unseen = result.reply == "words"
        if not step.failed and edits.shown_file(step.output.text):
            self._window = step.output.text
