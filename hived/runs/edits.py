"""Recognises a call that edits a file, in any editor's words, and finds the lines that it changed. Pure."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from posixpath import commonprefix
from typing import Any

_PATH = ("path", "file_path", "filePath", "filename", "file", "target_file", "notebook_path")
_OLD = ("old_str", "old_string", "oldString", "old_text", "oldText", "search", "old")
_NEW = ("new_str", "new_string", "newString", "new_text", "newText", "replace", "replacement_text", "new", "new_source")
_WHOLE = ("file_text", "content", "contents", "text", "code_edit")
_EDITOR = re.compile(r"(?i)edit|write|replace|insert|create(?:_?file)?$|patch|append|save")
_PATCHED_FILE = re.compile(r"(?m)^(?:\*\*\* (Update|Add|Delete) File: |\+\+\+ (?:b/)?)(\S+).*\n?")
REPLACEMENT = re.compile(r"(?ms)^[<-]{5,9} SEARCH[^\n]*+\n(.*?)(?:^={5,9} *\n(.*?)(?:^([>+]{5,9}) REPLACE|\Z)|\Z)")
_LINE_EDIT = re.compile(r"(?s)edit(?: (\d+):(\d+))?[^\n'\"]*\n(.*?)(?:\nend_of_edit|\nEOF|\Z)")
_SHOWN_FILE = re.compile(r"\[File: (\S+) \(\d+ lines")
_DEFINITION = re.compile(
    r"(?m)^(?: *+\d++[:\t→]|@@)?[ \t]*+(?:(?:export|default|async|pub|static)\s+)*(?:def|function|fn"
    r"|func(?: \([^)\n]*\))?) (\w+)"
)
_DEBUGGING = re.compile(r"(?i)(?:print|console\.log|fmt\.Print\w*|println!|puts)\W+f?\W*debug")
_COMMENT = ("#", "//", "/*", "* ", '"""', "<!--")
_IMPORT = ("import ", "from ", "use ", "#include", "require ")


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    old: str = ""
    new: str = ""
    whole: bool = False  # It wrote the whole file, which may be a new one.
    undo: bool = False
    lines: range = range(0)  # The lines that it replaced, where it names them and not their text.
    function: str = ""

    def difference(self) -> tuple[str, str]:
        """The first line of substance that went, and the first that came."""
        old, new = ([line.strip() for line in text.splitlines()[:400]] for text in (self.old, self.new))
        return _first_of_substance(old, set(new)), _first_of_substance(new, set(old))

    @property
    def only_debugs(self) -> bool:
        changed = set(map(str.strip, self.old.splitlines())) ^ set(map(str.strip, self.new.splitlines()))
        return bool(changed) and all(_DEBUGGING.match(line) for line in changed if line)

    def added_lines(self) -> list[str]:
        old = {line.strip() for line in self.old.splitlines()}
        return [line for line in map(str.strip, self.new.splitlines()[:400]) if line not in old and _substantial(line)]


def _substantial(line: str) -> bool:
    return any(map(str.isalnum, line)) and not (line.startswith(_COMMENT) or _DEBUGGING.match(line))


def _first_of_substance(lines: list[str], others: set[str]) -> str:
    changed = [line for line in lines if line not in others and any(map(str.isalnum, line))]
    return min(changed, key=lambda line: (not _substantial(line), line.startswith(_IMPORT)), default="")


