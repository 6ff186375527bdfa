"""What PostgreSQL costs: the same memories and questions on a lone daemon and on replicas, in alternating rounds."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path

import click
import psutil
import psycopg
from rich import box
from rich.console import Console
from rich.table import Table

from bench.harness.daemon import Server, hived_daemon, load_memories
from bench.harness.load import Run, drive, in_batches
from bench.harness.postgres import PostgresServer, find_programs
from bench.harness.processes import resident_mib, settle
from bench.harness.statements import make_questions, read_statements
from hived.domain.clock import DAY, system_clock
from hived.locations import OWNER_KEY_FILE
from hived.store import accounts, retention
from hived.store.duckdb_file import DATABASE_FILE
from hived.store.postgres import Postgres
from hived_client import Client

_ROUNDS = 7
_RECALLS = 500
_WRITES = 40
_CALLERS = 16
_IMPORTED = 1_000

Figures = dict[str, float]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=96_000, help="The number of memories.")
@click.option(
    "--loaded",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A stopped daemon's directory that already holds those memories. It is copied.",
)
def main(data_dir: Path, size: int, loaded: Path | None) -> None:
    if (programs := find_programs()) is None:
        raise SystemExit("PostgreSQL's server is not installed. See .ci/install-postgres.")
    statements = read_statements(data_dir, size)
    texts = make_questions(statements, _ROUNDS * (3 * _RECALLS + 3 * _WRITES + _IMPORTED))
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(closing(PostgresServer(programs)))
        store = postgres.new_database()
        if loaded:
            shutil.copytree(loaded, work / "lone")
        with hived_daemon(work / "lone") as lone, lone.client() as hive:
            if not loaded:
                load_memories(hive, statements, in_flight=2)
            hive.recall("warm up")
            settle(lone.pid)

        move = [sys.executable, "-m", "hived", "store", "move", "--data-dir", work / "lone", "--store", store]
        once = {"Move (s)": _seconds(lambda: subprocess.run(move, check=True, stdout=subprocess.DEVNULL))}
        with psycopg.connect(store) as connection:
            [(stored,)] = connection.execute("SELECT pg_total_relation_size('hived.memories')")
        once["PostgreSQL's disk, with indexes (bytes a memory)"] = stored / size
        postgres.execute("CHECKPOINT")

        for name in ("first", "second"):
            shutil.copytree(work / "lone", work / name, ignore=shutil.ignore_patterns(f"{Path(DATABASE_FILE).stem}.*"))
        lone = stack.enter_context(hived_daemon(work / "lone"))
        first, second = (stack.enter_context(hived_daemon(work / n, "--store", store)) for n in ("first", "second"))
        hives = [stack.enter_context(server.client()) for server in (lone, first, second)]
        empty = resident_mib(first.pid)
        once["First recall, from its saved index (s)"] = _seconds(lambda: hives[1].recall("warm up"))
        for hive in hives:
            hive.recall("warm up")
        settle(os.getpid())
        once["A replica with nothing loaded (MiB)"] = empty
        once["A replica's RAM (bytes a memory)"] = (resident_mib(first.pid) - empty) * 2**20 / size

        sides = {
            "DuckDB": _Side(lone, hives[0], hives[0], postgres, texts),
            "PostgreSQL": _Side(first, hives[1], hives[2], postgres, texts),
        }
        for step in (_Side.recall, _Side.write):
            for _ in range(_ROUNDS):
                for side in sides.values():
                    step(side)
        once["Memories in a recall"] = statistics.mean(len(hives[1].recall(text).memory_ids) for text in texts[:200])
        once |= _cost_of_use(store, postgres, size)
        once["Compaction (s)"] = _seconds(hives[1].compact)
        (cold := work / "cold").mkdir()
        shutil.copy(work / "lone" / OWNER_KEY_FILE, cold)
        with hived_daemon(cold, "--store", store) as server, server.client() as hive:
            once["First recall, with no saved index (s)"] = _seconds(lambda: hive.recall("warm up"))
    _print(size, sides["DuckDB"].medians(), sides["PostgreSQL"].medians(), once)


class _Side:
    """One store. `other` is a client of another daemon on it, where there can be one."""

    def __init__(self, server: Server, hive: Client, other: Client, postgres: PostgresServer, texts: list[str]) -> None:
        self._daemon, self._postgres = psutil.Process(server.pid), psutil.Process(postgres.pid)
        self._hive, self._other = hive, other
        self._texts: Iterator[str] = iter(texts)
        self._rounds: defaultdict[str, list[float]] = defaultdict(list)

    def recall(self) -> None:
        for label, callers, count in (("one caller", 1, _RECALLS), (f"{_CALLERS} callers", _CALLERS, 2 * _RECALLS)):
            before = self._cpu_ms()
            run = self._drive(self._hive.recall, count, callers)
            for who, start, end in zip(("the daemon's", "PostgreSQL's"), before, self._cpu_ms(), strict=True):
                self._note(f"Recall, {label}: {who} CPU (ms)", (end - start) / count)
            if callers == 1:
                self._note(f"Recall, {label}: p50 (ms)", run.percentile_ms(50))
                self._note(f"Recall, {label}: p99 (ms)", run.percentile_ms(99))
            else:
                self._note(f"Recall, {label} (recalls/s)", run.per_second)

    def write(self) -> None:
        self._note("Remember: p50 (ms)", self._drive(self._hive.remember, _WRITES).percentile_ms(50))
        for _ in range(_WRITES):
            self._other.remember(next(self._texts))
            recall = partial(self._hive.recall, next(self._texts))
            self._note("Recall just after another's write: p50 (ms)", 1_000 * _seconds(recall))
        batch = [{"content": text} for text in islice(self._texts, _IMPORTED)]
        self._note("RememberBatch (memories/s)", _IMPORTED / _seconds(lambda: self._hive.remember_batch(batch)))
        for hive in (self._hive, self._other):
            hive.recall("catch up")
        settle(os.getpid())

    def medians(self) -> Figures:
        return {label: statistics.median(values) for label, values in self._rounds.items()}

    def _drive(self, call: Callable[[str], object], count: int, callers: int = 1) -> Run:
        return drive(call, islice(self._texts, count), callers=callers, seconds=float("inf"))

    def _cpu_ms(self) -> tuple[float, float]:
        return _cpu_ms([self._daemon]), _cpu_ms(self._postgres.children())

    def _note(self, label: str, value: float) -> None:
        self._rounds[label].append(value)


def _cost_of_use(store: str, postgres: PostgresServer, size: int) -> Figures:
    """What it takes to record that memories were recalled, which replicas do in the background."""
    serials, figures = sorted(random.Random(0).sample(range(1, size), size // 8)), {}
    later = system_clock() + DAY
    with closing(Postgres(store)) as database:
        with database.reading() as sql:
            [org] = accounts.orgs(sql)
        backends = psutil.Process(postgres.pid).children
        for when in ("first in an hour", "again"):
            before = _cpu_ms(backends())
            for batch in in_batches(serials, 1_000):
                with database.writing([org.id]) as sql:
                    retention.mark_used(sql, org.id, list(batch), later)
            used_ms = _cpu_ms(backends()) - before
            figures[f"Recording a memory's use, {when}: PostgreSQL's CPU (µs)"] = 1_000 * used_ms / len(serials)
    return figures


def _cpu_ms(processes: Iterable[psutil.Process]) -> float:
    """From the scheduler's own count, since clock ticks are too coarse for a short round."""
    nanoseconds = 0
    for process in processes:
        with suppress(OSError):  # It has ended.
            for thread in Path(f"/proc/{process.pid}/task").glob("*/schedstat"):
                nanoseconds += int(thread.read_text().split()[0])
    return nanoseconds / 1e6


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _print(size: int, lone: Figures, shared: Figures, once: Figures) -> None:
    table = Table(f"{size:,} memories", "DuckDB", "PostgreSQL", "Ratio", box=box.MARKDOWN)
    for label, value in shared.items():
        comparable = "PostgreSQL's" not in label
        table.add_row(
            label,
            *(
                (f"{lone[label]:,.2f}", f"{value:,.2f}", f"{value / lone[label]:.2f}")
                if comparable
                else ("", f"{value:.3f}")
            ),
        )
    for label, value in once.items():
        table.add_row(label, "", f"{value:,.1f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
