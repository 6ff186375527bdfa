"""Questions as agents ask them, against organisations of a hundred memories. bench/README.md gives the format."""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.table import Table

from bench import CHECKOUT
from bench.harness.daemon import load_memories
from hived_client import Client

Record = dict[str, Any]
Answer = tuple[list[str], int]  # The ids in a payload, and its tokens.

MEASURES = (
    "Found",
    "Wrongly empty",
    "Update found",
    "Look-alike first",
    "Time",
    "Unrelated empty",
    "Near miss empty",
    "Mean tokens",
)


@dataclass
class Organisation:
    name: str
    now: datetime
    memories: list[Record]
    questions: list[Record]

    @classmethod
    def read(cls, path: Path) -> "Organisation":
        fields = json.loads(path.read_text(encoding="utf-8"))
        return cls(path.stem, datetime.fromisoformat(fields["now"]), fields["memories"], fields["questions"])

    def visible(self, question: Record) -> list[int]:
        """The places of the memories that a question may see: its project's or user's, and the shared ones."""
        project, user = question.get("project", ""), question.get("user", "")
        return [
            place
            for place, memory in enumerate(self.memories)
            if memory["user"] in ("", user) and (not project or memory["project"] in ("", project))
        ]


System = Callable[[Organisation], list[Answer]]


def through_daemon(operator: Client, organisation: Organisation) -> list[Answer]:
    client = operator.with_options(api_key=operator.create_org(organisation.name).api_key, timeout=600)
    memories = [
        {name: memory[name] for name in ("content", "kind", "agent", "user")}
        | {"source_ref": memory["project"], "create_time": datetime.fromisoformat(memory["time"])}
        for memory in organisation.memories
    ]
    label_of = dict(zip(load_memories(client, memories), (m["id"] for m in organisation.memories), strict=True))
    answers = []
    for question in organisation.questions:
        request = {"q": question["q"], "source_ref": question.get("project", ""), "now": organisation.now}
        request |= {"include_shared": True} | ({"user": question["user"]} if question.get("user") else {})
        reply = client.call("Recall", request)
        answers.append(([label_of[memory_id] for memory_id in reply.memory_ids], reply.tokens))
    return answers


def through_mem0(python: Path, model_dir: Path, organisation: Organisation) -> list[list[str]]:
    """The ids that mem0 gives for each question. `python` is the peers' interpreter."""
    given = json.dumps({"memories": organisation.memories, "questions": organisation.questions})
    with tempfile.TemporaryDirectory() as store:
        command = [python, "-W", "ignore", "-m", "bench.harness.mem0_peer", store, model_dir, "answer"]
        output = subprocess.check_output(command, input=given, text=True, cwd=CHECKOUT)
    return json.loads(output)


def measure(questions: Sequence[Record], answers: Sequence[Answer]) -> dict[str, float]:
    """Each of MEASURES that has a question. All are percentages but for the tokens, of answerable questions."""
    values: dict[str, list[float]] = defaultdict(list)
    for question, (ids, tokens) in zip(questions, answers, strict=True):
        category, expected = question["category"], question["expect"]
        if not expected:
            values["Unrelated empty" if category == "unrelated" else "Near miss empty"].append(100 * (not ids))
            continue
        found = 100 * len(set(expected).intersection(ids)) / len(expected)
        values["Mean tokens"].append(tokens)
        values["Time" if category == "time" else "Found"].append(found)
        if category != "time":
            values["Wrongly empty"].append(100 * (not ids))
        if category == "current":
            values["Update found"].append(found)
        if category == "lookalike":
            values["Look-alike first"].append(100 * (bool(ids) and ids[0] in expected))
    return {name: fmean(each) for name, each in values.items()}


def table(organisations: Sequence[Organisation], systems: dict[str, System]) -> Table:
    """A row for each system, and for the first system one for each organisation too."""
    result = Table("Agents' questions", *MEASURES)

    def add(label: str, questions: Sequence[Record], answers: Sequence[Answer]) -> None:
        measured = measure(questions, answers)
        result.add_row(label, *(f"{measured[name]:.1f}" if name in measured else "-" for name in MEASURES))

    for number, (label, system) in enumerate(systems.items()):
        answers = list(map(system, organisations))
        add(label, [q for each in organisations for q in each.questions], [a for each in answers for a in each])
        for organisation, its_answers in zip(organisations if number == 0 else (), answers, strict=False):
            add(f"  {organisation.name}", organisation.questions, its_answers)
    return result