def from_call(tool: str, arguments: Mapping[str, Any]) -> list[Edit]:
    def given(names: tuple[str, ...], holder: Mapping[str, Any] = arguments) -> str | None:
        return next((holder[name] for name in names if isinstance(holder.get(name), str)), None)

    path, verb = given(_PATH) or "", given(("command",)) or tool
    if patch := given(("patch", "diff", "input")):
        if blocks := REPLACEMENT.findall(patch):
            return [Edit(path, old, new) for old, new, end in blocks if end]
        return from_patch(patch, path) if "patch" in tool or "*** Begin Patch" in patch or path else []
    if (not _EDITOR.search(tool) and tool != "file_change") or verb == "view" or "todo" in tool.lower():
        return []
    if verb == "undo_edit":
        return [Edit(path, undo=True)]
    several = arguments.get("edits") or arguments.get("changes")
    if isinstance(several, list):
        holders = [holder for holder in several if isinstance(holder, dict)]
        return [Edit(given(_PATH, h) or path, given(_OLD, h) or "", given(_NEW, h) or "") for h in holders]
    if (new := given(_NEW)) is not None or given(_OLD):
        return [Edit(path, given(_OLD) or "", new or "", lines=_lines(*map(arguments.get, ("start_line", "end_line"))))]
    if ((whole := given(_WHOLE)) is not None and (path or tool == "insert")) or (path and "create" in verb):
        return [Edit(path, new=whole or "", whole="insert" not in verb and "append" not in verb)]
    return []


def from_command(command: str) -> list[Edit]:
    """The editors that are driven from a shell: patches, and SWE-agent's commands."""
    if "*** Begin Patch" in command or re.match(r"(?:cd \S+ && )?(?:git apply|patch) .*<<", command):
        return from_patch(command)
    if match := _LINE_EDIT.match(command):
        return [Edit("", new=match[3], lines=_lines(match[1], match[2]))]
    if not re.match(r"(?:create \S+$|(?:edit|insert) ['\"]|str_replace_editor )", command):
        return []
    try:
        tool, *words = shlex.split(command[:20_000])
    except ValueError:
        return []
    if tool == "str_replace_editor":
        flags = {flag.lstrip("-"): value for flag, value in zip(words[2::2], words[3::2], strict=False)}
        return from_call(tool, dict(zip(("command", "path"), words, strict=False)) | flags)
    names = {"create": ("path",), "insert": ("text",), "edit": ("search", "replace")}[tool]
    return from_call(tool, dict(zip(names, words, strict=False)))


def from_patch(patch: str, path: str = "") -> list[Edit]:
    pieces = _PATCHED_FILE.split(patch)
    files = list(zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)) or [("", path, patch)]
    edits = []
    for verb, name, body in files:
        lines = body.splitlines()
        old, new = ("\n".join(line[1:] for line in lines if line[:1] == sign and line[:3] != sign * 3) for sign in "-+")
        above = body.partition("\n-" if old else "\n+")[0]
        edits.append(Edit(name, old, new, whole=verb == "Add", function=_last_definition(above)))
    return [edit for edit in edits if edit.path]


def shown_file(output: str) -> str:
    """The file that a windowed editor has open. Its edits name no path."""
    match = _SHOWN_FILE.search(output)
    return match[1] if match else ""


def completed(edit: Edit, window_before: str, output: str) -> Edit:
    """Fills in what the call left out from what the editor showed before and after it."""
    old = edit.old
    if edit.lines:
        numbered = re.findall(r"(?m)^(\d{1,9}):(.*)", window_before)
        old = "\n".join(text for number, text in numbered if int(number) in edit.lines)
    edit = replace(edit, path=edit.path or shown_file(output) or shown_file(window_before), old=old)
    if edit.function or edit.whole or not (line := edit.difference()[1]):
        return edit
    shown = next(
        (text for text in (edit.new, output) if line in text and _DEFINITION.search(text.partition(line)[0])), ""
    )
    return replace(edit, function="" if _DEFINITION.match(line) else _last_definition(shown.partition(line)[0]))


def differing_parts(old: str, new: str, limit: int) -> tuple[str, str]:
    """Two long lines, from shortly before the place where they part."""
    if max(len(old), len(new)) <= limit:
        return old, new
    start = old.rfind(" ", 0, max(0, len(commonprefix([old, new])) - limit // 3)) + 1
    return old[start:], new[start:]


def _last_definition(text: str) -> str:
    return str(names[-1]) if (names := _DEFINITION.findall(text[-6_000:])) else ""


def _lines(first: Any, last: Any) -> range:
    numbers = [int(match[0]) for given in (first, last) if (match := re.match(r"\d{1,9}", str(given)))]
    return range(numbers[0], numbers[1] + 1) if len(numbers) == 2 else range(0)
