"""Finds what hived itself put into a run, so that it is not learned a second time."""

import re

from hived.domain.memory import KINDS

_LABEL = rf"\[(?:{'|'.join(KINDS)})(?: [^\]\n]{{1,400}})? \d{{4}}-\d\d-\d\d[^\]\n]{{0,400}}\] "
_ENTRY = re.compile(rf"{_LABEL}(.*(?:\n[ \t]*\| .*)*)")
# A section's own lines start with [ or >. If something has reformatted it, its end is unknown, so the rest goes.
_VAULTS = re.compile(r"\[Reference vaults\](?:((?:\n[ \t]*(?:\[vault: |\[truncated |>).*)+)|((?s:.*)))")
# A whole reply also holds each memory without its label.
_REPLY = re.compile(rf"""payload\\*["']?[:=] ?\\*["']{_LABEL}""")
_OWN_TOOL = re.compile(r"(?i)(?<![a-z])hived|(?:^|[_.:/-])(?:recall|remember|resume_handoff)$")
_OWN_COMMAND = re.compile(
    r"\bhived (?:recall|remember|resume|context|list|get|export|ingest)\b|/v1/(?:recall|remember)"
)


def without_payloads(text: str) -> tuple[str, list[str]]:
    """The text without recalled entries and vault sections, and what those said."""
    if "[" not in text:
        return text, []
    recalled: list[str] = []

    def keep(match: re.Match[str]) -> str:
        recalled.append(match[match.lastindex or 0])
        return ""

    return _ENTRY.sub(keep, _VAULTS.sub(keep, text)), recalled


def is_reply(text: str) -> bool:
    return bool(_REPLY.search(text))


def is_own_call(tool: str, command: str) -> bool:
    return bool(_OWN_TOOL.search(tool) or _OWN_COMMAND.search(command))
