"""A step: one call with its result, and what it changed, checked or undid."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from hived.runs import edits, output, shell
from hived.runs.edits import Edit
from hived.runs.messages import Event, as_json
from hived.runs.output import Output

_COMMAND_FIELDS = ("command", "cmd", "commands", "script", "keystrokes", "shell_command", "command_line")
_SHELL_TOOL = re.compile(r"(?i)shell|bash|terminal|exec|ssh|^run$")
# Tools that read, plan or talk. Their names may hold a verb such as update, but they fix nothing.
_IDLE_TOOL = re.compile(
    r"(?i)todo|plan|think|task|agent|finish|submit|complet|web|brows|ask|message|notif|slack|mail|ticket|issue|comment"
    r"|pull_request|stdin|kill(?:shell|bash)|memory|team|worktree|cron|note|skill|edit|file|open|glob|grep|output"
)
_NOT_APPLIED = re.compile(
    r"(?im)\A\W*(?:error|failed)\b|not (?:been )?applied|new syntax error|no replacement was performed|tool_use_error"
    r"|(?:string|text) to replace.{0,200}not found|verification failed|^ERROR:"
)
_DECLINED = re.compile(r"(?i)user doesn't want to|(?:rejected|cancell?ed|aborted) by (?:the )?user")
_RESTORE = re.compile(
    r"git (?:(?:checkout (?:HEAD )?--|restore(?! --staged)) (.+)|checkout (\.|\S+\.\w+)$|reset --hard$)"
)
_READS_LOG = re.compile(r"journalctl|dmesg|\blogs\b|\.log\b|/var/log/|kubectl .*describe")
_PATCH_SCRIPT = re.compile(r"(?s)\A[^\n]{0,200}\b(?:python|node).*\.write(?:_text|FileSync)?\(")
_QUOTED_PATH = re.compile(r"""["']([\w./-]+\.[a-z]{1,5})["']""")
_SCRIPT_ARGUMENT = re.compile(r'(?:cmd"?: ?|(?="\*\*\* Begin Patch))("(?:[^"\\]|\\.)*+")')
_OPEN_FILE = re.compile(r"\(Open file: (\S+)\)|\[File: (\S+) \(")


@dataclass(slots=True, eq=False)
class Step:
    number: int
    command: str = ""  # The command line, or another tool's name and arguments.
    edits: list[Edit] = field(default_factory=list)
    changes: bool = False  # By something other than an editor.
    checks: tuple[tuple[str, ...], ...] = ()
    probes: bool = False  # One of its checks is there only to check.
    restores: tuple[str, ...] = ()  # The files that it took back to their last commit. "." is all.
    output: Output = field(default_factory=Output)
    result_number: int = 0  # 0 while there is no result.

    @property
    def numbers(self) -> set[int]:
        return {self.number, self.result_number} - {0}


def from_call(call: Event) -> Step:
    command = command_of(call)
    if "tools." in command and call.tool == "exec":
        return _from_script(call.number, command)
    if edited := edits.from_call(call.tool, call.arguments) or edits.from_command(command):
        return Step(call.number, edits=edited)
    if not command:
        if _IDLE_TOOL.search(call.tool):
            return Step(call.number, call.tool)
        command = f"{call.tool} {as_json(call.arguments)[:300]}"
        effect = shell.effect_of_verbs((re.sub(r"(?<=[a-z])(?=[A-Z])", "_", call.tool.rpartition("__")[2]),))
        return Step(call.number, command, changes=effect == "change", checks=((command,),) * (effect != "look"))
    step = Step(call.number, command)
    # Where it ran is part of a check: a failure in the wrong directory or on another host says nothing about this one.
    place = tuple(str(call.arguments[name]) for name in ("host", "hostname", "server") if name in call.arguments)
    only_changes = False
    for effect, words, written in shell.commands(command):
        if words[0] == "cd":
            place = words
        elif restore := _RESTORE.match(" ".join(words)):
            step.restores += tuple((restore[1] or restore[2] or ".").split())
        elif effect == "check":
            earlier = () if only_changes else step.checks
            step.checks, step.probes, only_changes = (*earlier, (*place, *words)), True, False
        elif words[0] == "rm" and Edit(written).is_test:
            step.restores += (written,)
        elif effect == "change" and not (written and Edit(written).is_aside):
            # An install or a restart that fails is a symptom, so it checks itself. Earlier checks show nothing of it.
            step.changes, step.checks, only_changes = True, () if written else (words,), True
            step.edits += [Edit(written)] if written and words[0] != "rm" else []
    if _PATCH_SCRIPT.search(command[:20_000]) and ".replace(" in command:
        step.changes, step.checks = True, ()
        step.edits = [Edit(path) for path in _QUOTED_PATH.findall(command[:20_000])[:1]]
    return step


def _from_script(number: int, script: str) -> Step:
    """Codex can call its tools from JavaScript. The outputs are then mixed, so nothing in it counts as a check."""
    step = Step(number)
    for literal in _SCRIPT_ARGUMENT.findall(script[:200_000]):
        with suppress(ValueError):
            inner = from_call(Event(number, "call", tool="shell", arguments={"command": json.loads(literal)}))
            step.edits += inner.edits
            step.command, step.changes = (inner.command, True) if inner.changes else (step.command, step.changes)
    return step


def command_of(call: Event) -> str:
    names = _COMMAND_FIELDS + (("input", "code") if _SHELL_TOOL.search(call.tool) else ())
    given = next((call.arguments[name] for name in names if call.arguments.get(name)), "")
    if isinstance(given, list):
        words = [str(word) for word in given]
        separator = "\n" if "commands" in call.arguments else " "
        given = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else separator.join(words)
    if not isinstance(given, str) or "edit" in call.tool.lower():
        return ""
    # A tool named for its program takes only the arguments.
    program = call.tool.removeprefix("run_")
    takes_arguments = program in ("kubectl", "git", "docker") and given and program not in given
    return f"{program} {given}" if takes_arguments else given.strip()


def finish(step: Step, result: Event) -> None:
    """Gives a step its result. One that was declined or that failed has changed nothing."""
    step.result_number, start = result.number, result.text[:400]
    if _DECLINED.search(start):
        failed, step.checks = True, ()
    elif step.checks or step.changes:
        tried_out = result.exit_code == 124 and "timeout " in step.command  # That is how a server is tried out.
        step.output = output.read(result.text, None if tried_out else result.exit_code, filtered="|" in step.command)
        failed = step.output.failed and not step.probes
    elif _READS_LOG.search(step.command[:300]):
        step.output, failed = output.read(result.text), False
    else:  # What a file holds says nothing about whether reading or editing it worked.
        step.output = Output(output.clipped(result.text, 600))
        failed = bool(result.exit_code or _NOT_APPLIED.search(start))
    if failed:
        step.edits, step.changes, step.restores = [], False, ()
    elif step.edits and not step.edits[0].path and (shown := _OPEN_FILE.search(result.text)):
        step.edits = [edit._replace(path=shown[1] or shown[2]) for edit in step.edits]  # SWE-agent's name no file.
