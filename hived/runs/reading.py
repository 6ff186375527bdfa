"""All the work on a run that needs no network, from its messages to its findings."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.struct_pb2 import Struct, Value

from hived.domain.memory import MAX_BATCH
from hived.runs import grounding, rules, run
from hived.runs.findings import Finding, best
from hived.runs.grounding import Brief

MAX_BRIEFS = 16


@dataclass(frozen=True, slots=True)
class Reading:
    findings: list[Finding]  # By the rules, the most important first.
    omitted: int  # Findings past the most that one run may store.
    briefs: list[Brief]  # The first problems, for a model.
    unbriefed: list[Finding]  # The preferences, and the rules' findings for the other problems.
    masked: tuple[str, ...]
    messages_read: int
    marks: Sequence[int]  # A digest of the run up to each message.
    times: Sequence[int]  # When each was written, or 0.
    name: str  # The same for a run and for a longer version of it.


def read(messages: Iterable[Mapping[str, Any]], directory: str = "", *, for_model: bool = False) -> Reading:
    whole = run.read(messages, directory)
    findings = rules.stated_preferences(whole)
    unbriefed, briefs = findings.copy(), list[Brief]()
    for case in rules.cases(whole):
        findings += case.findings
        if for_model and len(briefs) < MAX_BRIEFS and (case.problem.steps or case.problem.talk):
            briefs.append(grounding.brief(whole, case))
        else:
            unbriefed += case.findings
    distinct = best(findings, len(findings))
    # Runs of one harness share their prompts. They part by the first result.
    opening = next((step.result_number for problem in whole.problems for step in problem.steps), 0)
    opening = opening or next((problem.ask.number for problem in whole.problems), 1)
    return Reading(
        distinct[:MAX_BATCH],
        max(0, len(distinct) - MAX_BATCH),
        briefs,
        best(unbriefed, MAX_BATCH),
        tuple(whole.masked),
        whole.messages_read,
        array("Q", whole.marks),
        array("q", whole.times),
        f"run-{whole.marks[opening - 1]:016x}",
    )


def read_serialised(messages: Iterable[bytes], directory: str, for_model: bool) -> Reading:
    return read(map(decode, messages), directory, for_model=for_model)


def decode(message: bytes) -> dict[str, Any]:
    """A serialised Struct. Protobuf's own conversion is slower, and refuses a NaN."""
    return _mapping(Struct.FromString(message))


def _mapping(struct: Struct) -> dict[str, Any]:
    return {name: _value(value) for name, value in struct.fields.items()}


def _value(value: Value) -> Any:
    match value.WhichOneof("kind"):
        case "struct_value":
            return _mapping(value.struct_value)
        case "list_value":
            return [_value(item) for item in value.list_value.values]
        case "number_value":
            return int(number) if (number := value.number_value).is_integer() and abs(number) < 2**53 else number
        case "null_value" | None:
            return None
        case kind:
            return getattr(value, kind)
