"""Tells from its path what a file is for. Pure."""

import re

_SCRATCH = re.compile(r"(?i)^/tmp/[^/]*$|(?:^|/)(?:repro|debug|scratch|te?mp[_.]|verify|check_|demo|poc|try_)[^/]*$")
_TEST = re.compile(r"(?:^|/)(?:test[_-][^/]*|tests?\.\w+|[^/]*(?:[._-]tests?|[._]spec|Test)\.\w+)$")
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp|h|hpp|cs|swift|scala|vue|svelte|css|html)$")
_NOTE = re.compile(r"(?i)\.(?:md|rst)$|changelog")
_LEFTOVER = re.compile(r"\.(?:bak|orig|backup|pyc)\b|__pycache__")


def looks_temporary(path: str) -> bool:
    return bool(_SCRATCH.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_note(path: str) -> bool:
    return bool(_NOTE.search(path))


def is_leftover(path: str) -> bool:
    return bool(_LEFTOVER.search(path))


def same(one: str, other: str) -> bool:
    """Whether two paths, either of them perhaps relative, name one file."""
    if not (one and other):
        return False
    one, other = (f"/{path.removeprefix('./').lstrip('/')}" for path in (one, other))
    return one.endswith(other) or other.endswith(one)
