"""What a step changed for good: its edits and commands, less the agent's own scratch files, and what it undid. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from posixpath import basename

from hived.runs import files, scripts
from hived.runs.edits import Edit
from hived.runs.shell import Effect, Part
from hived.runs.steps import Step


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    step: Step
    act: Edit | Part

    @property
    def path(self) -> str:
        """The file that it wrote, if it is known to have written one."""
        return self.act.path

    @property
    def activates(self) -> bool:
        return isinstance(self.act, Part) and not self.path and self.act.activates


def scratch_files(steps: Sequence[Step], ask: str) -> set[str]:
    """The names of files that the agent made for its own use: it then ran or removed them, or the name says so."""
    made: set[str] = set()
    seen: set[str] = set()
    scratch: set[str] = set()
    for step in steps:
        written = [edit.path for edit in step.edits if edit.whole]
        written += [part.path for part in step.parts if not (part.words[0] == "sed" or part.is_ad_hoc)]
        for path in written:
            if (name := basename(path)) and name not in seen and name not in ask:
                made.add(name)
                if files.looks_temporary(path) or files.is_test(path):
                    scratch.add(name)
        for part in step.parts:
            names = {basename(word) for word in part.words}
            scratch |= made & (names if part.words[0] == "rm" else {part.script})
            seen |= names - made
    return scratch


def mark_patch_scripts(steps: Sequence[Step]) -> None:
    """Running a script that edits files is a change to those files. The script may have been written earlier."""
    sources: dict[str, str] = {}
    for step in steps:
        sources |= {basename(edit.path): edit.new for edit in step.edits if edit.whole}
        for index, part in enumerate(step.parts):
            if part.path:
                sources[basename(part.path)] = part.body
            elif part.is_ad_hoc and (made := scripts.edits_by(source := sources.pop(part.script, part.body))):
                step.parts[index] = replace(part, effect=Effect.CHANGE, path=made[0].path, body=source)


def mark_trial_runs(steps: Sequence[Step], scratch: set[str]) -> None:
    """Running a script that the agent has just repaired or written is a check, whatever verb its name holds."""
    touched = {name for name in scratch if not name.startswith(("fix", "patch", "apply"))}
    for step in steps:
        step.parts = [
            replace(part, effect=Effect.CHECK) if part.script in touched and not part.path else part
            for part in step.parts
        ]
        paths = [edit.path for edit in step.edits if not edit.whole]
        paths += [part.words[-1] for part in step.parts if part.words[0] in ("chmod", "sed", "dos2unix")]
        touched |= {name for path in paths if (name := basename(path)) and name not in scratch}


def made_by(step: Step, scratch: set[str]) -> list[Change]:
    acts: list[Edit | Part] = [edit for edit in step.edits if not (edit.undo or edit.only_debugs)]
    for part in step.parts:
        if part.effect is Effect.CHANGE:
            acts += (part.is_ad_hoc and scripts.edits_by(part.body)) or [part]
    return [Change(step, act) for act in acts if not _is_housekeeping(act, scratch)]


def _is_housekeeping(act: Edit | Part, scratch: set[str]) -> bool:
    if isinstance(act, Part) and act.words[0] in ("rm", "chmod", "cp"):
        paths = act.words[1:] if act.words[0] == "rm" else act.words[-1:]
        is_backup = act.words[0] == "cp" and len(act.words) > 2 and act.words[2].startswith(act.words[1])
        return is_backup or all(basename(path) in scratch or files.is_leftover(path) for path in paths)
    return basename(act.path) in scratch


def undone(step: Step, standing: list[Change]) -> list[Change]:
    """The standing changes that this step takes back. What takes them back is no change either, and leaves the step."""
    gone: list[Change] = []
    for part in list(step.parts):
        from_backup = part.words[0] in ("cp", "mv") and len(part.words) == 3 and files.is_leftover(part.words[1])
        paths = part.words[2:] if from_backup else part.undoes
        hit = [c for c in standing if c.path and any(path == "." or files.same(path, c.path) for path in paths)]
        gone += hit
        if hit:
            step.parts.remove(part)
    for edit in [] if step.failed else list(step.edits):
        earlier = [(c, c.act) for c in standing[-50:] if isinstance(c.act, Edit) and files.same(c.path, edit.path)]
        hit = [c for c, act in earlier if edit.new and (act.old, act.new) == (edit.new, edit.old)]
        gone += [c for c, _ in earlier[-1:]] if edit.undo else hit
        if hit:
            step.edits.remove(edit)
    return gone
