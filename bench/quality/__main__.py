"""What lands in the prompt: labelled sets through a daemon with default settings, beside plain baselines and mem0.

    python -m bench.quality DATA_DIR [--model NAME] [--quick] [--peers-python PYTHON]

Each folder of DATA_DIR with a corpus.jsonl and a queries.jsonl is a set, and each file of DATA_DIR/agents an
organisation with agents' questions. bench/README.md gives the formats.
"""

import argparse
import random
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.table import Table

from bench.harness.daemon import hived_daemon
from bench.harness.peers import prepare_peers
from bench.harness.statements import read_statements
from bench.quality import agent_sets
from bench.quality.agent_sets import Organisation, Record
from bench.quality.baselines import Baselines
from bench.quality.labelled_sets import Asker, LabelledSet, as_given, store
from hived.config import Settings
from hived.domain.memory import KINDS
from hived_client import Client


def scrambled(record: Record) -> Record:
    """With a kind, an importance and an age that say nothing about its relevance."""
    rng = random.Random(record["id"])
    created = datetime.now(UTC) - timedelta(days=rng.uniform(0, 730))
    return as_given(record) | {"kind": rng.choice(KINDS), "importance": rng.randint(1, 9), "create_time": created}


def share_empty(trials: Sequence[tuple[Asker, Sequence[str]]]) -> str:
    empty = [not ids for ask, questions in trials for ids, _ in ask(questions)]
    return f"{100 * fmean(empty):.1f}% of {len(empty):,}" if empty else "-"


def run(operator: Client, sets: list[LabelledSet], data_dir: Path, baselines: Baselines | None) -> list[Table]:
    technical, talk = [s for s in sets if not s.is_conversation], [s for s in sets if s.is_conversation]
    stored = {s.name: {group: store(operator, records) for group, records in s.corpus.items()} for s in sets}
    measured = {s.name: s.measure(stored[s.name]) for s in sets}
    rows = {"hived": measured}
    if baselines:
        rows["hived, random ages, kinds and importances"] = {
            s.name: s.measure({group: store(operator, records, scrambled) for group, records in s.corpus.items()})
            for s in technical
        }
        for label, make in (("Dense only", baselines.dense), ("BM25 only", baselines.bm25)):
            rows[label] = {s.name: s.measure({g: make(records) for g, records in s.corpus.items()}) for s in sets}
    evidence = Table("Evidence within 1,500 tokens, % (mean tokens)", *(s.name for s in sets))
    for label, row in rows.items():
        evidence.add_row(label, *("{:.1f} ({:,.0f})".format(*row[s.name]) if s.name in row else "-" for s in sets))

    def crossed(stores: list[LabelledSet], asked: list[LabelledSet]) -> list[tuple[Asker, Sequence[str]]]:
        return [(ask, b.questions) for a in stores for b in asked if a is not b for ask in stored[a.name].values()]

    empties = Table("Questions", "Empty")
    asked = sum(len(s.questions) for s in sets)
    empties.add_row("Answerable", f"{100 * sum(row[2] for row in measured.values()) / asked:.1f}% of {asked:,}")
    empties.add_row("Nearby: one technical set's against another", share_empty(crossed(technical, technical)))
    unrelated = crossed(technical, talk) + crossed(talk, technical)
    empties.add_row("Unrelated: conversations' against technical sets, and back", share_empty(unrelated))
    if baselines and (data_dir / "statements.txt.gz").exists():
        for size in (10, 1_000, 30_000):
            ask = store(operator, [{"id": text, "text": text} for text in read_statements(data_dir, size)])
            empties.add_row(f"Unrelated, against {size:,} statements", share_empty([(ask, s.questions) for s in talk]))
    return [evidence, empties]


def run_agents(
    operator: Client, organisations: list[Organisation], baselines: Baselines | None, peers_python: Path | None
) -> Table:
    systems: dict[str, agent_sets.System] = {"hived": partial(agent_sets.through_daemon, operator)}
    if baselines:
        systems["Dense top 20"] = baselines.dense_top
    if baselines and peers_python:
        peers = prepare_peers(peers_python, Path())
        systems["mem0"] = lambda each: baselines.as_lists(each, agent_sets.through_mem0(*peers, each))
    return agent_sets.table(organisations, systems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--model", default=Settings().model)
    parser.add_argument("--quick", action="store_true", help="only the sets as they are, through the daemon")
    parser.add_argument("--peers-python", type=Path, help="adds mem0: an interpreter with peers-requirements.txt")
    arguments = parser.parse_args()
    sets = [LabelledSet.read(path.parent) for path in sorted(arguments.data_dir.glob("*/queries.jsonl"))]
    organisations = list(map(Organisation.read, sorted(arguments.data_dir.glob("agents/*.json"))))
    if not sets and not organisations:
        parser.error(f"{arguments.data_dir} has no folder with a queries.jsonl, and no agents/*.json")
    baselines = None if arguments.quick else Baselines(Settings(model=arguments.model))
    with (
        tempfile.TemporaryDirectory() as scratch,
        hived_daemon(Path(scratch, "data"), "--model", arguments.model) as server,
        server.client() as operator,
    ):
        console = Console(width=140)
        if organisations:
            console.print(run_agents(operator, organisations, baselines, arguments.peers_python))
        if sets:
            console.print(*run(operator, sets, arguments.data_dir, baselines))


if __name__ == "__main__":
    main()
