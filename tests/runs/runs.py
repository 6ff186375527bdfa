"""Builds model-written runs from short scripts, in each shape that agents log, and scores findings by their labels.

A script has one line an act, and lines without a mark continue the act above:

    === name                 starts a run
    U: text / A: text        the user or the assistant speaks
    $ command                `> ` lines continue the command; the lines below are its output; `! 1` is its exit code
    TOOL name {json}         another tool's call, then its output
    EDIT path                then `- old` and `+ new` lines. WRITE path makes a file of its `+` lines
    FIX verified: a | b      label: a resolution that holds a and b, and may claim at most this
    USEFUL kind: a | b       label: another memory that is worth having
    NEVER: a | b             label: text that no memory may hold
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from hived.runs import reading

SHAPES = ("openai", "anthropic", "claude-code", "codex", "openhands", "fenced")
SYSTEM = "You are an autonomous engineer. Always run the linter before you commit. The bastion runs on 10.9.9.9."
_MARK = re.compile(r"(U:|A:|\$|TOOL|EDIT|WRITE|FIX|USEFUL|NEVER:) (.*)")


@dataclass
class Act:
    mark: str
    head: str
    lines: list[str] = field(default_factory=list)

    def marked(self, sign):
        return "\n".join(line[2:] for line in self.lines if line[:2] == f"{sign} ")

    @property
    def command(self):
        return "\n".join(filter(None, (self.head, self.marked(">"))))

    @property
    def exit_code(self):
        return int(self.marked("!") or 0)

    @property
    def output(self):
        if self.mark in ("EDIT", "WRITE"):
            return (
                "ERROR:\nNo replacement was performed." if self.exit_code else f"The file {self.head} has been updated."
            )
        return "\n".join(line for line in self.lines if line[:2] not in ("> ", "! "))

    @property
    def call(self):
        """The tool and its arguments."""
        if self.mark == "$":
            return "bash", {"command": self.command}
        if self.mark == "TOOL":
            name, _, arguments = self.head.partition(" ")
            return name, json.loads(arguments)
        if self.mark == "WRITE":
            return "str_replace_editor", {"command": "create", "path": self.head, "file_text": self.marked("+")}
        texts = {"old_str": self.marked("-"), "new_str": self.marked("+")}
        return "str_replace_editor", {"command": "str_replace", "path": self.head, **texts}

    @property
    def patch(self):
        verb = "Add" if self.mark == "WRITE" else "Update"
        body = "\n".join(line[0] + line[2:] for line in self.lines if line[0] in "-+")
        return f"*** Begin Patch\n*** {verb} File: {self.head}\n@@\n{body}\n*** End Patch"


@dataclass
class Script:
    name: str
    acts: list[Act]

    def labels(self, mark):
        """(kind or verification, the texts that must be there) for each label with this mark."""
        pairs = (act.head.partition(": ") for act in self.acts if act.mark == mark)
        return [(name, texts.split(" | ")) for name, _, texts in pairs]

    @property
    def never(self):
        return [text for act in self.acts if act.mark == "NEVER:" for text in act.head.split(" | ")] + ["10.9.9.9"]

    def messages(self, shape="openai"):
        found = [{"role": "system", "content": SYSTEM}]
        for index, act in enumerate(self.acts):
            if act.mark in ("U:", "A:"):
                role = "user" if act.mark == "U:" else "assistant"
                found.append(_speech(shape, role, "\n".join([act.head, *act.lines])))
            elif act.mark in ("$", "TOOL", "EDIT", "WRITE"):
                found += _CALLS[shape](act, f"call_{index}")
        return found


def parse(text):
    scripts = []
    for line in text.strip().splitlines():
        if line.startswith("=== ") and line.count("=") == 3:
            scripts.append(Script(line[4:], []))
        elif match := _MARK.fullmatch(line):
            scripts[-1].acts.append(Act(*match.groups()))
        elif line:
            scripts[-1].acts[-1].lines.append(line)
    return scripts


def load():
    """The rules were developed on these, so they guard against regressions and measure nothing."""
    return parse((Path(__file__).parent / "scripts.txt").read_text())


def build(text, shape="openai"):
    return parse(f"=== run\n{text.strip()}")[0].messages(shape)


def score(script, findings):
    """The fixes that were missed, the findings that no label covers, and those verified without grounds."""

    def holds(found, kind, texts):
        return found.kind == kind and all(text.lower() in found.content.lower() for text in texts)

    clean = [found for found in findings if not any(text in found.content for text in script.never)]
    fixes = script.labels("FIX")
    missed = [texts for _, texts in fixes if not any(holds(found, "resolution", texts) for found in clean)]
    labels = [("resolution", texts) for _, texts in fixes] + script.labels("USEFUL")
    useless = [found for found in findings if found not in clean or not any(holds(found, *label) for label in labels)]
    may_be_verified = any(word == "verified" for word, _ in fixes)
    return missed, useless, [found for found in findings if found.verification == "verified" and not may_be_verified]


def _speech(shape, role, text):
    if shape == "codex":
        part = {"type": "input_text" if role == "user" else "output_text", "text": text}
        return {"type": "response_item", "payload": {"type": "message", "role": role, "content": [part]}}
    message = {"role": role, "content": [{"type": "text", "text": text}] if shape == "anthropic" else text}
    return {"type": role, "uuid": "0", "message": message} if shape == "claude-code" else message


def _openai(act, call_id):
    name, arguments = act.call
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    output = json.dumps({"stdout": act.output, "exit_code": act.exit_code}) if act.mark == "$" else act.output
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    ]


def _anthropic(act, call_id, call=None, prefix=""):
    name, arguments = call or act.call
    content = [{"type": "text", "text": prefix + act.output}]
    result = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": bool(act.exit_code)}
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]},
        {"role": "user", "content": [result]},
    ]


def _claude_code(act, call_id):
    call = {
        "EDIT": ("Edit", {"file_path": act.head, "old_string": act.marked("-"), "new_string": act.marked("+")}),
        "WRITE": ("Write", {"file_path": act.head, "content": act.marked("+")}),
    }.get(act.mark)
    messages = _anthropic(act, call_id, call, f"Exit code {act.exit_code}\n" if act.exit_code and not call else "")
    return [{"type": message["role"], "uuid": call_id, "message": message} for message in messages]


def _codex(act, call_id):
    name, arguments = ("shell", {"command": ["bash", "-lc", act.command]}) if act.mark == "$" else act.call
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    if act.mark in ("EDIT", "WRITE"):
        call = {"type": "custom_tool_call", "name": "apply_patch", "input": act.patch}
    output = json.dumps({"output": act.output, "metadata": {"exit_code": act.exit_code, "duration_seconds": 0.1}})
    items = (call, {"type": f"{call['type']}_output", "output": output})
    return [{"type": "response_item", "payload": {**item, "call_id": call_id}} for item in items]


def _openhands(act, _):
    name, arguments = act.call
    parameters = "".join(f"<parameter={key}>{value}</parameter>\n" for key, value in arguments.items())
    ending = f"\n[Current working directory: /]\n[Command finished with exit code {act.exit_code}]" * (act.mark == "$")
    return [
        {"role": "assistant", "content": f"<function={name}>\n{parameters}</function>"},
        {"role": "user", "content": f"EXECUTION RESULT of [{name}]:\n{act.output}{ending}"},
    ]


def _fenced(act, call_id):
    """The hardest shape: there are no exit codes."""
    if act.mark == "TOOL":
        return _openhands(act, call_id)
    command = act.command if act.mark == "$" else f"apply_patch <<'EOF'\n{act.patch}\nEOF"
    return [{"role": "assistant", "content": f"```bash\n{command}\n```"}, {"role": "user", "content": act.output}]


_CALLS = dict(zip(SHAPES, (_openai, _anthropic, _claude_code, _codex, _openhands, _fenced), strict=True))


def findings(run, shape="openai"):
    """Of a script, or of messages."""
    return reading.read(build(run, shape) if isinstance(run, str) else run).findings


def fixes(run, shape="openai"):
    return [(found.verification, found.content) for found in findings(run, shape) if found.kind == "resolution"]


def says(text):
    return {"role": "assistant", "content": text}


def answers(text):
    return {"role": "user", "content": text}
