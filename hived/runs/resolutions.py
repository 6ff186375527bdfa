"""Words a fix: quoted from the agent's report where there is one, and composed from its commands where there is none.

Text from two places goes into one memory only if both are about the same thing. A cause or a fix that stands beside the
wrong request misleads every later agent.
"""

from posixpath import basename

from hived.runs import prose, reports
from hived.runs.findings import MAX_CHARS, shortened
from hived.runs.fixes import Outcome
from hived.runs.reports import Report
from hived.runs.run import Problem
from hived.runs.steps import Step

_MOST_COMPOSED = 4  # A longer list of changes, with no report to explain it, helps nobody.
_FILES_CHARS = 60  # Kept free for the names of the changed files.
_LEAST_CHARS = 50  # A shorter report, such as "Fixed the import", explains nothing.


def quoted(problem: Problem, outcome: Outcome, report: Report, confirmed: bool) -> str:
    """Empty unless the report tells of a fix. `confirmed` is the user's word that it worked."""
    request, changes = problem.request, outcome.changes
    explains = report.names_cause and (report.tells_change or report.claims_fix)
    # With no change in the log, the user, a subagent or an unknown program must have made it.
    if not (changes or (request.kind == "fault" and (confirmed or (explains and report.claims_fix)))):
        return ""
    cause = "" if report.names_cause else _diagnosis(problem, outcome, named=True)
    is_direct = (request.kind == "fault" or bool(cause)) and len(problem.replies) < 2
    # A word such as "error" in a request is weak evidence. Something else must also say that a thing was wrong.
    last_words = (request.line * (request.kind == "fault"), *(said.text for said in problem.talk[-4:]))
    agreed = outcome.symptom or request.error or confirmed or any(map(reports.speaks_of_fault, last_words))
    tells = explains or report.tells_change or not changes or (is_direct and (cause or report.names_code))
    if not (agreed and tells) or (report.is_of_feature and not explains):
        return ""
    subject = prose.words(f"{request.line} {request.error}")
    files = dict.fromkeys(edit.path for step in changes for edit in step.edits if not edit.is_aside)
    opening = _opening(problem, outcome)
    quote = report.quote(MAX_CHARS - len(opening) - len(cause) - _FILES_CHARS, subject)
    told = prose.words(" ".join([cause, quote, *map(basename, files)]))
    if not outcome.proof and len(prose.words(opening.removeprefix(request.line)) & told) < 2:
        opening = request.line  # A log may hold errors that have nothing to do with the fault.
    # Words in common show that the report is about the request. It takes fewer where it answers a fault directly.
    needed = 2 - is_direct - explains
    is_about_request = bool(outcome.proof or confirmed or len(told & subject) >= needed)
    stands_alone = report.opens_with_fix or (request.is_review and report.claims_fix)
    if is_about_request and (explains or report.opens_with_fix or request.kind != "other" or outcome.proof):
        opening = opening if len(prose.words(opening)) > 1 else ""  # As in "Fix this".
        content = prose.joined([opening, cause, quote])
    elif explains or (stands_alone and "`" in quote):
        content = quote = report.quote(MAX_CHARS - _FILES_CHARS, set())
    else:
        return ""
    is_explained = explains or cause or report.opens_with_fix or confirmed
    if len(quote) < _LEAST_CHARS or not (is_explained or reports.shows_change(quote) or len(told & subject) > 2):
        return ""
    commands = [_command(step) for step in changes if step.changes]
    if "`" not in quote and len(commands) == len(changes) > 0:
        addition = f"Commands: {', '.join(commands)}."
    else:
        unnamed = [path for path in files if basename(path) not in content]
        addition = f"Changed: {', '.join(unnamed)}." if 0 < len(unnamed) <= 3 else ""
    return f"{content} {addition}" if addition and len(content) + len(addition) < MAX_CHARS else content


