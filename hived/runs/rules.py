"""The default extractor: writes a problem's findings from its outcome, with no model. Pure."""

import re
from collections.abc import Iterator

from hived.runs import files, output, prose, wording
from hived.runs.changes import Change
from hived.runs.edits import Edit
from hived.runs.findings import MAX_CHARS, MAX_PER_PROBLEM, Finding, best, finding, shortened
from hived.runs.fixes import Fix, Outcome
from hived.runs.run import Problem, Run
from hived.runs.shell import Effect, Part

_OPERATING_SYSTEM = re.compile(r'(?m)^(?:PRETTY_NAME="|Description:\t)([\w .()/-]{4,60})"?$')
# A user's long message is a prompt's template or a pasted report, whose rules are not lessons.
_MAX_PERSONAL_CHARS = 600


def extract(run: Run, problem: Problem, outcome: Outcome) -> list[Finding]:
    task, is_issue = prose.task_text(problem.ask.text)
    title = wording.capital(shortened(prose.title(task, is_issue), 170))
    found: list[Finding] = []
    # "Add error handling" tells of no trouble.
    new_work = (request := prose.REQUEST.match(title)) and request["new"]
    troubled = is_issue or bool(prose.TROUBLE.search(task[:600]) and not new_work)
    main = [fix for fix in outcome.fixes if not fix.aside]
    for fix in outcome.fixes:
        if _edits_code(fix.changes) and not (is_issue or fix.symptom) and prose.asks_for_code(task, title):
            continue
        if troubled or fix.symptom or _was_diagnosed(problem, fix, title):
            reported = _reported_error(task) if fix in main[:1] else ""
            found += _repair(problem, fix, "" if fix.aside else title, _cause(run, problem, fix, outcome), reported)
        else:
            found += _chore(problem, fix, title)
    if (step := outcome.unfixed) and (troubled or outcome.refuted):
        cause = (
            "" if outcome.attempts else prose.cause(said.text for said in problem.talk[::-1][:3] if not said.by_user)
        )
        content = wording.joined(
            title and f"Not fixed: {title}", wording.failure(step), cause and wording.capital(shortened(cause, 220))
        )
        found.append(finding("error", content, {problem.ask.number, *step.numbers}))
    elif troubled and not (found or outcome.attempts):
        found += _diagnosis(run, problem, title)
    return best([*found, *_notes(run, problem, found)], MAX_PER_PROBLEM)


def _diagnosis(run: Run, problem: Problem, title: str) -> Iterator[Finding]:
    """An investigation that changed nothing may still have found the cause."""
    for said in problem.talk[-1:] if problem.steps and title else ():
        if not said.by_user and (cause := prose.diagnosis(said.text)) and not run.repeats(cause):
            content = wording.joined(title, f"Cause: {shortened(cause, 300)}")
            yield finding("learning", content, {problem.ask.number, said.number})


def _was_diagnosed(problem: Problem, fix: Fix, title: str) -> bool:
    """Trouble can be told without any word for it. It is no order, and the agent probes, explains or claims a cure."""
    if prose.REQUEST.match(title):
        return False
    first = fix.changes[0].step.number
    looked = any(step.number < first and step.effect in (Effect.LOG, Effect.CHECK) for step in problem.steps[:100])
    closing = "\n".join(said.text for said in problem.talk[-2:])
    return looked or bool(
        prose.cause([fix.changes[0].step.said]) or prose.SUCCESS.search(closing) or "root cause" in closing.lower()
    )


def _reported_error(task: str) -> str:
    """The error that the user pasted under their request."""
    pasted = output.read(task.strip().partition("\n")[2])
    return pasted.error if pasted.rank == 0 else ""


def _repair(problem: Problem, fix: Fix, title: str, cause: str, reported: str) -> Iterator[Finding]:
    error = wording.both_ends((fix.symptom.output.error if fix.symptom else "") or reported, 180)
    if not (title or error):
        return
    changes = _telling(fix.changes)
    # People search by what they see, which may be a status far from the telling line.
    seen = fix.cured.output.error if fix.cured and fix.cured is not fix.symptom else ""
    quoted = [
        f'"{line}"'
        for line in dict.fromkeys((seen * (len(seen) <= 80), error))
        if line not in title and not line.isalpha()
    ]
    opening = wording.joined(title, bool(quoted) and f"Error: {' and '.join(quoted)}")
    remedy = f"Fix: {wording.described(changes, max(MAX_CHARS - len(opening) - min(len(cause), 120) - 20, 200))}"
    room = min(MAX_CHARS - len(opening) - len(remedy) - 12, 260)
    content = wording.joined(opening, cause and room > 60 and f"Cause: {shortened(cause, room)}", remedy)
    steps = [change.step for change in changes] + [step for step in (fix.symptom, fix.cured, fix.proof) if step]
    numbers = {problem.ask.number}.union(*(step.numbers for step in steps))
    verification = "verified" if fix.proof else "assumed"
    yield finding("resolution", content, numbers, verification)
    if fix.aside:
        return
    # An edit is of no use without its problem. A command can be.
    commands = [(change, change.act) for change in changes if isinstance(change.act, Part) and _stands_alone(change)]
    for change, act in commands[:1]:
        command, purpose = wording.command_text(act, 300) + wording.where(act), shortened(change.step.purpose, 120)
        content = wording.joined(
            purpose and f"{purpose}: {command}", f"{'That' if purpose else command} was run to fix: {title or error}"
        )
        yield finding("command", content, change.step.numbers, verification)
    if (step := fix.symptom) and step.output.rank < 2 and cause and not wording.runs_a_script(step):
        yield finding("error", wording.joined(wording.failure(step), f"Cause: {shortened(cause, 260)}"), step.numbers)


