"""The table of models: each one's quality, or with --speed its speed and memory, through a daemon of its own."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table

from bench.embedding import languages
from bench.harness.daemon import Server, hived_daemon, load_memories
from bench.harness.load import drive
from bench.harness.processes import resident_mib
from bench.harness.statements import make_questions, read_statements
from bench.quality import agent_sets
from bench.quality.labelled_sets import LabelledSet, store
from hived_client import Client

MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "ibm-granite/granite-embedding-30m-english",
    "intfloat/e5-small-v2",
    "ibm-granite/granite-embedding-97m-multilingual-r2",
)
_DISTRACTORS = 200
_IMPORTED = 2000

Cell = tuple[str, str]  # A row's label, and one model's value.


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=MODELS, help="By default, those of the manual.")
@click.option("--speed", is_flag=True, help="Time each instead. Run nothing beside it.")
def main(data_dir: Path, models: tuple[str, ...], speed: bool) -> None:
    columns = []
    for model in models:
        with (
            tempfile.TemporaryDirectory() as scratch,
            hived_daemon(Path(scratch, "data"), "--model", model) as server,
            server.client() as operator,
        ):
            client = operator.with_options(timeout=600)
            columns.append(dict(_speed(server, client, data_dir) if speed else _quality(client, data_dir)))
    table = Table("", *(Path(model).name for model in models), box=box.MARKDOWN)
    for label in columns[0]:
        table.add_row(label, *(column[label] for column in columns))
    Console(width=250).print(table)


def _quality(operator: Client, data_dir: Path) -> Iterator[Cell]:
    organisations = [agent_sets.Organisation.read(path) for path in sorted(data_dir.glob("agents/*.json"))]
    answers = [answer for each in organisations for answer in agent_sets.through_daemon(operator, each)]
    for name, value in agent_sets.measure([q for each in organisations for q in each.questions], answers).items():
        yield f"Agent sets: {name.lower()}", f"{value:.1f}"
    empty = asked = 0
    for labelled in (LabelledSet.read(path.parent) for path in sorted(data_dir.glob("*/queries.jsonl"))):
        found, _, its_empty = labelled.measure(
            {group: store(operator, each) for group, each in labelled.corpus.items()}
        )
        empty, asked = empty + its_empty, asked + len(labelled.questions)
        yield f"{labelled.name}: found", f"{found:.1f}"
    yield "Public sets: wrongly empty", f"{100 * empty / max(asked, 1):.1f}"
    for language, score in languages.measure(operator, read_statements(data_dir, _DISTRACTORS)).items():
        yield f"Asked in {language}: found (unrelated empty)", f"{score.found:.0f} ({score.unrelated_empty:.0f})"


def _speed(server: Server, client: Client, data_dir: Path) -> Iterator[Cell]:
    statements = read_statements(data_dir, _IMPORTED)
    started = time.perf_counter()
    load_memories(client, statements, batch_size=500, in_flight=2)
    yield "Import, memories a second", f"{_IMPORTED / (time.perf_counter() - started):,.0f}"
    questions = make_questions(statements, 550)
    drive(client.recall, questions[:50])
    yield "Recall, p50 (ms)", f"{drive(client.recall, questions[50:], seconds=1).percentile_ms(50):.1f}"
    yield "Memory (MiB)", f"{resident_mib(server.pid):,.0f}"


if __name__ == "__main__":
    main()
