"""Writes Notion's blocks, rich text and properties as Markdown. Pure."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from textwrap import indent
from typing import Any, NamedTuple

RichText = Iterable[Mapping[str, Any]]

# Innermost first.
_MARKS = {"code": "`", "italic": "*", "bold": "**", "strikethrough": "~~"}
_LIST_ITEMS = ("bulleted_list_item", "numbered_list_item", "to_do", "toggle")
_LINKS = ("bookmark", "embed", "link_preview")


class Block(NamedTuple):
    type: str
    # What the API gives under the type's name.
    fields: Mapping[str, Any]
    children: Sequence["Block"]


def render(blocks: Sequence[Block]) -> str:
    parts = []
    for kind, run in groupby(blocks, key=lambda block: block.type):
        written = (_block(block, number) for number, block in enumerate(run, 1))
        parts.append(("\n" if kind in _LIST_ITEMS else "\n\n").join(filter(None, written)))
    return "\n\n".join(filter(None, parts))


def inline(rich_text: RichText) -> str:
    return "".join(map(_span, rich_text))


def title_and_properties(properties: Mapping[str, Mapping[str, Any]]) -> tuple[str, str]:
    """A database row's title, and a line for each property that has a value."""
    values = {name: _value(each) for name, each in properties.items()}
    title = next((values[name] for name, each in properties.items() if each["type"] == "title"), "")
    return title, "\n".join(f"{name}: {value}" for name, value in values.items() if value)


def _block(block: Block, number: int) -> str:
    kind, fields = block.type, block.fields
    if kind == "table":
        return _table(block)
    text, children = inline(fields.get("rich_text", ())), render(block.children)
    if kind in _LIST_ITEMS:
        marker = f"{number}. " if kind == "numbered_list_item" else "- "
        box = f"[{'x' if fields.get('checked') else ' '}] " if kind == "to_do" else ""
        return marker + indent(f"{box}{text}\n{children}", " " * len(marker)).strip()
    if kind in ("quote", "callout"):
        return "\n".join(f"> {line}".rstrip() for line in f"{text}\n\n{children}".strip().splitlines())
    if kind.startswith("heading_"):
        text = f"{'#' * int(kind[-1])} {' '.join(_plain(fields['rich_text']).split())}"
    elif kind == "code":
        code = _plain(fields["rich_text"])
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
        text = f"{fence}{fields.get('language', '').replace('plain text', '')}\n{code}\n{fence}"
    elif kind == "equation":
        text = f"$${fields['expression']}$$"
    elif kind == "divider":
        text = "---"
    elif kind in _LINKS:
        text = fields.get("url", "")
    elif kind in ("child_page", "child_database"):
        text = f"Page: {fields['title']}"
    else:
        text = re.sub(r"(?m)^(?=#+ )", r"\\", text)
    # Of a picture or a file only the caption is kept: its URL is signed, and changes with every request.
    return "\n\n".join(filter(None, (text, inline(fields.get("caption", ())), children)))


def _table(table: Block) -> str:
    rows = [
        [" ".join(inline(cell).replace("|", r"\|").split()) for cell in row.fields["cells"]] for row in table.children
    ]
    if not rows:
        return ""
    header = rows.pop(0) if table.fields.get("has_column_header") else [""] * len(rows[0])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _span(span: Mapping[str, Any]) -> str:
    plain: str = span["plain_text"]
    if not (text := plain.strip()):
        return plain
    for style, mark in _MARKS.items():
        if span.get("annotations", {}).get(style):
            text = f"{mark}{text}{mark}"
    if span["type"] == "text" and (link := span.get("href") or "").startswith("http") and link != plain.strip():
        text = f"[{text}]({link})"
    # Markdown allows no space just inside a mark.
    return plain.replace(plain.strip(), text, 1)


def _plain(rich_text: RichText) -> str:
    return "".join(span["plain_text"] for span in rich_text)


def _value(value: Any) -> str:
    """A property's value in words. Formulas and rollups nest one typed value in another."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return _plain(value) if value and "plain_text" in value[0] else ", ".join(filter(None, map(_value, value)))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if "name" in value:  # An option, a person or a file.
        return str(value["name"] or "")
    if "start" in value:
        return " to ".join(filter(None, (value["start"], value.get("end"))))
    if "prefix" in value:
        return "-".join(str(part) for part in (value["prefix"], value["number"]) if part is not None)
    return _value(value.get(value.get("type")))
