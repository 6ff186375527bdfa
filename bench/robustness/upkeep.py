"""Recall's latency while the daemon prunes, compacts and backs up a large store, beside its usual value.

One caller asks all the time. It fails if a job takes the p99 past twice the usual one.
"""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

import click

from bench.harness.daemon import hived_daemon, load_memories
from bench.harness.load import Run
from bench.harness.processes import settle
from bench.harness.statements import make_questions, read_statements
from hived_client import Client

_USUAL_S = 5
_ALLOWED = 2


def _beside(job: Callable[[], object], hive: Client, questions: Iterator[str]) -> Run:
    latencies, done, started = [], threading.Event(), time.perf_counter()

    def ask() -> None:
        for question in takewhile(lambda _: not done.is_set(), questions):
            sent = time.perf_counter()
            hive.recall(question)
            latencies.append(time.perf_counter() - sent)

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            job()
        finally:
            done.set()
        asking.result()
    return Run(latencies, time.perf_counter() - started)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--memories", default=96_000)
@click.option(
    "--work-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the loaded store for the next run, and may be that of bench.compare. The jobs run on a copy.",
)
def main(data_dir: Path, memories: int, work_dir: Path | None) -> None:
    statements = read_statements(data_dir, memories)
    questions = iter(make_questions(statements, 200_000))
    with tempfile.TemporaryDirectory() as scratch:
        store = (work_dir or Path(scratch)) / f"hived-{memories}"
        if not (loaded := store.with_name(f"{store.name}.loaded")).exists():
            shutil.rmtree(store, ignore_errors=True)
            with hived_daemon(store) as server, server.client() as hive:
                load_memories(hive, statements, in_flight=2)
                settle(server.pid)
            loaded.touch()
        with hived_daemon(shutil.copytree(store, Path(scratch, "copy"))) as server, server.client() as hive:
            hive.forget(hive.recall(statements[0]).memory_ids[0])  # So that compaction must rewrite a large segment.
            settle(server.pid)

            def prune_everything() -> None:
                hive.update_settings(min_importance=6)
                if (pruned := hive.prune().pruned) < memories - 1:
                    raise click.ClickException(f"Only {pruned:,} memories were pruned.")

            jobs: dict[str, Callable[[], object]] = {
                "warming up": lambda: time.sleep(1),
                "usual": lambda: time.sleep(_USUAL_S),
                "pruning, none due": lambda: [hive.prune() for _ in range(20)],
                "backing up": lambda: hive.backup(Path(scratch, "backup")),
                "compacting": hive.compact,
                "pruning all": prune_everything,
            }
            runs = {}
            for name, job in jobs.items():
                if job is prune_everything:
                    settle(server.pid)
                runs[name] = _beside(job, hive, questions)
    del runs["warming up"]
    usual = runs["usual"].percentile_ms(99)
    for name, run in runs.items():
        p50, p99, worst = map(run.percentile_ms, (50, 99, 100))
        click.echo(
            f"{name:32} {run.seconds:5.1f} s {len(run.latencies_s):7,} recalls  p50 {p50:5.2f} ms  "
            f"p99 {p99:5.2f} ms ({p99 / usual:.2f} times usual)  slowest {worst:6.1f} ms"
        )
    if slow := [name for name, run in runs.items() if run.percentile_ms(99) > _ALLOWED * usual]:
        raise click.ClickException(f"p99 was more than {_ALLOWED} times its usual value while: {'; '.join(slow)}.")


if __name__ == "__main__":
    main()
