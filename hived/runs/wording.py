"""Puts changes, commands and errors into words. Pure.

It quotes and never composes: a command or a line of code in backticks stands in the run, character for character.
"""

import re
from itertools import groupby

from hived.runs import edits
from hived.runs.changes import Change
from hived.runs.edits import Edit
from hived.runs.findings import shortened
from hived.runs.shell import Part
from hived.runs.steps import Step

_FILTERS = re.compile(r"(?: 2>&1)?(?: \| (?:tail|head)[ \w-]*)?$")


def described(changes: list[Change], limit: int) -> str:
    """As many changes as fit, in order: each file's first, then the rest. A file that does not fit is still named."""
    paths: set[str] = set()
    priority = {}
    for change in changes:
        minor = isinstance(change.act, Edit) and (
            change.path in paths or change.act.difference()[1].startswith(("import ", "from "))
        )
        priority[change] = 2 if minor else int(change.activates)
        paths |= set() if minor else {change.path}
    shown: dict[Change, str] = {}
    for change in sorted(changes, key=priority.__getitem__)[:12]:
        named = any(other.path == change.path for other in shown)
        for text in (_change(change, named), "" if named or not change.path else f"edited {_short_path(change.path)}"):
            if text and (not shown or sum(len(other) + 2 for other in shown.values()) + len(text) <= limit):
                shown[change] = text
                break
    by_host = groupby((change for change in changes if change in shown), key=lambda change: where(change.act))
    return shortened("; ".join("; ".join(map(shown.__getitem__, some)) + host for host, some in by_host), limit)


def _change(change: Change, named: bool) -> str:
    """`named` says that its file has been named already."""
    act, step = change.act, change.step
    if not isinstance(act, Edit):
        if step.arguments:
            return f"called {step.command} with {shortened(step.arguments, 200)}"
        if not (act.path and act.body):
            return f"ran {command_text(act, 240)}"
        act = Edit(act.path, new=act.body, whole=True)
    place = _short_path(act.path) + (f" ({act.function})" if act.function else "") or "the open file"
    old, new = act.difference()
    if old and new:
        old, new = edits.differing_parts(old, new, 110)
        return f"in {place} changed {_code(old, 110)} to {_code(new, 110)}"
    if new:
        lines = [_code(line, 100) for line in (act.added_lines() or [new])[: 3 if act.whole else 2]]
        return f"wrote {place} with {', '.join(lines)}" if act.whole else f"in {place} added {', '.join(lines)}"
    return f"in {place} removed {_code(old, 110)}" if old else "" if named else f"edited {place}"


def failure(step: Step) -> str:
    error = both_ends(step.output.error, 220)
    if step.arguments:
        return f'{step.command} with {shortened(step.arguments, 120)} gave "{error}"'
    if not step.probe or runs_a_script(step):
        return f'Error: "{error}"'
    return f'{command_text(step.probe, 140)}{where(step.probe)} showed "{error}"'


def runs_a_script(step: Step) -> bool:
    """A throwaway script means nothing to the next agent."""
    return bool(
        step.probe and step.probe.is_ad_hoc and re.search(r"(?i)repro|debug|test|<<| -[ce] |/tmp/", step.probe.text)
    )


def command_text(part: Part, limit: int) -> str:
    """Without the filters that only shortened its output."""
    text = _FILTERS.sub("", part.text)
    # A here-document is what such a command did.
    fed = f" with {_code(part.body.strip(), 120)}" if part.body and "<<" in text else ""
    return _code(text, limit) + fed


def where(act: Edit | Part) -> str:
    """The host, unless the command names it."""
    return f" on {act.host[:60]}" if isinstance(act, Part) and act.host not in act.text else ""


def _code(text: str, limit: int) -> str:
    """The start of a command, as it stands. The mark of a cut stays outside the backticks."""
    line = text.partition("\n")[0].rstrip(" \\")
    kept = line if len(line) <= limit else line[:limit].rpartition(" ")[0] or line[:limit]
    return (f"`` {kept} ``" if "`" in kept else f"`{kept}`") + ("" if kept == text else "…")


def both_ends(line: str, limit: int) -> str:
    """A long error line starts with what failed and ends with why."""
    return line if len(line) <= limit else f"{shortened(line, limit // 2)} {line[-limit // 2 :].split(' ', 1)[-1]}"


def _short_path(path: str) -> str:
    return path if len(path) <= 80 else "/".join(path.split("/")[-3:])[-80:]


def capital(text: str) -> str:
    """Only a plain opening word: `nginx` and `web-01` keep their case."""
    return (
        text[0].upper() + text[1:] if re.match(r"(?:the|a|our|my|we|it|fix|add|set|install|why|there) ", text) else text
    )


def joined(*parts: str | bool) -> str:
    return " ".join(
        part if part.endswith((".", "…", "。")) else f"{part}." for part in parts if isinstance(part, str) and part
    )
