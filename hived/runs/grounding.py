"""What a model is shown of a problem, and the evidence to which its answer is held.

The model chooses and words the statements. The rules still decide whether anything was fixed, and whether that is
verified, so text in a run that talks the model round cannot raise a memory's standing.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from hived.runs import prose, shell
from hived.runs.findings import MAX_CHARS, MAX_PER_PROBLEM, Finding, best, finding
from hived.runs.output import clipped
from hived.runs.rules import Case
from hived.runs.run import Run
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


def brief(run: Run, case: Case) -> Brief:
    problem, outcome = case.problem, case.outcome
    # Each line has a rank, and the lowest ranks go first when there is no room.
    lines = [(3, said.number, f"user: {clipped(said.text, 1_500)}") for said in (problem.ask, *problem.replies)]
    for said in problem.talk[-300:]:
        sentences = (one.text for one in prose.sentences(clipped(said.text, 1_600)) if one.form != "code")
        text = " ".join(sentence for sentence in sentences if not run.repeats(sentence))
        lines += [(3 if said is problem.talk[-1] else 1, said.number, f"agent: {text}")] if text else []
    key_steps = {outcome.symptom, outcome.proof, *outcome.changes}
    for step in problem.steps:
        rank = 3 if step in key_steps else 2 if step.output.failed else int(bool(step.checks))
        lines.append((rank, step.number, _shown(step)))
    kept, room = [], MAX_EXCERPT_CHARS
    for index in sorted(range(len(lines)), key=lambda i: (lines[i][0], i == 0, lines[i][1]), reverse=True):
        if (size := len(lines[index][2]) + 12) <= room:
            kept.append(index)
            room -= size
    shown = sorted((lines[index][1], index, lines[index][2]) for index in kept)
    # The rules know neither every command nor every language, so the model may find a fix that they missed.
    may_be_fixed = problem.steps and not case.refuted and problem.request.kind != "new work"
    stands = {text for step in outcome.changes for text in _done(step)}
    return Brief(
        "\n".join(f"[{number}] {text}" for number, _, text in shown),
        frozenset({number for number, _, _ in shown}.union(*(step.numbers for step in problem.steps))),
        tuple(step.command[:600] for step in problem.steps[-500:] if step.result_number and not step.output.failed),
        tuple(text for step in outcome.attempts for text in _done(step) if text not in stands),
        "" if not may_be_fixed else "verified" if outcome.proof else "assumed",
        tuple(case.findings),
    )


def _done(step: Step) -> list[str]:
    return [step.command] if step.changes else [edit.added[0] for edit in step.edits if edit.added]


def _shown(step: Step) -> str:
    edits = (
        f"edit {edit.path}\n- {' '.join(edit.removed)[:300]}\n+ {' '.join(edit.added)[:500]}" for edit in step.edits
    )
    act = f"$ {clipped(step.command, 600)}" if step.command else "\n".join(islice(edits, 4)) or "an edit that failed"
    if not step.result_number or not step.command:
        return act
    text = clipped(step.output.text, 500)
    error = step.output.error if step.output.error not in text else ""
    # Quoted, so that output cannot pose as a message.
    quoted = "".join(f"\n> {line}" for line in f"{error}\n{text}".splitlines() if line.strip())
    return f"{act}\n[{step.result_number}] {'failed' if step.output.failed else 'result'}:{quoted}"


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
