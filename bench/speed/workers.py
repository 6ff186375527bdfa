"""Whether throughput grows with cores: one worker on one core against several on as many, in turns.

The callers run on the same cores as their daemon. They send batches of questions whose vectors are cached, as on a GPU
they nearly are for free.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import psutil

from bench.compare.trial import HivedTrial
from bench.compare.ways import CORES, RECALL_BATCH, Way
from bench.harness.processes import cpu_seconds, families
from bench.harness.statements import Texts, read_statements


def _keep_to(cores: list[int], pids: list[int]) -> None:
    for process in families(pids):
        for thread in process.threads():
            os.sched_setaffinity(thread.id, cores)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--memories", default=12_000)
@click.option("--workers", default=CORES)
@click.option("--rounds", default=8)
@click.option("--work-dir", type=click.Path(file_okay=False, path_type=Path), help="May be that of the comparison.")
def main(data_dir: Path, memories: int, workers: int, rounds: int, work_dir: Path | None) -> None:
    statements = read_statements(data_dir, memories)
    texts, allowed = Texts(data_dir, statements, 10), sorted(os.sched_getaffinity(0))
    trials, ways = {}, {}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        kept = (work_dir or Path(scratch)).absolute() / f"hived-{memories}"
        for count in (1, workers):
            ways[count] = Way("per_s", "recall_batch", "repeated", threads=3 * count, batch=RECALL_BATCH)
            trials[count] = trial = HivedTrial(
                str(count), kept, statements, texts, 1.0, flags=["--workers", str(count)]
            )
            trial.load()
            trial.start(running, [ways[count]])
            _keep_to(allowed[:count], trial.pids())
        owner = psutil.Process(trials[workers].pids()[0])
        groups = [[owner], families([owner.pid])]
        before = list(map(cpu_seconds, groups))
        for _ in range(rounds):
            for count, trial in trials.items():
                trial.play([ways[count]])
        owners, daemons = (cpu_seconds(group) - start for group, start in zip(groups, before, strict=True))
    rates = {count: trial.figures()["per_s"] for count, trial in trials.items()}
    for count, rate in rates.items():
        click.echo(f"{count} on {count}: {rate:,.0f} recalls/s, {rate / rates[1]:.2f} times")
    click.echo(f"The owner took {owners / daemons:.1%} of the daemon's CPU.")


if __name__ == "__main__":
    main()
