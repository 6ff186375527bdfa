"""Recognises a call that edits a file, in any editor's words, and finds the lines that it changed."""

import re
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

_PATH = ("path", "file_path", "filePath", "filename", "file", "target_file", "notebook_path")
_OLD = ("old_str", "old_string", "oldString", "old_text", "oldText", "search", "old")
_NEW = ("new_str", "new_string", "newString", "new_text", "newText", "replace", "replacement_text", "new", "new_source")
_WHOLE = ("file_text", "content", "contents", "text", "code_edit")
_EDITOR = re.compile(r"(?i)edit|write|replace|insert|create(?:_?file)?$|patch|append|file_change")
_PATCHED_FILE = re.compile(r"(?m)^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ (?:b/)?)(\S+).*\n?")
_LINE_EDIT = re.compile(r"(?s)edit(?: \d+:\d+)?\n(.*?)(?:\nend_of_edit|\Z)")
_ASIDE = re.compile(
    r"(?i)^/tmp/[^/]*$|(?:^|/)(?:repro|debug|scratch|te?mp[_.]|verify|demo|poc)[^/]*$|\.(?:md|rst)$|changelog"
)
_TEST = re.compile(r"(?:^|/)(?:test[_-][^/]*|tests?\.\w+|[^/]*(?:[._-]tests?|[._]spec|Test)\.\w+)$")
REPLACEMENT = re.compile(r"(?ms)^[<-]{5,9} SEARCH[^\n]*+\n(.*?)(?:^={5,9} *\n(.*?)(?:^[>+]{5,9} REPLACE|\Z)|\Z)")


class Edit(NamedTuple):
    path: str
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()

    @property
    def is_aside(self) -> bool:
        """Whether it is to a note or a throwaway script, which fixes nothing."""
        return bool(_ASIDE.search(self.path))

    @property
    def is_test(self) -> bool:
        return bool(_TEST.search(self.path))

    def undoes(self, earlier: "Edit") -> bool:
        reverses = set(earlier.added) <= set(self.removed) and set(earlier.removed) <= set(self.added)
        # Lines that were only added, and are now rewritten, have been improved and not undone.
        return self.path == earlier.path and reverses and bool(earlier.removed or (earlier.added and not self.added))


def _edit(path: str, old: str, new: str) -> Edit:
    before, after = (dict.fromkeys(filter(None, map(str.strip, text.splitlines()[:400]))) for text in (old, new))
    return Edit(path, tuple(x for x in before if x not in after), tuple(x for x in after if x not in before))


def from_call(tool: str, arguments: Mapping[str, Any]) -> list[Edit]:
    def given(names: tuple[str, ...], holder: Mapping[str, Any] = arguments) -> str:
        return next((holder[name] for name in names if isinstance(holder.get(name), str)), "")

    path, patch = given(_PATH), given(("patch", "patchText", "diff", "input"))
    if blocks := REPLACEMENT.findall(patch):
        return [_edit(path, old, new) for old, new in blocks]
    if "*** Begin Patch" in patch or (patch and "patch" in tool):
        return _from_patch(patch, path)
    if not _EDITOR.search(tool) or given(("command",)) == "view" or "todo" in tool.lower():
        return []
    several = arguments.get("edits") or arguments.get("changes")
    holders = [one for one in several if isinstance(one, dict)] if isinstance(several, list) else [arguments]
    edits = [_edit(given(_PATH, one) or path, given(_OLD, one), given((*_NEW, *_WHOLE), one)) for one in holders]
    return [edit for edit in edits if edit.path or tool in ("edit", "insert")]


def from_command(command: str) -> list[Edit]:
    """The editors that are driven from a shell: patches, and SWE-agent's commands."""
    if "*** Begin Patch" in command or re.match(r"(?:cd \S+ && )?(?:git apply|patch) .*<<", command):
        return _from_patch(command)
    if match := _LINE_EDIT.match(command):
        return [_edit("", "", match[1])]
    if not re.match(r"create \S+$|str_replace_editor ", command):
        return []
    try:
        tool, *words = shlex.split(command[:20_000])
    except ValueError:
        return []
    flags = {flag.lstrip("-"): value for flag, value in zip(words[2::2], words[3::2], strict=False)}
    return from_call(
        tool, dict(zip(("path",) if tool == "create" else ("command", "path"), words, strict=False)) | flags
    )


def _from_patch(patch: str, path: str = "") -> list[Edit]:
    def marked(body: str, sign: str) -> str:
        return "\n".join(line[1:] for line in body.splitlines() if line[:1] == sign and line[:3] != sign * 3)

    pieces = _PATCHED_FILE.split(patch)
    files = list(zip(pieces[1::2], pieces[2::2], strict=True)) or [(path, patch)]
    return [_edit(name, marked(body, "-"), marked(body, "+")) for name, body in files if name]
