"""Writes the `[Reference vaults]` section. Pure.

Only hived's own lines start with a bracket. Every line of a source starts with `>`, so its text cannot pose as a
marker or as a memory's entry, and labels and headings lose their brackets and line breaks.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from hived.domain.clock import SECOND
from hived.vaults.passages import Passage
from hived.vaults.source import Document

HEADING = "[Reference vaults]"
MAX_SOURCES = 3
MAX_SOURCE_CHARACTERS = 6_000
PREVIEW_CHARACTERS = 2_000

# Programs find the section by searching for its heading, even in the middle of a line.
_OWN_HEADING = re.compile(r"\[(reference vaults)\]", re.IGNORECASE)
_BRACKETS = str.maketrans("[]", "()")


def opening(documents: Sequence[Document]) -> str:
    """The start of a source, a folder's notes each under its name. It runs one character past the limit if cut."""
    text = ""
    for document in documents:
        if len(text) > MAX_SOURCE_CHARACTERS:
            break
        text += ("\n\n" if text else "") + (f"File: {document.path}\n" if document.path else "")
        text += document.text[: MAX_SOURCE_CHARACTERS + 1]
    return text[: MAX_SOURCE_CHARACTERS + 1]


def source_entry(label: str, start: str, stale_since: int = 0) -> str:
    """A source's entry, from its `opening`."""
    lines = [_marker(label, stale_since), *_quoted(start[:MAX_SOURCE_CHARACTERS])]
    if len(start) > MAX_SOURCE_CHARACTERS:
        lines.append(f"[truncated at {MAX_SOURCE_CHARACTERS:,} characters]")
    return "\n".join(lines)


def passage_entry(label: str, passage: Passage, stale_since: int = 0) -> str:
    return "\n".join([_marker(" > ".join(filter(None, (label, passage.place))), stale_since), *_quoted(passage.text)])


def unavailable_entry(label: str) -> str:
    return f"{_marker(label)} unavailable"


def indexing_entry(label: str) -> str:
    return f"{_marker(label)} still being indexed"


def section(entries: Iterable[str]) -> str:
    """Empty when there are no entries."""
    body = "\n".join(entries)
    return body and f"{HEADING}\n{body}"


def _marker(title: str, stale_since: int = 0) -> str:
    stale = f" stale, fetched {datetime.fromtimestamp(stale_since / SECOND, UTC):%Y-%m-%d}" if stale_since else ""
    return f"[vault: {' '.join(title.translate(_BRACKETS).split())}]{stale}"


def _quoted(text: str) -> list[str]:
    return [f"> {line}".rstrip() for line in _OWN_HEADING.sub(r"(\1)", text).splitlines()]
