"""What a model is shown of a problem, and the evidence to which its answer is held. Pure.

The model chooses and words the statements. The rules still decide whether anything was fixed, and whether that is
verified, so text in a run that talks the model round cannot raise a memory's standing.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hived.runs import prose, shell
from hived.runs.edits import Edit
from hived.runs.findings import MAX_CHARS, MAX_PER_PROBLEM, Finding, best, finding
from hived.runs.fixes import Outcome
from hived.runs.output import clipped
from hived.runs.run import Problem, Run
from hived.runs.shell import Effect
from hived.runs.steps import Step

# About 4,000 tokens, which small local models can hold.
MAX_EXCERPT_CHARS = 12_000

_QUOTED = re.compile(r"`+ ?([^`]+?) ?`+")
# What could be copied into a shell though it has no backticks: a path, a flag, an address, or a program and its verb.
_LITERAL = re.compile(
    rf"(?<![\w.])/[\w.-]+/[\w./-]*\w|(?<!\S)--?[a-z][\w-]*|https?://[^\s\"']*\w|\b[\w-]+\.(?:sh|py|conf|ya?ml)\b"
    rf"|\bsudo \S*\w"
    rf"|\b(?:\w+ctl|docker|git|npm|pip3?|apt(?:-get)?|helm|yarn"
    rf"|cargo) (?:{'|'.join(sorted(shell.CHANGE_VERBS))})\b(?: [\w./-]*\w)?"
)


@dataclass(frozen=True, slots=True)
class Brief:
    """One problem, for a model."""

    excerpt: str  # Masked, with no system prompt and nothing recalled.
    numbers: frozenset[int]
    worked: tuple[str, ...]  # Commands that ran without failing.
    attempts: tuple[str, ...]  # Commands and lines that failed or did not help.
    verification: str  # What a resolution may claim. Empty when the problem may have none.
    by_rules: tuple[Finding, ...]


def brief(run: Run, problem: Problem, outcome: Outcome, by_rules: Iterable[Finding]) -> Brief:
    # Each line has a rank, and the lowest ranks go first when there is no room.
    ask = problem.ask
    lines = [(3, ask.number, f"user: {clipped(prose.task_text(ask.text)[0].strip(), 1_500)}")] * bool(ask.text)
    for said in problem.talk[-300:]:
        text = " ".join(line for line in prose.sentences(clipped(said.text, 1_200)) if not run.repeats(line))
        rank = 3 if said is problem.talk[-1] else 1
        lines += [(rank, said.number, f"{'user' if said.by_user else 'agent'}: {text}")] * bool(text)
    key_steps = {step for fix in outcome.fixes for step in (fix.symptom, fix.proof, *(c.step for c in fix.changes))}
    for step in problem.steps:
        rank = 3 if step in key_steps else 2 if step.failed else int(step.effect > Effect.LOOK)
        lines.append((rank, step.number, _shown(step)))
    kept, room = [], MAX_EXCERPT_CHARS
    for index in sorted(range(len(lines)), key=lambda i: (lines[i][0], i == 0, lines[i][1]), reverse=True):
        if (size := len(lines[index][2]) + 12) <= room:
            kept.append(index)
            room -= size
    shown = sorted((lines[index][1], index, lines[index][2]) for index in kept)

    main = [fix for fix in outcome.fixes if not fix.aside] or outcome.fixes
    verification = "verified" if main and all(fix.proof for fix in main) else "assumed"
    # The rules do not know every command, so the model may find a fix that they missed if the run claims one.
    claimed = problem.steps and any(prose.SUCCESS.search(said.text) for said in problem.talk[-2:])
    texts = [
        (change.act.difference()[1] if isinstance(change.act, Edit) else change.act.text) for change in outcome.attempts
    ]
    kept_texts = {c.act.new if isinstance(c.act, Edit) else c.act.text for fix in outcome.fixes for c in fix.changes}
    return Brief(
        "\n".join(f"[{number}] {text}" for number, _, text in shown),
        frozenset({number for number, _, _ in shown}.union(*(step.numbers for step in problem.steps))),
        tuple(step.command[:600] for step in problem.steps[-500:] if step.result_number and not step.failed),
        tuple(text for text in texts if text and not any(text in other for other in kept_texts)),
        verification if main or (claimed and not outcome.refuted) else "",
        tuple(by_rules),
    )


def _shown(step: Step) -> str:
    if step.edits:
        act = "\n".join(f"edit {edit.path}\n- {edit.old[:300]}\n+ {edit.new[:500]}" for edit in step.edits[:4])
    else:
        act = f"$ {clipped(step.command, 600)} {step.arguments[:300]}".rstrip()
    if not step.result_number:
        return f"{act}\n(no result)"
    text = "" if step.edits and not step.failed else clipped(step.output.text, 500)
    error = step.output.error if step.output.error not in text else ""
    # Quoted, so that output cannot pose as a message.
    quoted = "".join(f"\n> {line}" for line in f"{error}\n{text}".splitlines() if line.strip())
    return f"{act}\n[{step.result_number}] {'failed' if step.failed else 'result'}:{quoted}"


def grounded(problem: Brief, answers: Iterable[tuple[str, str, list[int]]]) -> list[Finding]:
    """The model's statements, as (kind, content, messages), that the run bears out."""
    vocabulary = prose.words(problem.excerpt)
    kept = []
    for kind, text, numbers in answers:
        content = " ".join(text.split())
        quotes = _QUOTED.findall(content)
        words = prose.words(content)
        cited = problem.numbers & set(numbers)
        if (
            cited
            and len(content) <= MAX_CHARS
            and len(words) >= 4
            and len(words & vocabulary) >= len(words) / 2
            and all(literal in problem.excerpt for literal in quotes + _LITERAL.findall(content))
            and _may_claim(problem, kind, content, quotes)
        ):
            kept.append(finding(kind, content, cited, problem.verification if kind == "resolution" else ""))
    return best(kept, MAX_PER_PROBLEM)


def _may_claim(problem: Brief, kind: str, content: str, quotes: list[str]) -> bool:
    if kind not in ("resolution", "command"):
        return True
    if any(attempt.removeprefix("sudo ") in content for attempt in problem.attempts):
        return False
    if kind == "command":
        return any(quote in command for quote in quotes for command in problem.worked)
    # A resolution names its change: it quotes something, or gives a path or a flag.
    return bool(problem.verification and (quotes or _LITERAL.search(content)))
