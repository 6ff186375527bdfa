"""Markdown notes: a memory for each bullet, written as it stands, with enough of its parents to be read alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hived.domain.errors import InvalidArgument
from hived.files.text import MAX_CHARACTERS, Notes, Records, at_most

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
# What a word processor leaves in place of a hyphen and a space.
_PASTED_BULLET = re.compile(r"^([ \t]*)(?:[•◦▪]\s?|[-*]\u00a0)", re.MULTILINE)


@dataclass
class _Bullet:
    line: int
    section: str
    parent: "_Bullet | None"
    blocks: list[str] = field(default_factory=list)
    has_children: bool = False

    def text(self) -> str:
        own = "\n".join(self.blocks)
        lead = self.parent.text().removesuffix(":") if self.parent else ""
        return f"{lead}: {own}" if lead and own else own


def read_markdown(lines: Iterator[str], notes: Notes) -> Records:
    text = "\n".join(line.rstrip() for line in at_most(lines, MAX_CHARACTERS, "Split it."))
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    bullets, outside = _parse(_PASTED_BULLET.sub(r"\1- ", text))
    if outside and not bullets:
        raise InvalidArgument("the file has no bullets. Start each memory with `- `, or give --format text.")
    if outside:
        notes[f"Skipped text outside bullets: {len(outside):,} block(s), the first on line {outside[0]}."] = None
    for bullet in bullets:
        content = bullet.text()
        if content and not (bullet.has_children and content.endswith(":")):
            yield f"line {bullet.line}", {"content": content, "metadata.section": bullet.section}


def _parse(text: str) -> tuple[list[_Bullet], list[int]]:
    """The bullets, and the lines on which other text starts."""
    from markdown_it import MarkdownIt

    bullets: list[_Bullet] = []
    outside: list[int] = []
    current, section, in_heading = None, "", False
    for token in MarkdownIt().disable(["inline", "reference"]).parse(text):
        line = token.map[0] + 1 if token.map else 0
        if token.type == "list_item_open":
            if current:
                current.has_children = True
            current = _Bullet(line, section, current)
            bullets.append(current)
        elif token.type == "list_item_close" and current:
            current = current.parent
        elif token.content and current:
            prose = token.type == "inline" or token.type == "html_block"
            current.blocks.append(re.sub(r"\n\s*", " ", token.content).strip() if prose else token.content.rstrip())
        elif token.content and in_heading:
            section = token.content
        elif token.content:
            outside.append(line)
        in_heading = token.type == "heading_open"
    return bullets, outside
