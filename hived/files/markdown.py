"""Markdown notes: a memory for each bullet, paragraph, code block and table row, written as it stands.

A memory is read alone, so it starts with all that governs it: its headings, the line that leads into its list, and its
parent bullets. Without them, "Force-push to main" under "Do not:" would say the opposite of the note.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from hived.files.text import MAX_CHARACTERS, Notes, Records, at_most

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode as Node

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
# What a word processor leaves in place of a hyphen and a space.
_PASTED_BULLET = re.compile(r"^([ \t]*)(?:[•◦▪]\s?|[-*]\u00a0)", re.MULTILINE)
_NAMES_THE_FILE = re.compile(r"(?i)(?:\S+\.mdc?|agents|readme|notes|memory)")
_BOLD_LINE = re.compile(r"(\*\*|__)([^*_]{1,80}?):?\1:?")
_POINTS_DOWN = re.compile(r"(?i)\b(?:following|these|below|as follows)\b")
_LAST_SENTENCE = re.compile(r"(?s)(?:(.*[^\d][.!?])\s+(?=[A-Z*]))?(.*)")
_NO_STATEMENT = re.compile(r"(?s)(?:<!--.*?-->|</?\w[^>]*>|\[?!\[[^\]]*\]\([^)]*\)(?:\]\([^)]*\))?|\s)*+")
_CODE = ("fence", "code_block")
_LISTS = ("bullet_list", "ordered_list")
_BOLD_LEVEL = 7  # A line in bold serves as a heading below all the others.

_Found = Iterator[tuple["Node", list[str]]]


def read_markdown(lines: Iterator[str], notes: Notes) -> Records:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    text = "\n".join(line.rstrip() for line in at_most(lines, MAX_CHARACTERS, "Split it."))
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["inline", "reference"])
    blocks = SyntaxTreeNode(parser.parse(_PASTED_BULLET.sub(r"\1- ", text))).children
    for headings, section in _sections(blocks):
        above = " > ".join(heading for heading in headings if not _NAMES_THE_FILE.fullmatch(heading))
        for node, parts in _statements(section, [above]):
            content = ": ".join([*(part.rstrip(":.") for part in parts[:-1] if part), parts[-1]])
            record = {"content": content, "metadata.section": headings[-1] if headings else ""}
            yield f"line {node.map[0] + 1 if node.map else 0}", record


def _sections(blocks: Sequence["Node"]) -> Iterator[tuple[list[str], list["Node"]]]:
    """The blocks between headings, each run with the headings above it."""
    headings: dict[int, str] = {}
    section: list[Node] = []
    for block, following in zip_longest(blocks, blocks[1:]):
        bold = _BOLD_LINE.fullmatch(_text(block)) if block.type == "paragraph" else None
        if bold and (not following or following.type == "heading" or bold[2].endswith((".", "!"))):
            bold = None  # It is a statement in bold.
        if block.type != "heading" and not bold:
            section.append(block)
            continue
        yield [*headings.values()], section
        level, section = _BOLD_LEVEL if bold else int(block.tag[1]), []
        headings = {above: heading for above, heading in headings.items() if above < level}
        headings[level] = bold[2] if bold else _text(block).removesuffix(":")
    yield [*headings.values()], section


def _statements(blocks: Sequence["Node"], context: list[str]) -> _Found:
    lead = ""
    for block, following in zip_longest(blocks, blocks[1:]):
        if block.type in _LISTS:
            for item in block.children:
                yield from _item(item, [*context, lead])
        elif block.type == "table":
            yield from _rows(block, [*context, lead])
        elif block.type == "blockquote":
            yield from _statements(block.children, [*context, lead])
        elif block.type in _CODE:
            yield from [(block, [*context, lead, block.content.rstrip()])] if block.content.strip() else []
        elif not _NO_STATEMENT.fullmatch(text := _text(block)):
            if following and _leads_into(text, following):
                before, lead = _LAST_SENTENCE.findall(text)[0] if following.type not in _CODE else ("", text)
                yield from [(block, [*context, before])] if before else []
                continue
            yield block, [*context, text]
        # A change of bullet starts a new list, which the same line still leads into.
        lead = lead if following and following.type == block.type != "paragraph" else ""


def _leads_into(text: str, following: "Node") -> bool:
    if following.type not in (*_LISTS, *_CODE, "table", "blockquote"):
        return False
    unfinished = not text.rstrip("*_`)").endswith((".", "!", "?", "。"))
    return unfinished or following.type in _CODE or bool(_POINTS_DOWN.search(text[-80:]))


def _item(item: "Node", context: list[str]) -> _Found:
    lists = [child for child in item.children if child.type in _LISTS]
    own = "\n".join(filter(None, (_text(child) for child in item.children if child.type not in _LISTS)))
    own = f"{item.info}. {own}" if item.info and own else own  # Steps keep their numbers.
    if own and not (lists and (own.rstrip("*_").endswith(":") or _BOLD_LINE.fullmatch(own))):
        yield item, [*context, own]
    for nested in lists:
        for child in nested.children:
            yield from _item(child, [*context, own])


def _rows(table: "Node", context: list[str]) -> _Found:
    header, *rows = (row for part in table.children for row in part.children)
    for row in rows:
        cells = zip(map(_text, header.children), map(_text, row.children), strict=False)
        if text := "; ".join(f"{name}: {value}" if name else value for name, value in cells if value):
            yield row, [*context, text]


def _text(node: "Node") -> str:
    if node.type in _CODE:
        return node.content.rstrip()
    if node.type in ("inline", "html_block"):
        return " ".join(filter(None, map(str.strip, node.content.split("\n"))))
    return "\n".join(map(_text, node.children))
