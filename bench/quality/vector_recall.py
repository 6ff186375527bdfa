"""How much of an exact search's top 10 the vector index finds, with and without filters.

The questions are statements that were held out. Exits with 1 if any share is below 0.98.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from bench.harness.indexes import rows_of, searcher_of
from bench.harness.load import drive
from bench.harness.statements import read_statements
from bench.harness.vectors import embedded
from hived.index.kernel import Array, Mask
from hived.index.layout import quantise, read_rows
from hived.index.searcher import CANDIDATES, Searcher
from hived.index.selection import RowFilter

TARGET = 0.98
_QUESTIONS = 500


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", type=click.IntRange(2000), help="Statements to use, questions included. By default all.")
@click.option("--work-dir", type=click.Path(file_okay=False, path_type=Path), help="Keeps the vectors for next time.")
@click.option("--graph", is_flag=True, help="Search a graph, as a very large segment does, and not sketches.")
def main(data_dir: Path, size: int | None, work_dir: Path | None, graph: bool) -> None:
    vectors = embedded(read_statements(data_dir), work_dir)[:size]
    stored, questions = vectors[:-_QUESTIONS], vectors[-_QUESTIONS:]
    exact = questions @ stored.T
    table = Table(f"Filter on {len(stored):,} rows", "Share of the exact top 10", "p50 (ms)", "Plans", box=box.MARKDOWN)
    shares = []
    filters = dict(_filters(stored))
    # Each filter is a tag, as a pair of metadata is.
    tags = [[tag for tag, admitted in enumerate(filters.values(), 1) if admitted[row]] for row in range(len(stored))]
    with tempfile.TemporaryDirectory() as scratch:
        searcher = searcher_of(rows_of([""] * len(stored), stored, tags), Path(scratch) if graph else None)
    for tag, (label, admitted) in enumerate(filters.items(), 1):
        wanted = RowFilter(0) if admitted.all() else RowFilter(0, tags=np.array([tag]))
        share, p50_ms, plans = _measure(searcher, wanted, questions, np.where(admitted, exact, -1))
        shares.append(share)
        table.add_row(label, f"{share:.4f}", f"{p50_ms:.2f}", ", ".join(f"{n} {plan}" for plan, n in plans.items()))
    Console(width=120).print(table)
    raise SystemExit(min(shares) < TARGET)


def _filters(stored: Array) -> Iterator[tuple[str, Mask]]:
    """A filter by topic is the hard kind: for most questions, the nearest rows all fail it."""
    yield "None", np.ones(len(stored), np.bool_)
    for kind, scores in (("at random", np.random.default_rng(0).random(len(stored))), ("by topic", stored @ stored[0])):
        for share in (0.5, 0.1, 0.01):
            yield f"{share:.0%} pass, {kind}", scores >= np.quantile(scores, 1 - share)


def _measure(searcher: Searcher, wanted: RowFilter, questions: Array, exact: Array) -> tuple[float, float, Counter]:
    found, plans = [], Counter()

    def search(question: tuple[Array, float]) -> None:
        rows, plan = searcher.nearest(*question, wanted, searcher.select(wanted), CANDIDATES)
        found.append(rows)
        plans[plan] += 1

    run = drive(search, zip(*quantise(questions), strict=True), seconds=float("inf"))
    # Statements that differ only in case have one vector, so a row that ties with the tenth counts.
    hits = [
        min(10, (scores[read_rows(rows)["serial"] - 1] >= np.partition(scores, -10)[-10] - 1e-6).sum())
        for scores, rows in zip(exact, found, strict=True)
    ]
    return sum(hits) / (10 * len(questions)), run.percentile_ms(50), plans


if __name__ == "__main__":
    main()
