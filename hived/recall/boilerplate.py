"""Telling the sentences of a prompt that set up the agent from those that give its task. Safe from any thread.

A role ("You are the on-call engineer of a bank") names the organisation's field, so it resembles many memories whatever
the task is. The rules are for English. A wrong guess costs little: boilerplate is still searched for, and only needs a
closer match.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from hived.recall.logs import is_prose, pieces


class Purpose(Enum):
    TASK = auto()
    SETUP = auto()  # Follows a role or a rule on its line, as both "You have a shell." and "Fix the test." may.
    CONDUCT = auto()  # A role, a standing rule or the form of the answer.
    HEADING = auto()
    OUTPUT = auto()  # Of a program: a line of a log, a trace or a table.


class Sentence(NamedTuple):
    text: str
    purpose: Purpose


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_ROLE = _pattern(
    r"(?:(?:system|role|context|persona|instructions?|background)\W+)?"
    r"(?:you(?: are|'re|’re) (?:an?|the|our|my|now|one|(?-i:[A-Z])\w*|working|acting|helping|assisting|running"
    r"|operating|responsible|part of|in charge|on call)\b"
    r"|(?:you (?:will )?|i want you to )?(?:act|serve) as\b|your (?:role|job|purpose|personal goal) is\b"
    r"|as (?:an?|the|our) [\w -]{0,40}(?:assistant|agent)\b"
    r"|you (?:help|assist|support|work|answer|handle|review|triage|maintain|manage|operate|look after|have access)\b)"
)
_RULES_HEADING = _pattern(
    r"(?:[\w'-]+ ){0,3}(?:rules|guidelines|guidance|constraints|conventions|principles|policy|policies"
    r"|reminders?|format|formatting|style|tone|tools|standards|role|persona|system|safety|guardrails|etiquette"
    r"|workflow|process|checklist|definition of done|acceptance criteria|deliverables?|expectations|boundaries"
    r"|expected output|(?:how|when|before) (?:you|to) [\w ]{1,20})\W*(?::|$)"
)
_TASK_HEADING = _pattern(
    r"(?:[\w'-]+ ){0,3}(?:task|ticket|issue|request|question|message|query|user|customer|wrote|says|incident|alert"
    r"|case|problem|bug|description|goal|objective|assignment|matter|item|input|notes?|e-?mail)"
    r"\b(?: [#\w-]*\d| ?:|$)"
)
_CONDUCT = _pattern(
    r"(?:please |only |then |finally,? |remember to |make sure (?:to|you) )?"
    r"(?:(?:respond|reply|answer|return|output|produce)(?: (?:in|with|only|using|as|briefly|concisely)\b|:)"
    r"|be (?!aware)|think\b|never (?!mind)|always (?!\w+s\b)|(?:do not|don't) (?!know|see|understand|have|get)|avoid\b"
    r"|cite\b|keep (?:it|your|the (?:answer|reply|tone)|answers|replies|responses)\b|(?:finish|end|close) (?:by|with)\b"
    r"|(?:if|when|once) (?:you(?: are|'re)? )?(?:unsure|not sure|in doubt|finished|done|have finished)\b"
    r"|if you (?:don't|do not|cannot|can't)\b|you (?:must|should|may|cannot|can't|will)\b)"
    r"|.{0,200}?\b(?:your (?:final )?(?:answer|reply|response|reasoning|assumptions|output)|step by step|bullet points"
    r"|(?:under|at most|more than|within|in) \w+ (?:words|sentences)|these instructions|plain (?:english|language)"
    r"|(?:is|are) confidential|received (?:it|this \w+) in error|sign off as|house style)\b"
)
_HEADING_MARK = re.compile(r"#{1,4} |\*\*[^*]+\*\*:?$|[-=]{2,} ?\w.*[-=]{2}$|\[[^\]]*\]$")
_ITEM_MARK = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_TAG = re.compile(r"<(/?)([a-z][a-z_-]{2,30})>")
_FIELD = re.compile(r"[\w ]{1,16}: (?:\S+ ?){1,3}$")  # "Priority: high"
# A line that was wrapped by hand goes on in the next.
_WRAPPED = re.compile(r"(?<=[^\n]{59}[a-z,])\n(?=[a-z]+[ ,.])")
_HEADING_WORDS = 9


def sentences(text: str) -> list[Sentence]:
    """The text's sentences in order, less list marks and tags."""
    found = list(_classified(text))
    purposes = [sentence.purpose for sentence in found]
    # One "Don't restart it" in a request is part of the request. Boilerplate has a role, or several rules.
    if purposes.count(Purpose.CONDUCT) < 2 and not any(_ROLE.match(sentence.text) for sentence in found):
        return _as_task(found, Purpose.SETUP, Purpose.CONDUCT, Purpose.HEADING)
    for doubtful in (Purpose.SETUP, Purpose.CONDUCT):
        if not any(sentence.purpose in (Purpose.TASK, Purpose.OUTPUT) for sentence in found):
            found = _as_task(found, doubtful)
    return found


def opens_with_role(text: str) -> bool:
    return bool(_ROLE.match(text))


def _as_task(found: list[Sentence], *purposes: Purpose) -> list[Sentence]:
    return [Sentence(s.text, Purpose.TASK) if s.purpose in purposes else s for s in found]


def _classified(text: str) -> Iterator[Sentence]:
    # `<rules>` reads as the heading "rules:", and `</rules>` as the end of a paragraph.
    text = _TAG.sub(lambda tag: "\n\n" if tag[1] else f"\n{tag[2].replace('_', ' ')}:\n", _WRAPPED.sub(" ", text))
    lines = [line.strip() for line in text.splitlines()]
    section, section_is_empty = Purpose.TASK, True
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line:
            section = section if section_is_empty else Purpose.TASK
            continue
        item = _ITEM_MARK.match(line)
        bare = line[item.end() :] if item else line.strip("#*=- ")
        is_short = bare.count(" ") < _HEADING_WORDS and not item and not bare.endswith((".", "?", "!"))
        if is_short and (
            bare.endswith(":")
            or _HEADING_MARK.match(line)
            or (following and (_TASK_HEADING.match(bare) or _RULES_HEADING.fullmatch(bare)))
        ):
            section, section_is_empty = Purpose.CONDUCT if _RULES_HEADING.match(bare) else Purpose.TASK, True
            # "Ticket 4411: VPN drops every hour" is a heading and the task in one.
            if not re.search(r": \S+ \S+ \S", bare) or bare.endswith((")", ":")):
                yield Sentence(bare, Purpose.HEADING)
                continue
        section_is_empty = False
        for piece in pieces(bare):
            if _RULES_HEADING.match(piece) and ":" in piece:
                section = Purpose.CONDUCT
            elif not item and _TASK_HEADING.match(piece):
                section = Purpose.TASK
            if _ROLE.match(piece):
                section = Purpose.SETUP
                yield Sentence(piece, Purpose.CONDUCT)
            elif _FIELD.match(piece) and piece.endswith("."):
                yield Sentence(piece, Purpose.HEADING)
            elif not is_prose(piece) and section is not Purpose.CONDUCT:
                yield Sentence(piece, Purpose.OUTPUT)
            elif _CONDUCT.match(piece):
                section = Purpose.SETUP if section is Purpose.TASK and bare.startswith(piece) else section
                yield Sentence(piece, Purpose.CONDUCT)
            else:
                yield Sentence(piece, section)
        if section is Purpose.SETUP and not (_ITEM_MARK.match(following) or _CONDUCT.match(following)):
            section = Purpose.SETUP if following.startswith("You") else Purpose.TASK
