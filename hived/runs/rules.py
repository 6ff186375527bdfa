"""The default extractor: what each of a run's problems teaches, less what a later request shows to be wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename

from hived.runs import fixes, preferences, prose, reports, resolutions
from hived.runs.findings import MAX_PER_PROBLEM, Finding, finding
from hived.runs.fixes import Outcome
from hived.runs.reports import Report
from hived.runs.run import Problem, Run, Said

_PROBLEMS_WATCHED = 20  # How far back a later request can withdraw a fix.
_CHANGES_WATCHED = 50


@dataclass(slots=True)
class Case:
    """A problem, what its steps show, and what it teaches."""

    problem: Problem
    outcome: Outcome
    findings: list[Finding]
    refuted: bool = False


def stated_preferences(run: Run) -> list[Finding]:
    statements = ((said, text) for said in run.typed for text in preferences.stated(said.text)[:MAX_PER_PROBLEM])
    return [finding("preference", text, [said.number]) for said, text in statements]


def cases(run: Run) -> list[Case]:
    found: list[Case] = []
    for problem, following in zip(run.problems, [*run.problems[1:], None], strict=False):
        _withdraw_refuted(found[-_PROBLEMS_WATCHED:], problem)
        if problem.request.rejects and found and len(prose.words(problem.request.line)) < 5:
            problem.request = found[-1].problem.request  # "Still broken" is about the same fault.
        case = Case(problem, fixes.outcome(problem), [])
        case.findings = list(_findings(run, case, following))
        found.append(case)
    return found


def _withdraw_refuted(earlier: list[Case], problem: Problem) -> None:
    # "Commit that" may stand between a fix and the news that it failed.
    latest = next((case for case in reversed(earlier[-3:]) if case.outcome.changes or case.findings), None)
    edits = [step for step in problem.steps if step.edits or step.restores]
    for case in earlier:
        changes = case.outcome.changes
        undone = {change for step in edits for change in fixes.undone_by(step, changes[:_CHANGES_WATCHED])}
        if (changes and len(undone) * 2 >= len(changes)) or (case is latest and _is_back(case, problem)):
            case.refuted, case.findings = True, []


def _is_back(case: Case, later: Problem) -> bool:
    """Whether a later request, or a check that it led to, shows that the case's fault is still there."""
    before, request, outcome = case.problem.request, later.request, case.outcome
    asked, asks = (prose.words(f"{one.line} {one.error}") for one in (before, request))
    # "It still fails" is about the last fix. "The count still shows when books are off" may be news.
    if request.rejects and (len(asks) < 6 or len(asked & asks) > 1):
        return True
    if request.kind == "fault" and len(asked & asks) >= max(3, 0.8 * max(len(asked), len(asks))):
        return True
    if request.error:
        changed = (edit.path for step in outcome.changes[:_CHANGES_WATCHED] for edit in step.edits if "." in edit.path)
        is_in_changed_file = not outcome.proof and any(basename(path) in request.line for path in changed)
        if request.error == before.error or request.line == before.line != "" or is_in_changed_file:
            return True
    if not (symptom := outcome.symptom):
        return False
    reruns = (step for step in later.steps if step.checks and fixes.reruns(step, symptom))
    return any(step.output.failed and step.output.repeats(symptom.output.error) for step in reruns)


def _findings(run: Run, case: Case, following: Problem | None) -> Iterator[Finding]:
    problem, outcome = case.problem, case.outcome
    said, report = _report(problem, outcome)
    still_fails, symptom = outcome.still_fails, outcome.symptom
    # Another failure may have been there all along, if the agent stands by its fix.
    stands_by_it = problem.is_answered and report.tells_change
    same_failure = still_fails and symptom and (still_fails.output.repeats(symptom.output.error) or not stands_by_it)
    case.refuted = bool(same_failure or report.gives_up or (outcome.attempts and not outcome.changes))
    if case.refuted:
        return
    fix = ""
    if problem.request.kind != "new work":
        confirmed = bool(following and following.request.confirms)
        fix = resolutions.quoted(problem, outcome, report, confirmed)
        if not fix and (problem.is_answered or not following):  # Work that was broken off is no fix.
            fix = resolutions.composed(problem, outcome, report, confirmed) or resolutions.diagnosed(problem, outcome)
    if fix:
        steps = filter(None, (*outcome.changes, symptom, outcome.proof))
        numbers = (problem.ask.number, said.number, *(number for step in steps for number in step.numbers))
        yield finding("resolution", fix, numbers, "verified" if outcome.proof else "assumed")
    new = [(kind, text) for kind, text in reports.lessons(report) if text not in fix and not run.repeats(text)]
    yield from (finding(kind, text, [said.number]) for kind, text in new[:2] if problem.steps)


def _report(problem: Problem, outcome: Outcome) -> tuple[Said, Report]:
    """The last thing said after the last change that tells what was done, or else the last thing said."""
    changed = outcome.changes[-1].number if outcome.changes else 0
    # What the agent says once the user has spoken again is about something else.
    reply = next((said.number for said in problem.replies if changed and said.number > changed), float("inf"))
    talk = [said for said in problem.talk if changed <= said.number < reply]
    later = [(said, reports.read(said.text)) for said in talk[-10:]]
    later = [(said, report) for said, report in later if said.number > changed or problem.is_answered]
    if not later:
        return Said(0, ""), reports.read("")
    if later[-1][1].gives_up or not outcome.changes or problem.request.kind == "other":
        return later[-1]
    return max(reversed(later), key=lambda one: (one[1].names_cause and one[1].claims_fix, one[1].tells_change))