def diagnosed(problem: Problem, outcome: Outcome) -> str:
    """For a fault whose cause the agent named before its edits, and of which its last words say nothing."""
    cause, opening = _diagnosis(problem, outcome, named=True), _opening(problem, outcome)
    files = dict.fromkeys(edit.path for step in outcome.changes for edit in step.edits if not edit.is_aside)
    if problem.request.kind == "other" or not (prose.words(cause) & prose.words(opening) and 0 < len(files) <= 3):
        return ""
    return shortened(prose.joined([opening, cause, f"Changed: {', '.join(files)}"]), MAX_CHARS)


def composed(problem: Problem, outcome: Outcome, report: Report, confirmed: bool) -> str:
    """For a fault that a few changes fixed, and that no report tells of."""
    kind, changes = problem.request.kind, outcome.changes
    has_report = sum(len(one.text) for one in report.sentences) > 200 and not (report.names_cause or outcome.proof)
    has_script = any("\n" in step.command and not step.edits for step in changes)  # Too long to quote.
    if not 0 < len(changes) <= _MOST_COMPOSED or has_report or has_script:
        return ""
    by_commands = all(step.changes for step in changes)
    named = bool(report.sentences) and not (by_commands or outcome.symptom)
    cause = report.quote(MAX_CHARS // 3, set()) if report.names_cause else _diagnosis(problem, outcome, named=named)
    # Where the request does not say that something is broken, the steps must.
    shown = outcome.symptom or (outcome.clue and by_commands)
    signs = bool(shown) + bool(cause) + confirmed + 2 * bool(outcome.proof and (kind != "other" or outcome.clue))
    needed = {"fault": 0, "complaint": 1}.get(kind, 2)
    if problem.replies:  # The talk may have moved on to other work.
        needed += report.tells_change + (kind != "fault")
    if signs < needed:
        return ""
    done = f"Fix: {'; '.join(dict.fromkeys(map(_described, _net(changes))))}"
    opening = _opening(problem, outcome)
    is_telling = (cause or "`" in done) and (outcome.symptom or len(prose.words(opening)) > 1)
    return shortened(prose.joined([opening, cause, done]), MAX_CHARS) if is_telling else ""


def _opening(problem: Problem, outcome: Outcome) -> str:
    """The request's telling line, and the error that it or a step showed."""
    line, shown = problem.request.line, outcome.clue.output.error if outcome.clue else ""
    error = problem.request.error or shortened("" if shown.startswith("Command timed out") else shown, 160)
    is_repeated = error[:40] in line or (line and line[:40].rstrip(".") in error)
    return prose.joined([line, f'Error: "{error}"' if len(prose.words(error)) > 1 and not is_repeated else ""])


def _diagnosis(problem: Problem, outcome: Outcome, *, named: bool) -> str:
    """What the agent concluded just before its fix, and after its last failed attempt."""
    since = max((step.number for step in outcome.attempts), default=0)
    before = [said for said in problem.talk if outcome.changes and since < said.number <= outcome.changes[0].number]
    causes = (reports.diagnosis(said.text, named=named) for said in before[: -9 if named else -3 : -1])
    return next((f"Cause: {cause}" for cause in causes if cause), "")


def _command(step: Step) -> str:
    first_line, _, more = step.command.partition("\n")
    return f"`{shortened(first_line, 200)}{' …' if more else ''}`"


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
        return f"ran {_command(step)}"
    edit = max(step.edits, key=lambda edit: (not edit.is_aside, not edit.is_test))
    old, new = (shortened(max(lines, key=_is_code, default=""), 120) for lines in (edit.removed, edit.added))
    if len(edit.added) > 8 or len(old + new) < 8:
        return f"edited {edit.path}"
    act = f"changed `{old}` to `{new}`" if old and new else f"wrote `{new}`" if new else f"removed `{old}`"
    return f"in {edit.path} {act}"


def _is_code(line: str) -> bool:
    return any(map(str.isalnum, line)) and not line.startswith(("#", "//", "/*", "* ", "-- ", "import ", "from "))
