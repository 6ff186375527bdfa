"""How much of an exact search's top 10 the vector index finds, with and without filters.

The questions are statements that were held out. Exits with 1 if any share is below 0.98.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from bench.load import drive
from bench.statements import read_statements
from bench.vectors import embedded
from hived.index.collection import CANDIDATES
from hived.index.column import Array, Mask, best
from hived.index.vectors import Codes, Vectors

TARGET = 0.98
_QUESTIONS = 500


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", type=click.IntRange(2000), help="Statements to use, questions included. By default all.")
@click.option("--work-dir", type=click.Path(file_okay=False, path_type=Path), help="Keeps the vectors for next time.")
def main(data_dir: Path, size: int | None, work_dir: Path | None) -> None:
    vectors = embedded(read_statements(data_dir, size), work_dir)
    stored, questions = vectors[:-_QUESTIONS], vectors[-_QUESTIONS:]
    index = Vectors(stored.shape[1])
    index.add(Codes.of(stored))
    for _ in track(range(0, index.unlinked, 1000), "Linking the graph"):
        index.link(1000)
    exact = questions @ stored.T
    table = Table(f"Filter on {len(stored):,} rows", "Share of the exact top 10", "p50 (ms)", "Plans", box=box.MARKDOWN)
    shares = []
    for label, admitted in _filters(stored):
        share, p50_ms, plans = _measure(index, questions, exact, admitted)
        shares.append(share)
        table.add_row(label, f"{share:.4f}", f"{p50_ms:.2f}", ", ".join(f"{n} {plan}" for plan, n in plans.items()))
    Console(width=120).print(table)
    raise SystemExit(min(shares) < TARGET)


def _filters(stored: Array) -> Iterator[tuple[str, Mask | None]]:
    """A filter by topic is the hard kind: for most questions, the nearest rows all fail it."""
    yield "None", None
    for kind, scores in (("at random", np.random.default_rng(0).random(len(stored))), ("by topic", stored @ stored[0])):
        for share in (0.5, 0.1, 0.01):
            yield f"{share:.0%} pass, {kind}", scores >= np.quantile(scores, 1 - share)


def _measure(index: Vectors, questions: Array, exact: Array, admitted: Mask | None) -> tuple[float, float, Counter]:
    passing = len(index) if admitted is None else int(admitted.sum())
    found, plans = [], Counter()

    def search(question: Codes) -> None:
        rows, plan = index.nearest(question, admitted, passing, CANDIDATES)
        found.append(rows[best(index.cosines(question, rows), 10)])
        plans[plan] += 1

    run = drive(search, [Codes.of(question[None]) for question in questions], seconds=float("inf"))
    exact = exact if admitted is None else np.where(admitted, exact, -1)
    # Statements that differ only in case have one vector, so a row that ties with the tenth counts.
    hits = [scores[rows] >= scores[best(scores, 10)].min() - 1e-6 for scores, rows in zip(exact, found, strict=True)]
    return float(np.concatenate(hits).sum() / (10 * len(questions))), run.percentile_ms(50), plans


if __name__ == "__main__":
    main()
