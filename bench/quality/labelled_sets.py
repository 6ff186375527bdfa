"""Reading a labelled set, loading it into a daemon, and scoring what is recalled."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from statistics import fmean

from bench.harness.daemon import load_memories
from bench.harness.load import in_batches
from bench.quality.agent_sets import Answer, Record
from hived_client import Client

Asker = Callable[[Sequence[str]], list[Answer]]

_org_numbers = count()


@dataclass
class LabelledSet:
    name: str
    corpus: dict[str, list[Record]]  # By group.
    queries: dict[str, list[Record]]

    @classmethod
    def read(cls, folder: Path) -> "LabelledSet":
        def grouped(name: str) -> dict[str, list[Record]]:
            groups = defaultdict(list)
            with (folder / name).open(encoding="utf-8") as lines:
                for record in map(json.loads, lines):
                    groups[record["group"]].append(record)
            return groups

        return cls(folder.name, grouped("corpus.jsonl"), grouped("queries.jsonl"))

    @property
    def is_conversation(self) -> bool:
        return any("session" in record for records in self.corpus.values() for record in records)

    @property
    def questions(self) -> list[str]:
        return [query["text"] for queries in self.queries.values() for query in queries]

    def measure(self, askers: dict[str, Asker]) -> tuple[float, float, int]:
        """The mean share of a question's evidence in its payload, the mean tokens, and the empty payloads."""
        shares, tokens = [], []
        for group, queries in self.queries.items():
            for query, (ids, size) in zip(queries, askers[group]([q["text"] for q in queries]), strict=True):
                shares.append(len(set(query["relevant"]).intersection(ids)) / len(query["relevant"]))
                tokens.append(size)
        return 100 * fmean(shares), fmean(tokens), tokens.count(0)


def as_given(record: Record) -> Record:
    fields = {"content": record["text"], "session": record.get("session", "")}
    if "created_at" in record:
        fields["create_time"] = datetime.fromisoformat(record["created_at"]).replace(tzinfo=UTC)
    return fields


def store(operator: Client, records: Sequence[Record], fields: Callable[[Record], Record] = as_given) -> Asker:
    """Loads the records into an organisation of their own."""
    client = operator.with_options(api_key=operator.create_org(f"set-{next(_org_numbers)}").api_key, timeout=600)
    record_ids = defaultdict(list)  # Records with the same text become one memory.
    for record, memory_id in zip(records, load_memories(client, list(map(fields, records))), strict=True):
        record_ids[memory_id].append(record["id"])

    def ask(questions: Sequence[str]) -> list[Answer]:
        return [
            ([record_id for memory_id in reply.memory_ids for record_id in record_ids[memory_id]], reply.tokens)
            for batch in in_batches(questions, 100)
            for reply in client.call("RecallBatch", {"requests": [{"q": question} for question in batch]}).results
        ]

    return ask
