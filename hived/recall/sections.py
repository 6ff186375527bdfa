"""A prompt's paragraphs, and what their headings say of them. Safe from any thread, and linear in the text's length."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from hived.recall.logs import pieces


class Heading(Enum):
    TASK = auto()  # "Ticket #4411", "Customer message:"
    RULES = auto()  # "Ground rules:", "Output format"
    ADVICE = auto()  # "Instructions:", which is the task itself unless another section is.
    OTHER = auto()  # Or it has none.


@dataclass
class Section:
    heading: Heading = Heading.OTHER
    title: str = ""  # Only a heading that has a line to itself.
    lines: list[list[str]] = field(default_factory=list)  # Each as its sentences.


_HEADINGS = {
    Heading.RULES: r"rules|guidelines|guidance|constraints|conventions|principles|polic(?:y|ies)|reminders?|format"
    r"|formatting|style|tone|tools|standards|role|persona|system|safety|guardrails|etiquette|checklist|deliverables?"
    r"|definition of done|criteria|expectations|boundaries|expected output|(?:when|before) you"
    r"|how to (?:answer|respond)",
    Heading.TASK: r"task|ticket|issue|request|question|query|user|customer|client|incident|alert|case|bug|problem"
    r"|assignment|matter|item|work order|voicemail|wrote",
    Heading.ADVICE: r"instructions|important|remember|tips|workflow|process|commands|setting",
}
_NAMES = {heading: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for heading, words in _HEADINGS.items()}
_MARKED_HEADING = re.compile(r"#{1,4} [A-Z]|\*\*[^*]+\*\*:?$|[-=]{2,} ?\w.*[-=]{2}$|\[[^\]]*\]$")
_LABEL = re.compile(r"[A-Z][\w' #-]{0,30}(?: \([^)]{0,40}\))?: ")  # "Current task: fix the build"
_ITEM_MARK = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_TAG = re.compile(r"<(/?)([a-z][a-z_-]{2,30})>")
# A line that was wrapped by hand goes on in the next.
_WRAPPED = re.compile(r"\n(?<=[^\n]{59}[a-z,]\n)(?=[a-z]+[ ,.])")
_TITLE_WORDS, _BARE_TITLE_WORDS = 10, 3
_LINES_AT_EACH_END = 1_500  # Only a text of very short lines has more within the limit on its size.
_DECORATION = '#*=-"` '


def sections(text: str) -> list[Section]:
    # `<rules>` reads as the heading "rules:", and `</rules>` as the end of a paragraph.
    text = _TAG.sub(lambda tag: "\n\n" if tag[1] else f"\n{tag[2].replace('_', ' ')}:\n", _WRAPPED.sub(" ", text))
    found, after_gap, lines = [Section()], False, text.splitlines()
    del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    for line in map(str.strip, lines):
        item = _ITEM_MARK.match(line)
        bare = line[item.end() :] if item else line.strip(_DECORATION)
        if not bare:
            after_gap = after_gap or not line
            continue
        if not item and (heading := _as_title(line, bare)):
            found.append(Section(heading, bare))
        else:
            if after_gap and found[-1].lines and not item:
                found.append(Section())
            _add_line(found, bare, may_be_labelled=not item)
        after_gap = False
    return [section for section in found if section.lines or section.title]


def _named(title: str) -> Heading:
    return next((heading for heading, name in _NAMES.items() if name.search(title)), Heading.OTHER)


def _as_title(line: str, bare: str) -> Heading | None:
    """None if the line is no heading, or says more than one: "Ticket 4411: VPN drops every hour"."""
    words = bare.count(" ") + 1
    if words > _TITLE_WORDS or bare.endswith((".", "?", "!")):
        return None
    if bare.endswith(":") or (_MARKED_HEADING.match(line) and (words <= _BARE_TITLE_WORDS or line[0] != "#")):
        return _named(bare)
    is_numbered = re.match(r"(?:\w+ ){1,2}[#A-Z-]*\d+\b(?!.*: \S+ \S+ \S+[^)]*$)", bare)
    if is_numbered and _named(is_numbered[0]) is Heading.TASK:
        return Heading.TASK
    return None


def _add_line(found: list[Section], line: str, *, may_be_labelled: bool) -> None:
    """A sentence such as "Task: fix the build." starts a section, wherever it is in its line."""
    sentences: list[str] = []
    for piece in pieces(line):
        label = _LABEL.match(piece) if may_be_labelled else None
        if label and (heading := _named(label[0])) is not Heading.OTHER:
            sentences = []
            found.append(Section(heading))
        if not sentences:
            found[-1].lines.append(sentences)
        sentences.append(piece)
