"""What a problem's steps show: which changes stand, and whether the check that had failed now passes."""

import re
from collections.abc import Iterable
from itertools import dropwhile
from typing import NamedTuple

from hived.runs import prose
from hived.runs.edits import Edit
from hived.runs.run import Problem
from hived.runs.steps import Step

# A check that could not start says nothing about the problem, unless that is the problem.
_COULD_NOT_RUN = re.compile(r"(?i)not found|no module named|cannot find (?:module|package)|no such file|not installed")
_ASKS_ABOUT_CHECKS = re.compile(r"(?i)\b(?:tests?|build|lint|check|compil\w+|ci|type ?errors?)\b")
_CHANGES_WATCHED = 200


class Outcome(NamedTuple):
    changes: list[Step]  # Those that stand.
    attempts: list[Step]  # Those that were undone, or after which the check failed as before.
    symptom: Step | None  # The check that failed before the fix.
    proof: Step | None  # The same check, passing after it.
    still_fails: Step | None  # The same check, failing after the last change.
    clue: Step | None  # What named an error before the first change: the symptom, or else a log.


def outcome(problem: Problem) -> Outcome:
    steps = list(_outside_stashes(problem.steps))
    changes: list[Step] = []
    attempts: list[Step] = []
    symptom = _symptom(problem, steps)
    proof = still_fails = None
    # A fix is in the code, unless only tests were edited.
    edits_code = any(not (edit.is_aside or edit.is_test) for step in steps for edit in step.edits)
    for step in steps:
        edits = [edit for edit in step.edits if not edit.is_aside and not (edits_code and edit.is_test)]
        is_retry = symptom and not step.probes and step.checks == symptom.checks  # As of an install that had failed.
        if undone := undone_by(step, changes[-_CHANGES_WATCHED:]):
            changes, attempts, proof = [one for one in changes if one not in undone], attempts + undone, None
        elif edits or (step.changes and not step.edits and not is_retry):
            changes.append(step)
            still_fails, proof = None, None if step.edits and not step.changes else proof
        if symptom and changes and changes[-1].number > symptom.number and reruns(step, symptom):
            proof, still_fails = step if step.output.passed else None, step if step.output.failed else None
            if still_fails and step.output.repeats(symptom.output.error):
                # An edit may yet be half of the fix. A restart that did not help is no part of it.
                attempts += [one for one in changes if not one.edits]
                changes = [one for one in changes if one.edits]
    if any(not one.changes for one in changes):  # What was run before an editor's first edit only set the work up.
        changes = [*dropwhile(lambda one: not one.edits, changes)]
    first = changes[0].number if changes else 0
    logs = (step for step in steps if not step.checks)
    clue = next((step for step in (symptom, *logs) if step and step.number < first and step.output.names_error), None)
    return Outcome(changes, attempts, symptom, proof if changes else None, still_fails, clue)


def undone_by(step: Step, changes: Iterable[Step]) -> list[Step]:
    def undoes(earlier: Edit) -> bool:
        restored = any(path == "." or f"/{earlier.path}".endswith(f"/{path}") for path in step.restores)
        return restored or any(edit.undoes(earlier) for edit in step.edits)

    return [one for one in changes if one.edits and all(map(undoes, one.edits))] if step.edits or step.restores else []


def reruns(step: Step, failure: Step) -> bool:
    """Whether it runs every check of the failure again. `pytest` reruns `pytest tests/a.py`, and not the reverse."""

    def covers(wide: tuple[str, ...], narrow: tuple[str, ...]) -> bool:
        if wide == narrow or not any("test" in word for word in wide) or wide[:-1] != narrow[: len(wide) - 1]:
            return wide == narrow
        last, *more = narrow[len(wide) - 1 :] or [""]
        within = last == wide[-1] or last.startswith((f"{wide[-1].rstrip('/')}/", f"{wide[-1]}::"))
        return within and all(re.search(r"\w[/.]", word) and word[0] != "-" for word in more)

    return all(any(covers(wide, narrow) for wide in step.checks) for narrow in failure.checks)


def _symptom(problem: Problem, steps: list[Step]) -> Step | None:
    """The first check that fails before any code is edited. A later failure may be of the agent's own making."""
    asked = problem.ask.text[:4_000]
    subject, has_edits, wrote_check = prose.words(asked), any(step.edits and not step.changes for step in steps), False
    for step in steps:
        if any(not (edit.is_aside or edit.is_test) for edit in step.edits):
            break
        wrote_check |= bool(step.edits) and problem.request.kind == "fault"
        if step.checks and step.output.failed:
            shared = len(prose.words(" ".join([step.command[:300], *step.output.errors[:5]])) & subject)
            # A linter that fails on something else, and then passes, does not show that the problem is gone.
            by_user = step.number < problem.ask.number
            related = (
                shared or wrote_check or by_user or "repro" in step.command or _ASKS_ABOUT_CHECKS.search(asked[:400])
            )
            if not has_edits or (related and (shared > 1 or not _COULD_NOT_RUN.search(step.output.error))):
                return step
        elif step.edits and not wrote_check and not all(edit.is_aside for edit in step.edits):
            break
    # The user may have run it, as in "`make test` fails".
    for step in steps:
        if step.checks and len(step.command) < 200:
            command = re.escape(re.sub(r" *(?:2>&1|\|).*", "", step.command))
            if re.search(rf"(?:^|[`'\"]){command}[`'\"]? (?:still )?(?:fails|failed|is failing)", asked):
                return Step(problem.ask.number, step.command, checks=step.checks)
    return None


def _outside_stashes(steps: list[Step]) -> Iterable[Step]:
    """An agent stashes its fix to see a check fail without it, which does not count against the fix."""
    stashed = False
    for step in steps:
        verbs = re.findall(r"git stash\b ?(\w*)", step.command)
        if not (stashed or verbs):
            yield step
        stashed = verbs[-1] not in ("pop", "apply", "list", "drop") if verbs else stashed
