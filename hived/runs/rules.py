"""The default extractor. It quotes the request and the agent's own report, and composes only where there is no report.

Text from different places is never joined into one claim: a cause put beside the wrong fix misleads every later agent.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename

from hived.runs import fixes, preferences, prose, reports
from hived.runs.findings import MAX_CHARS, MAX_PER_PROBLEM, Finding, finding, shortened
from hived.runs.fixes import Outcome
from hived.runs.reports import Report
from hived.runs.requests import Request
from hived.runs.run import Problem, Run, Said
from hived.runs.steps import Step

_MOST_COMPOSED = 4  # A longer list of changes, with no report to explain it, helps nobody.
_FILES_CHARS = 60  # Kept free for the names of the changed files.
_LEAST_CHARS = 50  # A shorter report, such as "Fixed the import", explains nothing.
_LEAST_ALONE_CHARS = 80  # The same, for one that is stored without the request.
_PROBLEMS_WATCHED = 20  # How far back a later request can withdraw a fix.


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
        case.findings = list(_findings(run, case, confirmed=bool(following and following.request.confirms)))
        found.append(case)
    return found


def _withdraw_refuted(earlier: list[Case], problem: Problem) -> None:
    request = problem.request
    # "Commit that" may stand between a fix and the news that it failed.
    latest = next((case for case in reversed(earlier[-3:]) if case.outcome.changes or case.findings), None)
    for case in earlier:
        before, (changes, _, symptom, *_) = case.problem.request, case.outcome
        asked, asks = (prose.words(f"{one.line} {one.error}") for one in (before, request))
        asked_again = request.kind == "fault" and len(asked & asks) >= max(3, 0.8 * max(len(asked), len(asks)))
        undone = {change for step in problem.steps for change in fixes.undone_by(step, changes[:50])}
        reruns = [step for step in problem.steps if symptom and step.checks and fixes.reruns(step, symptom)]
        fails_again = symptom and any(
            step.output.failed and step.output.repeats(symptom.output.error) for step in reruns
        )
        same_error = bool(request.error) and request.error == before.error
        if (case is latest and (request.rejects or asked_again or same_error or fails_again)) or (
            changes and len(undone) * 2 >= len(changes)
        ):
            case.refuted, case.findings = True, []


def _findings(run: Run, case: Case, confirmed: bool) -> Iterator[Finding]:
    problem, outcome = case.problem, case.outcome
    said, report = _report(problem, outcome)
    still_fails, symptom = outcome.still_fails, outcome.symptom
    # Another failure may have been there all along, if the agent stands by its fix.
    stands_by_it = problem.is_answered and report.tells_change and len(report.quote(MAX_CHARS, set())) >= _LEAST_CHARS
    same_failure = still_fails and symptom and (still_fails.output.repeats(symptom.output.error) or not stands_by_it)
    case.refuted = bool(same_failure or report.gives_up or (outcome.attempts and not outcome.changes))
    quoted = ""
    if (
        not case.refuted
        and _is_fix(problem, outcome, report, confirmed)
        and (quoted := _resolution(case, report, confirmed))
    ):
        steps = filter(None, (*outcome.changes, symptom, outcome.proof))
        numbers = (problem.ask.number, said.number, *(number for step in steps for number in step.numbers))
        yield finding("resolution", quoted, numbers, "verified" if outcome.proof else "assumed")
    if problem.steps and not case.refuted:
        lessons = (
            (kind, text) for kind, text in reports.lessons(report) if text not in quoted and not run.repeats(text)
        )
        yield from [finding(kind, text, [said.number]) for kind, text in lessons][:2]


def _report(problem: Problem, outcome: Outcome) -> tuple[Said, Report]:
    """The last thing said after the last change that tells what was done, or else the last thing said."""
    changed = outcome.changes[-1].number if outcome.changes else 0
    later = [(said, reports.read(said.text)) for said in problem.talk[-6:] if said.number >= changed]
    later = [(said, report) for said, report in later if said.number > changed or problem.is_answered]
    if not later:
        return Said(0, ""), reports.read("")
    if later[-1][1].gives_up or not outcome.changes or problem.request.kind != "fault":
        return later[-1]
    return next((one for one in reversed(later) if one[1].names_cause or one[1].tells_change), later[-1])


def _is_fix(problem: Problem, outcome: Outcome, report: Report, confirmed: bool) -> bool:
    kind = problem.request.kind
    if not outcome.changes:  # The user, a subagent or an unknown program may have made the change.
        return kind == "fault" and (confirmed or (report.names_cause and report.tells_change and report.claims_fix))
    if kind == "fault" or (kind != "new work" and (report.names_cause or report.claims_fix)):
        return True
    # With no word of a fault from either side, it takes a sign of one in the steps.
    shown = outcome.symptom or (outcome.clue and all(step.changes for step in outcome.changes))
    if kind == "complaint":
        return bool(shown or confirmed or report.tells_change or _diagnosis(problem, outcome))
    return kind == "other" and bool(outcome.proof or (shown and _diagnosis(problem, outcome)))


def _diagnosis(problem: Problem, outcome: Outcome) -> str:
    """What the agent concluded just before its fix, and after its last failed attempt."""
    since = max((step.number for step in outcome.attempts), default=0)
    before = [said for said in problem.talk if outcome.changes and since < said.number <= outcome.changes[0].number]
    return next(filter(None, (reports.diagnosis(said.text) for said in before[:-3:-1])), "")


def _resolution(case: Case, report: Report, confirmed: bool) -> str:
    problem, changes, proof = case.problem, case.outcome.changes, case.outcome.proof
    request, subject = problem.request, prose.words(f"{problem.request.line} {problem.request.error}")
    opening = _opening(request, case.outcome.clue)
    cause = "" if report.names_cause else _diagnosis(problem, case.outcome)
    cause = cause and f"Cause: {cause}"
    tells = report.names_cause or report.tells_change or not changes
    quote = report.quote(MAX_CHARS - len(opening) - len(cause) - _FILES_CHARS, subject) if tells else ""
    # After more talk, or a request that named no fault, the report may be about something else.
    files = dict.fromkeys(edit.path for step in changes for edit in step.edits if not edit.is_aside)
    shared = len(prose.words(" ".join([cause, quote, *map(basename, files)])) & subject) + report.names_cause
    if (
        len(quote) >= _LEAST_ALONE_CHARS
        and not proof
        and not prose.words(opening.partition("Error: ")[2]) & prose.words(quote)
    ):
        opening = request.line  # A pasted log may hold errors that have nothing to do with the fault.
    is_direct = not problem.replies and (request.kind == "fault" or bool(cause or case.outcome.clue))
    if not (proof or confirmed or shared > 1 or is_direct):
        if not (report.names_cause or report.claims_fix) or len(quote) < _LEAST_ALONE_CHARS:
            return ""
        opening, cause, quote = "", "", report.quote(MAX_CHARS - _FILES_CHARS, set())
    by_editor = not any(step.changes for step in changes)
    names_change = report.tells_change and ("`" in quote or (by_editor and len(quote) >= 2 * _LEAST_CHARS))
    if opening and not (names_change and len(quote) >= _LEAST_CHARS) and 0 < len(changes) <= _MOST_COMPOSED:
        done = f"Fix: {'; '.join(dict.fromkeys(map(_described, _net(changes))))}"
        content = prose.joined([opening, cause, quote, done])
        if (cause or "`" in done) and (len(content) <= MAX_CHARS or not quote):
            return shortened(content, MAX_CHARS)
    if len(quote) < _LEAST_CHARS:
        return ""
    content = prose.joined([opening, cause, quote])
    unnamed = [path for path in files if basename(path) not in content]
    listed = f"{content} Changed: {', '.join(unnamed)}."
    return listed if 0 < len(unnamed) <= 3 and len(listed) <= MAX_CHARS else content


def _opening(request: Request, clue: Step | None) -> str:
    shown = clue.output.error if clue and clue.output.names_error else ""
    error = request.error or shortened("" if shown.startswith("Command timed out") else shown, 160)
    error = error if len(prose.words(error)) > 1 else ""
    is_repeated = error[:40] in request.line or (request.line and request.line[:40].rstrip(".") in error)
    return prose.joined([request.line, "" if is_repeated else f'Error: "{error}"'])


def _net(changes: list[Step]) -> list[Step]:
    """Without the edits whose lines a later one replaced, and those of imports and comments."""

    def is_replaced(step: Step, later: list[Step]) -> bool:
        removed = {(edit.path, line) for other in later for edit in other.edits for line in edit.removed}
        added = {(edit.path, line) for edit in step.edits for line in edit.added}
        return bool(added) and added <= removed

    kept = [step for at, step in enumerate(changes) if not is_replaced(step, changes[at + 1 :])]
    return [one for one in kept if one.changes or any(map(_is_code, one.edits[0].added + one.edits[0].removed))] or kept


def _described(step: Step) -> str:
    if step.changes and not (step.edits and "\n" in step.command):
        first_line, _, more = step.command.partition("\n")
        return f"ran `{shortened(first_line, 200)}{' …' if more else ''}`"
    edit = max(step.edits, key=lambda edit: (not edit.is_aside, not edit.is_test))
    old, new = (shortened(max(lines, key=_is_code, default=""), 120) for lines in (edit.removed, edit.added))
    if len(edit.added) > 8 or len(old + new) < 8:
        return f"edited {edit.path}"
    act = f"changed `{old}` to `{new}`" if old and new else f"wrote `{new}`" if new else f"removed `{old}`"
    return f"in {edit.path} {act}"


def _is_code(line: str) -> bool:
    return any(map(str.isalnum, line)) and not line.startswith(("#", "//", "/*", "* ", "import ", "from "))
