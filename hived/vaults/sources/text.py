"""Turns fetched text into the form that is cached: plain lines, with credentials masked. Pure; run it off the loop."""

import re

from hived.domain.masking import mask
from hived.vaults.source import Unreadable, Withdrawn

MAX_FILE_CHARACTERS = 4_000_000
TOO_LARGE = f"It is longer than {MAX_FILE_CHARACTERS:,} characters. Split it into smaller files."
LFS_POINTER = "version https://git-lfs.github.com/spec/"

# A terminal's colour codes, and characters that do not print.
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_UNDECODED = "\N{REPLACEMENT CHARACTER}"


def clean(text: str) -> str:
    """Every kind of line break becomes a newline, so that later steps need know only that one."""
    if len(text) > MAX_FILE_CHARACTERS:
        raise Unreadable(TOO_LARGE)
    if text.startswith(LFS_POINTER) and len(text) < 1024:
        raise Withdrawn("It is a Git LFS pointer, not the file. In a clone, run git lfs pull and add that as a folder.")
    if "\0" in text or text.startswith("%PDF-") or text.count(_UNDECODED) > 16 + len(text) // 5:
        raise Unreadable("It is binary, or text in an encoding such as UTF-16. Save it as UTF-8 text.")
    # Word processors put no-break spaces into commands, where a shell would not take them for spaces.
    masked, _ = mask(_CONTROLS.sub("", "\n".join(text.splitlines())).replace("\N{NO-BREAK SPACE}", " "))
    return masked.strip("\n").rstrip()


def damage(text: str) -> str | None:
    """A warning for text of which some bytes could not be decoded."""
    return f"Some bytes are not UTF-8 and show as {_UNDECODED}. Save it as UTF-8." if _UNDECODED in text else None