def _stands_alone(change: Change) -> bool:
    prepares = isinstance(change.act, Part) and change.act.words[0] in ("mkdir", "source", ".")
    return not (change.path or change.activates or change.step.arguments or prepares)


def _chore(problem: Problem, fix: Fix, title: str) -> Iterator[Finding]:
    """Work that repaired nothing still shows how such a thing is done here."""
    changes = _telling(fix.changes)
    # New code explains itself where it stands, and a line of it would not.
    if title and not _edits_code(changes):
        commands = [change for change in changes if not isinstance(change.act, Edit)]
        kind = "command" if commands == changes or not all(change.activates for change in commands) else "context"
        numbers = {problem.ask.number}.union(*(change.step.numbers for change in changes))
        content = wording.joined(f"{title}: {wording.described(changes, MAX_CHARS - len(title) - 3)}")
        yield finding(kind, content, numbers, "verified" if fix.proof else "assumed")


def _edits_code(changes: list[Change]) -> bool:
    paths = [change.path for change in changes]
    return any(map(files.is_source, paths)) or all(map(files.is_note, paths))


def _telling(changes: list[Change]) -> list[Change]:
    """The changes worth naming. Tests and notes go with a fix, but are the fix only when nothing else changed."""
    core = [c for c in changes if not files.is_test(c.path) and not files.is_note(c.path)]
    changes = core if any(not change.activates for change in core) else changes
    if any(isinstance(change.act, Edit) for change in changes):
        changes = [
            c
            for c in changes
            if isinstance(c.act, Edit) or not re.match(r"(?:source|\.|export|conda activate) |.*install -e", c.act.text)
        ]
    kept: dict[tuple[str, ...], Change] = {}
    for change in changes:
        act = change.act
        if isinstance(act, Edit):
            # An edit of a line that an earlier one wrote takes that one's place.
            for key, earlier in list(kept.items())[-20:]:
                if (
                    isinstance(earlier.act, Edit)
                    and key[0] == act.path
                    and (line := act.difference()[0])
                    and line == earlier.act.difference()[1]
                ):
                    del kept[key]
                    change = Change(change.step, Edit(act.path, earlier.act.old, act.new, function=act.function))
        key = (act.path, act.new[:200]) if isinstance(act, Edit) else ("", act.text)
        kept.pop(key, None)
        kept[key] = change
    return list(kept.values())


def _cause(run: Run, problem: Problem, fix: Fix, outcome: Outcome) -> str:
    """Looks first where the agent made the change, then in its summary, then back to the last failed attempt."""
    opening = min((change.step for change in _telling(fix.changes)), key=lambda step: step.number)
    first, last = opening.number, fix.changes[-1].step.number
    others = [change.step.number for change in outcome.attempts if not change.step.failed]
    others += [change.step.number for other in outcome.fixes if other is not fix for change in other.changes]
    start = max((number for number in others if number < first), default=0)
    leading = problem.said_between(start + 1, first)[::-1][: 1 if fix.aside else 4]
    closing = (
        problem.said_between(last + 1)[-2:]
        if len([f for f in outcome.fixes if not f.aside]) == 1 and not fix.aside
        else []
    )
    cause = prose.cause(said.text for said in leading[:1] + closing[::-1] + leading[1:] if not said.by_user)
    cause = cause or prose.last_claim(opening.said)
    return "" if run.repeats(cause) else cause


def _notes(run: Run, problem: Problem, found: list[Finding]) -> Iterator[Finding]:
    seen = "\n".join([problem.ask.text, *(f"{step.command}\n{step.output.text}" for step in problem.steps[-200:])])
    told = [prose.words(other.content) for other in found]
    counts = {"learning": 0, "context": 0}
    for said in [problem.ask, *problem.talk][::-1][:200]:
        templated = len(said.text) > _MAX_PERSONAL_CHARS or prose.task_text(said.text)[0] != said.text
        if templated if said.by_user else not problem.steps:
            continue
        # The agent's word for a fact needs output behind it. Talk with no work in it needs something concrete.
        facts = [
            fact
            for fact in prose.facts(said.text)
            if said.by_user
            or all(part in seen for thing in prose.CONCRETE.findall(fact) for part in thing.rsplit("/", 1))
        ]
        lessons = [
            lesson
            for lesson in prose.lessons(said.text)
            if problem.steps or prose.CONCRETE.search(lesson) or "`" in lesson
        ]
        for kind, sentence in [*(("learning", lesson) for lesson in lessons), *(("context", fact) for fact in facts)]:
            words = prose.words(sentence)
            if (
                counts[kind] < 2
                and not run.repeats(sentence)
                and not any(len(words - other) <= len(words) // 4 for other in told)
            ):
                counts[kind] += 1
                told.append(words)
                yield finding(
                    kind, wording.joined(sentence if said.by_user else _unquoted(sentence, seen)), [said.number]
                )
    for step in problem.steps:
        if re.search(r"os-release|lsb_release", step.command) and (match := _OPERATING_SYSTEM.search(step.output.text)):
            host = next((part.host[:60] for part in step.parts if part.host), "The server")
            yield finding("context", f"{host} runs {match[1]}.", step.numbers)


def _unquoted(sentence: str, seen: str) -> str:
    """Backticks are kept for what was run or shown."""
    return re.sub(r"`([^`]*)`", lambda span: span[0] if span[1] in seen else span[1], sentence)
