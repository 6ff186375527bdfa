"""Compares runs of a check, and judges what one shows. Pure."""

import re
from posixpath import basename

from hived.runs import prose
from hived.runs.shell import Effect, Part
from hived.runs.steps import Step

Key = tuple[str, ...]

_MISSING = re.compile(
    r"(?i)not found|no module named|cannot find (?:module|package)|not installed|no such file|EAI_AGAIN"
)
_NO_PROGRAM = re.compile(r"\w: (?:command )?not found$|No module named '?(?:pytest|nose|tox)|EAI_AGAIN")
_RUNS_CODE = re.compile(r"(?:python|node|ruby|php|java|go|cargo|make|npm|yarn|pnpm|mvn|gradle|dotnet)[\d.w]*")
# A syntax check or a build passes on wrong code too.
_VALIDATOR = re.compile(
    r" -t$|configtest|py_compile|compileall|--check|--noEmit|validate|lint|flake8|ruff|mypy|vet\b|fmt"
)
_BUILD = re.compile(r"\b(?:build|compile|cargo check|tsc|gcc|javac)\b|\bmake(?: -\S+)*$")
_OPTION = re.compile(r"(?<!\S)(?:--[\w-]+\S*|[A-Z_]+=\S+)")
_LOOKS_AWAY = re.compile(r"--(?:deselect|ignore|insecure|no-verify|skip|verbose|tb|no-pager|quiet)")
_TESTS = "tests"


def key(probe: Part) -> Key:
    """Equal for two runs of one check. Tests are known by the first file or folder that they select."""
    if probe.runs_tests:
        selected = (
            word
            for word in probe.words[1:]
            if re.search(r"[/.]", word) and not word.endswith(("manage.py", "runtests.py"))
        )
        return _TESTS, next(selected, "").partition("::")[0].lstrip("./")
    program = re.sub(r"[\d.]+$", "", probe.words[0])
    named = [word for word in probe.words[1:] if not word.startswith("$")]
    if probe.script and probe.script != "manage.py":
        return program, probe.script
    return program, *(word.rstrip("/") for word in named[:3])


def latest_run(runs: dict[Key, Step], probe: Part) -> Step | None:
    """The run that this one repeats: of the same check, or of a failed one that it covers."""
    wanted = key(probe)
    covered = (step for other, step in reversed(runs.items()) if step.failed and _covers(wanted, other, step))
    return runs.get(wanted) or next(covered, None)


def _covers(wanted: Key, other: Key, failure: Step) -> bool:
    if wanted[0] != _TESTS or other[0] != _TESTS:
        return (len(wanted) > 1 and other[: len(wanted)] == wanted) or wanted[0] == other[0] == "df"
    # A narrower selection of tests covers a failure that names it.
    named = any(basename(wanted[1]) in line for line in failure.output.errors)
    return other[1].startswith(wanted[1]) or (wanted[1].startswith(other[1]) and named)


def fails_alike(before: Step, after: Step) -> bool:
    if _only_prints_errors(after):
        return before.output.text == after.output.text
    return before.output.signature == after.output.signature


def persists(before: Step, after: Step) -> bool:
    return before.failed and (not _only_prints_errors(after) or fails_alike(before, after))


def _only_prints_errors(step: Step) -> bool:
    """A script that ends well may be showing errors that it provoked on purpose."""
    return bool(step.probe and step.probe.is_ad_hoc and step.output.exit_code == 0 and "|" not in step.probe.text)


def is_incidental(step: Step) -> bool:
    return lacks_something(step) or bool(step.probe and step.probe.is_ad_hoc)


def lacks_something(step: Step) -> bool:
    """Whether it failed for want of a program, a package or a file."""
    return bool(_MISSING.search(step.output.error))


def could_not_run(step: Step) -> bool:
    """The check's own program is missing, which says nothing about a change."""
    return bool(_NO_PROGRAM.search(step.output.error))


def has_new_options(now: Part, before: Part) -> bool:
    """Whether it is the same command with an option more, and not one that only hides the failure."""
    added = set(_OPTION.findall(now.text.partition("|")[0])) - set(_OPTION.findall(before.text))
    return now.words == before.words and any(not _LOOKS_AWAY.match(option) for option in added)


def may_have_fixed(step: Step, probe: Part) -> bool:
    """For a command of no known effect: a script that was there already, or what the agent ran on its diagnosis."""
    if probe.script and re.match(r"sudo |\.?/", probe.text):
        return True
    diagnosed = prose.cause([step.said]) or prose.last_claim(step.said)
    looking = re.search(r"(?i)\b(?:check|look|see|confirm|verify|inspect)", step.said[-200:])
    return bool(probe.is_unknown and len(probe.words) > 1 and diagnosed and not looking)


def shows_working(check: Step, before: Step | None, symptoms: list[Step], ask: str) -> bool:
    """For a check that had not failed before the change. `before` is its run from that time."""
    probe = check.probe
    if (
        check.failed
        or not probe
        or probe.effect is not Effect.CHECK
        or _VALIDATOR.search(probe.text)
        or probe.words[0] == "git"
    ):
        return False
    if _BUILD.search(probe.text) and not probe.runs_tests and not re.search(r"(?i)build|compil", ask):
        return False
    if before:
        # What printed the same before the change says nothing about it.
        return before.output.signature != check.output.signature
    if probe.runs_tests:
        # Nor do other tests than those that failed.
        return not any(step.probe and step.probe.runs_tests and not lacks_something(step) for step in symptoms)
    return bool(probe.script or _RUNS_CODE.fullmatch(probe.words[0]) or check.output.healthy)
