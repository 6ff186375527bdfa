"""Telling the sentences of a prompt that set up the agent from those that give its task. Safe from any thread.

A role ("You are the on-call engineer of a bank") names the organisation's field, so it resembles many memories whatever
the task is. The rules are for English. A wrong guess costs little: boilerplate is still searched for, and only needs a
closer match.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from hived.recall.logs import is_prose, tells_of_trouble
from hived.recall.sections import Heading, Section, sections


class Purpose(Enum):
    TASK = auto()
    SETUP = auto()  # Boilerplate by its place alone, as both "You have a shell." and "Fix the test." may be.
    CONDUCT = auto()  # A role, a standing rule or the form of the answer.
    HEADING = auto()
    OUTPUT = auto()  # Of a program: a line of a log, a trace or a table.


class Sentence(NamedTuple):
    text: str
    purpose: Purpose


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_ROLE = _pattern(
    r"(?:\w{1,16}: )?"
    r"(?:you(?: are|'re|’re) (?:an?|the|our|my|now|one|(?-i:[A-Z])\w*|working|acting|helping|assisting|running"
    r"|operating|responsible|part of|in charge|on call)\b"
    r"|(?:you (?:will )?|i want you to )?(?:act|serve) as\b|your (?:role|job|purpose|personal goal) is\b"
    r"|as (?:an?|the|our) [\w -]{0,40}(?:assistant|agent)\b"
    r"|you (?:help|assist|support|work|answer|handle|review|triage|maintain|manage|operate|look after|have access)\b)"
)
_CONDUCT = _pattern(
    r"(?:please |only |then |finally,? |remember to |make sure (?:to|you) )?"
    r"(?:(?:respond|reply|answer|return|output|produce)(?: (?:in|with|only|using|as|briefly|concisely)\b|:)"
    r"|be (?!aware)|think\b|never (?!mind)|always (?!\w+s\b)|(?:do not|don't) (?!know|see|understand|have|get)|avoid\b"
    r"|(?:write|draft|compose) (?:an?|the|your) (?:short |brief )?(?:reply|response|answer)"
    r"(?: to the \w+| for [\w ]+)?\W*$"
    r"|cite\b|keep (?:it|your|the (?:answer|reply|tone)|answers|replies|responses)\b|(?:finish|end|close) (?:by|with)\b"
    r"|(?:if|when|once) (?:you(?: are|'re)? )?(?:unsure|not sure|in doubt|finished|done|have finished)\b"
    r"|if you (?:don't|do not|cannot|can't)\b|you (?:must|should|may|cannot|can't|will)\b)"
    r"|.{0,200}?\b(?:your (?:best |final )*(?:answer|reply|response|reasoning|assumptions)|step by step|bullet points"
    r"|(?:under|at most|more than|within|in) \w+ (?:words|sentences)|these instructions|plain (?:english|language)"
    r"|(?:is|are) confidential|received (?:it|this \w+) in error|sign off as|house style)\b"
)
_LABEL_WORDS = 4
_FIELD = re.compile(r"[\w ]{1,16}: (?:\S+ ?){1,3}\.$")  # "Priority: high."


def sentences(text: str) -> list[Sentence]:
    """The text's sentences in order, less list marks and tags."""
    parts = sections(text)
    headings = [part.heading for part in parts]
    has_role = any(_ROLE.match(piece) for part in parts for line in part.lines for piece in line)
    is_framed = has_role or Heading.RULES in headings or Heading.ADVICE in headings
    task_at = next((place for place, part in enumerate(parts) if _states_task(part)), None) if is_framed else None
    found = [
        sentence
        for place, part in enumerate(parts)
        for sentence in _classified(part, _usual_purpose(part, place, task_at, len(parts)))
    ]
    # One "Don't restart it" in a request is part of the request. Boilerplate has a role, a frame or several rules.
    if not is_framed and sum(sentence.purpose is Purpose.CONDUCT for sentence in found) < 2:
        return _as_task(found, Purpose.SETUP, Purpose.CONDUCT, Purpose.HEADING)
    for doubtful in (Purpose.SETUP, Purpose.CONDUCT):
        if not any(sentence.purpose in (Purpose.TASK, Purpose.OUTPUT) for sentence in found):
            found = _as_task(found, doubtful)
    return found


def opens_with_role(text: str) -> bool:
    return bool(_ROLE.match(text))


def _as_task(found: list[Sentence], *purposes: Purpose) -> list[Sentence]:
    return [Sentence(each.text, Purpose.TASK) if each.purpose in purposes else each for each in found]


def _states_task(section: Section) -> bool:
    """A field such as "Customer: Acme Ltd" does not."""
    words = sum(piece.count(" ") + 1 for line in section.lines for piece in line)
    return section.heading is Heading.TASK and words > _LABEL_WORDS


def _usual_purpose(section: Section, place: int, task_at: int | None, count: int) -> Purpose:
    """Where a heading says which section is the task, what leads up to it is not, and nor is closing advice."""
    if section.heading is Heading.RULES:
        return Purpose.CONDUCT
    if task_at is None or section.heading is Heading.TASK:
        return Purpose.TASK
    closes = place >= count - 2 and any(_CONDUCT.match(piece) for line in section.lines for piece in line)
    return Purpose.SETUP if place < task_at or closes or section.heading is Heading.ADVICE else Purpose.TASK


def _classified(section: Section, usual: Purpose) -> Iterator[Sentence]:
    if section.title:
        # A long one may hold the task: "Speed up the CSV importer:"
        says_more = section.title.count(" ") >= _LABEL_WORDS and section.title.endswith(":")
        wordy = usual if section.heading is Heading.OTHER else Purpose.SETUP
        yield Sentence(section.title, wordy if says_more else Purpose.HEADING)
    after_role = False
    for line in section.lines:
        # What goes on from a role or a rule is more of the same: the rest of its line, and lines that speak to "You".
        after_role = after_role and line[0].startswith("You")
        after_rule = section.heading is not Heading.TASK and bool(_CONDUCT.match(line[0]))
        for piece in line:
            purpose = Purpose.SETUP if usual is Purpose.TASK and (after_role or after_rule) else usual
            if _ROLE.match(piece):
                after_role, purpose = True, Purpose.CONDUCT
            elif _FIELD.match(piece) and section.heading is not Heading.TASK:
                purpose = Purpose.HEADING
            elif not is_prose(piece):
                purpose = Purpose.OUTPUT if usual is Purpose.TASK or tells_of_trouble(piece) else usual
            elif _CONDUCT.match(piece):
                purpose = Purpose.CONDUCT
            yield Sentence(piece, purpose)
