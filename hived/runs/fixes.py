"""Finds which of a problem's changes fixed it, and whether later output shows that. Pure.

Only output can verify a fix. What the agent or the user says can count against one, or let one stand as assumed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hived.runs import changes, checks, files, prose
from hived.runs.changes import Change
from hived.runs.run import Problem
from hived.runs.shell import Effect, Part
from hived.runs.steps import Step

# Of a longer problem, the start shows the trouble and the end holds the fix.
_FIRST_STEPS, _LAST_STEPS = 100, 400


@dataclass(slots=True)
class Fix:
    changes: list[Change]
    symptom: Step | None = None  # The step that showed the trouble, before the changes.
    proof: Step | None = None  # The step that showed them working.
    aside: bool = False  # It cleared something out of the way of the task.
    cured: Step | None = None  # The run of the proof that had failed.

    @property
    def only_supplies(self) -> bool:
        """Whether it only installed something that was missing."""
        return _no_files(self.changes) and bool(self.symptom and checks.lacks_something(self.symptom))

    def shares_a_file(self, others: list[Change]) -> bool:
        paths = {change.path for change in self.changes}
        return any(files.same(path, other) for other in {change.path for change in others} for path in paths)


@dataclass(slots=True)
class Outcome:
    fixes: list[Fix] = field(default_factory=list)
    attempts: list[Change] = field(default_factory=list)  # Changes that failed, did not help, or were undone.
    unfixed: Step | None = None  # The symptom of what is still wrong.
    refuted: bool = False  # The run shows or says that its last changes did not work.


def outcome(problem: Problem) -> Outcome:
    changes.mark_patch_scripts(problem.steps)
    scratch = changes.scratch_files(problem.steps, problem.ask.text)
    changes.mark_trial_runs(problem.steps, scratch)
    steps = list(_steps_that_tell(problem))
    walk = _Walk(problem, scratch)
    for step in steps[:_FIRST_STEPS] + steps[_FIRST_STEPS:][-_LAST_STEPS:]:
        walk.take(step)
    return walk.end()


def _steps_that_tell(problem: Problem) -> Iterator[Step]:
    """Not those that only look, nor those run with the changes stashed, which show the old state."""
    stashed = False
    for step in problem.steps:
        stashes = [part.words[2:3] for part in step.parts if part.words[:2] == ("git", "stash")]
        hidden = stashed or () in stashes
        stashed = stashes[-1] in ((), ("push",)) if stashes else stashed
        acts = step.effect is Effect.CHANGE or any(part.undoes for part in step.parts)
        stashed = stashed and not acts
        if step.result_number and (acts or (step.effect >= Effect.LOG and not hidden)):
            yield step


def _edits_source(made: list[Change]) -> bool:
    return any(files.is_source(change.path) for change in made)


def _no_files(made: list[Change]) -> bool:
    return not any(change.path for change in made)


class _Walk:
    """Goes through the steps in order. A check that failed and now passes closes a fix."""

    def __init__(self, problem: Problem, scratch: set[str]) -> None:
        self._problem, self._scratch = problem, scratch
        self._outcome = Outcome()
        self._pending: list[Change] = []  # Changes since the last fix closed.
        self._doubted: list[Change] = []  # Changes after which the check failed as before.
        self._symptoms: list[Step] = []
        self._runs: dict[checks.Key, Step] = {}  # The latest run of each check.
        self._checks: dict[Step, Step | None] = {}  # Checks since the last change, each with its run before that.
        self._script: Change | None = None  # A command of no known effect, run since the last failure.

    def take(self, step: Step) -> None:
        if self._pending and self._said_no_effect(step):
            self._doubt()
        if gone := set(changes.undone(step, self._pending + self._doubted)):
            self._outcome.attempts += gone
            self._pending, self._doubted = (
                [c for c in made if c not in gone] for made in (self._pending, self._doubted)
            )
        probe = step.probe
        earlier = checks.latest_run(self._runs, probe) if probe else None
        # A change that failed before is its own check: the deploy now goes through.
        retried = probe and earlier and earlier.failed and (self._pending or self._script) and not probe.activates
        made = changes.made_by(step, self._scratch)
        lost = [
            change
            for change in made
            if (step.failed or retried)
            and (change.act is probe or step.edits or (probe and probe.path == change.path != ""))
        ]
        self._outcome.attempts += lost if step.failed else []
        if made := [change for change in made if change not in lost]:
            # An edit that seemed to do nothing may only have needed a restart.
            revived = [c for c in self._doubted if c.path and all(change.activates for change in made)]
            self._outcome.attempts += [change for change in self._doubted if change not in revived]
            self._pending, self._doubted, self._checks = self._pending + revived + made, [], {}
        if probe and not step.unseen:
            self._observe(step, probe, earlier)
            self._runs[checks.key(probe)] = step

    def _said_no_effect(self, step: Step) -> bool:
        """An edit that changed the error was a step on the way, whatever is said of it."""
        if any(check.failed for check in self._checks) and not _no_files(self._pending):
            return False
        since = self._problem.said_between(self._pending[-1].step.result_number, step.number)
        # Between two edits of code, "still" is more often about the work left.
        informed = self._checks or not _edits_source(self._pending)
        return any(prose.NO_EFFECT.search(said.text[:300]) for said in since[-3:] if said.by_user or informed)

    def _doubt(self) -> None:
        """The changes since the last check that told anything new did not help."""
        told = max((step.result_number for step in self._symptoms if step not in self._checks), default=0)
        self._doubted += [change for change in self._pending if change.step.number >= told]
        self._pending = [change for change in self._pending if change.step.number < told]

    def _observe(self, step: Step, probe: Part, earlier: Step | None) -> None:
        is_log = probe.effect is Effect.LOG
        failure = earlier if earlier and earlier.failed else None
        changed = self._pending and earlier not in self._checks
        if probe.effect is not Effect.CHANGE or step.failed:
            self._checks[step] = self._checks.get(earlier, earlier) if earlier else None
        if step.failed:
            # A log still holds the errors from before a change.
            if is_log and (self._pending or (self._outcome.fixes and not self._symptoms)):
                return
            if changed and failure and checks.fails_alike(failure, step):
                if not (_edits_source(self._pending) and checks.could_not_run(step)):
                    self._doubt()
            elif changed and failure and _no_files(self._pending) and checks.lacks_something(failure):
                self._close(Fix(self._pending, failure, step, aside=True))
            elif failure and failure in self._symptoms and not self._pending and not checks.fails_alike(failure, step):
                self._symptoms.remove(failure)  # The agent has put its own probe right.
            self._symptoms.append(step)
            self._script = None
        elif failure and failure in self._symptoms and (step.output.healthy or not is_log):
            if not self._pending:
                # No known change came between: new options did it, or a script, or an earlier change needed time.
                options = failure.probe and checks.has_new_options(probe, failure.probe)
                self._pending = [Change(step, probe)] if options else [self._script] if self._script else self._doubted
                self._doubted = [] if self._pending is self._doubted else self._doubted
            if self._pending:
                # What an install cured is not what the edit was for.
                supplied = checks.lacks_something(failure) and not all(change.path for change in self._pending)
                is_cured = failure.number < self._pending[0].step.number
                cured = failure if is_cured and not (supplied and _edits_source(self._pending)) else None
                self._close(Fix(self._pending, self._symptom(cured), step, cured=cured))
            else:
                self._symptoms.remove(failure)
        elif not (earlier or is_log or probe.script in self._scratch) and checks.may_have_fixed(step, probe):
            self._script = Change(step, probe)

    def _symptom(self, cured: Step | None = None) -> Step | None:
        """The step before the pending changes that best names the trouble."""
        first = self._pending[0].step.number
        shown = [step for step in self._symptoms if step.result_number <= first and step.output.error]
        if _edits_source(self._pending):
            # On its way a coding agent meets missing tools, and slips in its own scripts. The edit did not cure those.
            shown = [
                step
                for step in shown
                if step is cured or step.output.error in self._problem.ask.text or not checks.is_incidental(step)
            ]
        return self._most_telling(shown) or cured

    def _most_telling(self, shown: list[Step]) -> Step | None:
        ask = self._problem.ask.text
        return min(
            shown, key=lambda s: (checks.could_not_run(s), s.output.rank, s.output.error not in ask), default=None
        )

    def _close(self, fix: Fix) -> None:
        """Work that goes on in the same files, or with no trouble of its own, belongs to the fix before."""
        fixes = self._outcome.fixes
        if fixes and fixes[-1].only_supplies and not _no_files(fix.changes):
            fixes[-1].aside = True
        shared = bool(fixes) and fixes[-1].shares_a_file(fix.changes)
        if fixes and not (fixes[-1].aside or fix.aside) and (shared or not fix.symptom):
            fixes[-1].proof = fix.proof if shared else fixes[-1].proof or fix.proof
            fixes[-1].changes += fix.changes
        else:
            fixes.append(fix)
        self._pending, self._symptoms, self._checks, self._script = [], [], {}, None

    def end(self) -> Outcome:
        result = self._outcome
        claimed, excused, denied = self._last_words()
        latest = {checks.key(check.probe): check for check in self._checks if check.probe}
        proofs = [
            check
            for check in latest.values()
            if checks.shows_working(check, self._checks[check], self._symptoms, self._problem.ask.text)
        ]
        # Where the trouble's own check has changed for the better, a failure that was there before is another matter.
        excused = excused or (claimed and any(self._checks[check] for check in proofs))
        if excused and not self._pending:
            self._pending, self._doubted = self._doubted, []
        failing = [check for check in latest.values() if self._counts_against(check)]
        persists = any((before := self._checks[check]) and checks.persists(before, check) for check in failing)
        # A new failure may be no fault at all, such as bad input now refused. The agent then signs off.
        result.refuted = denied or (bool(failing) and not excused and (persists or not self._signed_off(failing[-1])))
        if self._pending and not result.refuted:
            proof = next(
                (check for check in proofs if not failing or (excused and not persists) or self._checks[check]), None
            )
            self._close(Fix(self._pending, self._symptom(), proof))
        elif result.fixes and not (last := result.fixes[-1]).aside:
            relapsed = any(check.command == last.proof.command for check in failing if last.proof) and not claimed
            if denied and last.only_supplies:
                last.aside = True
            elif relapsed or (denied and (not self._symptoms or last.shares_a_file(self._pending))):
                result.attempts += result.fixes.pop().changes
        result.refuted = result.refuted or bool(self._doubted)
        result.attempts += self._doubted + self._pending
        if denied or all(fix.aside for fix in result.fixes):
            shown = [step for step in self._symptoms if step.output.error]
            # The error of a failed attempt is not the problem's.
            result.unfixed = self._most_telling(
                shown[:1] + [step for step in shown if step.effect is not Effect.CHANGE]
            )
        return result

    def _signed_off(self, failure: Step) -> bool:
        last = self._problem.said_between(failure.result_number + 1)[-1:]
        return any(prose.SUCCESS.search(said.text) or not prose.is_unfinished(said.text) for said in last)

    def _counts_against(self, check: Step) -> bool:
        if not check.failed or check.effect is Effect.LOG:
            return False
        if _edits_source(self._pending):
            return not (checks.could_not_run(check) or (checks.lacks_something(check) and not self._checks[check]))
        return bool(self._checks[check]) or not checks.could_not_run(check)

    def _last_words(self) -> tuple[bool, bool, bool]:
        """Whether the talk after the last change claims success, puts failures down to something else, or gives up."""
        made = self._pending + self._doubted + [fix.changes[-1] for fix in self._outcome.fixes]
        closing = [
            prose.without_conditions(said.text)
            for said in self._problem.said_between(max((c.step.number for c in made), default=0) + 1)[-2:]
        ]
        # A cure that output has shown stands, though the agent cannot explain all of it.
        doubts = [prose.NO_EFFECT, prose.GIVING_UP] + [prose.UNEXPLAINED] * bool(self._pending or self._symptoms)
        verdicts = [(bool(prose.SUCCESS.search(text)), any(cue.search(text) for cue in doubts)) for text in closing]
        claimed, doubt = next((verdict for verdict in reversed(verdicts) if any(verdict)), (False, False))
        excused = (claimed or not doubt) and any(prose.EXCUSE.search(text) for text in closing)
        cut_off = any(
            prose.GIVING_UP.search(step.output.text[:200]) for step in self._problem.steps[-1:] if not step.effect
        )
        return claimed, excused, not claimed and (doubt or cut_off)
