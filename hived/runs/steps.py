"""A step: one call with its result, and what kind of act it was. Pure."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from hived.runs import edits, output, shell
from hived.runs.edits import Edit
from hived.runs.messages import Event, as_json
from hived.runs.output import Output
from hived.runs.shell import Effect, Part

_COMMAND_FIELDS = ("command", "cmd", "commands", "script", "keystrokes", "shell_command", "command_line", "sql")
_HOST_FIELDS = ("host", "hostname", "server")
_SHELL_TOOL = re.compile(r"(?i)shell|bash|terminal|exec|ssh|sql|^run$")
# Tools that plan, talk or browse. Their names may hold a verb such as update, but they change nothing.
_IDLE_TOOL = re.compile(
    r"(?i)todo|plan|think|task|agent|finish|submit|complet|web|brows|ask|message|notif|slack|mail|ticket|issue|comment"
    r"|pull_request|incident|stdin|killshell|killbash|memory|note|skill"
)
_REFUSED = re.compile(
    r"(?i)\A\W*(?:error|failed)\b|not been applied|introduced new syntax error|no replacement was performed"
    r"|tool_use_error"
    r"|(?:string|text) (?:to replace )?.{0,200}not found|verification failed|doesn't want to proceed|rejected by user"
)


@dataclass(slots=True, eq=False)
class Step:
    number: int
    said: str = ""  # What the agent said since its last call.
    command: str = ""  # The command line, or another tool's name.
    arguments: str = ""  # Another tool's arguments.
    purpose: str = ""
    parts: list[Part] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    output: Output = field(default_factory=Output)
    result_number: int = 0  # 0 while there is no result.
    failed: bool = False
    unseen: bool = False  # A person ran it and did not show its output.

    @property
    def effect(self) -> Effect:
        return Effect.CHANGE if self.edits else max((part.effect for part in self.parts), default=Effect.NONE)

    @property
    def probe(self) -> Part | None:
        """The part whose output tells how things stand. A check that follows a change on one line counts."""
        telling = [part for part in self.parts if part.effect >= Effect.LOG]
        checks = [part for part in telling if part.effect is Effect.CHECK]
        return (
            (
                checks[-1]
                if checks and (telling[-1].effect is not Effect.CHANGE or telling[-1].words[0] == "rm")
                else telling[-1]
            )
            if telling
            else None
        )

    @property
    def numbers(self) -> set[int]:
        return {self.number, self.result_number} - {0}


def from_call(call: Event, said: str) -> Step:
    arguments = call.arguments
    step = Step(call.number, said, purpose=str(arguments.get("description") or arguments.get("justification") or ""))
    step.edits = edits.from_call(call.tool, arguments)
    if step.edits:
        step.command = call.tool
    elif command := command_of(call):
        step.command, step.edits = command, edits.from_command(command)
        step.parts = [] if step.edits or command.startswith("str_replace_editor") else shell.parts(command)
        if host := next((arguments[name] for name in _HOST_FIELDS if isinstance(arguments.get(name), str)), ""):
            step.parts = [replace(part, host=host) for part in step.parts]
    else:
        words = tuple(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", call.tool.rpartition("__")[2]).split("_"))
        values = tuple(str(value)[:200] for value in arguments.values())
        step.command, step.arguments = (
            call.tool,
            ", ".join(f"{name}={_shown(value)}" for name, value in arguments.items()),
        )
        action = (str(arguments.get("action") or arguments.get("operation") or ""),)
        effect = shell.effect_of_verbs(action + words) or Effect.CHECK
        if _IDLE_TOOL.search(call.tool):
            effect = Effect.NONE
        elif re.search(r"(?i)edit|open|goto|scroll|file|dir", call.tool) and effect is not Effect.CHANGE:
            effect = Effect.LOG if re.search(r"\.log\b", step.arguments) else Effect.LOOK
        step.parts = [Part(call.tool, effect, (call.tool, *values))]
    return step


def command_of(call: Event) -> str:
    names = _COMMAND_FIELDS + (("input", "query", "code") if _SHELL_TOOL.search(call.tool) else ())
    given = next((call.arguments[name] for name in names if call.arguments.get(name)), "")
    if "edit" in call.tool.lower():
        return ""
    if isinstance(given, list):
        words = [str(word) for word in given]
        given = (
            words[2]
            if len(words) == 3 and words[1] in ("-c", "-lc")
            else ("\n" if "commands" in call.arguments else " ").join(words)
        )
    if not isinstance(given, str):
        return ""
    # A tool named for its program takes only the arguments.
    program = call.tool.removeprefix("run_")
    return (
        f"{program} {given}"
        if program in ("kubectl", "git", "docker") and given and program not in given
        else given.strip()
    )


def finish(step: Step, result: Event, window: str) -> None:
    """Gives a step its result. `window` is what a windowed editor last showed."""
    step.result_number = result.number
    quiet = step.edits or step.effect <= Effect.LOOK
    # What a file holds says nothing about whether reading or editing it worked.
    if quiet:
        read = Output(output.clipped(result.text, 12_000), result.exit_code)
    else:
        read = output.read(result.text, result.exit_code, is_request="http_code" in step.command)
    step.output = read
    if step.edits:
        step.failed = bool(
            read.exit_code or _REFUSED.search(read.text[:400].removeprefix("EXECUTION RESULT of").split("]:\n")[-1])
        )
        step.edits = [edits.completed(edit, window, read.text) for edit in step.edits]
    elif not quiet and (probe := step.probe):
        step.failed = _failed(probe, read)


def _failed(probe: Part, read: Output) -> bool:
    if probe.effect is Effect.LOG:
        return bool(read.errors)
    if read.exit_code == 124 and "timeout " in probe.text:
        return read.rank < 2  # That is how a server is tried out.
    if read.exit_code:
        # grep at the end of a pipeline exits with 1 when it finds nothing.
        return bool(read.errors) or not (read.exit_code == 1 and re.search(r"\| *e?grep\b", probe.text))
    if read.all_is_well:
        return False
    if probe.effect is Effect.CHANGE:
        # An installer that succeeds may log errors on its way, but not as all that it says.
        unsure = read.exit_code is None or "|" in probe.text or (read.text.count("\n") < 2 and read.rank < 2)
        return bool(read.errors) and unsure and (read.rank < 2 or not read.healthy)
    # curl, a pipeline and a script that prints its verdict all exit with 0 on a failure.
    return bool(read.errors)


def _shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return output.clipped(value if isinstance(value, str) else as_json(value), 200)
