"""What either extractor gives: a statement, and the messages that it came from."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_PER_PROBLEM = 8
MAX_CHARS = 640  # With its label, a whole finding fits in one entry of a payload.

# By kind alone, so that no text in a run can raise it.
IMPORTANCE = {"resolution": 7, "preference": 6, "command": 5, "context": 5, "error": 4, "learning": 4, "decision": 4}


class Finding(NamedTuple):
    kind: str
    content: str
    messages: tuple[int, ...]
    verification: str = ""


def finding(kind: str, content: str, numbers: Iterable[int], verification: str = "") -> Finding:
    return Finding(kind, content, tuple(sorted(set(numbers) - {0}))[:24], verification)


def best(findings: Iterable[Finding], limit: int) -> list[Finding]:
    """The most important, each statement once."""
    distinct: dict[tuple[str, str], Finding] = {}
    for found in findings:
        distinct.setdefault((found.kind, found.content), found)
    return sorted(distinct.values(), key=lambda found: -IMPORTANCE[found.kind])[:limit]


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words. A cut never leaves a code span open."""
    if len(text) <= limit:
        return text
    cut = text[: limit - 2]
    cut = cut.rpartition(" ")[0] if " " in cut[limit // 2 :] else cut
    return f"{cut}{'`' * (cut.count('`') % 2)}…"
