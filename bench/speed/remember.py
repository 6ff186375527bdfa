"""Times one Remember through the Python client, for this checkout and another in turns.

Each daemon is called by its own checkout's client, in a process of its own. The last column is one bare append and
flush on the same disk, which no durable write can beat.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import click

from bench import CHECKOUT
from bench.harness.daemon import hived_daemon
from bench.harness.postgres import PostgresServer, find_programs
from bench.harness.processes import settle
from hived.locations import OWNER_KEY_FILE

# Stores each line's texts, as one batch or one by one, and answers with the seconds that each call took.
_CALLER = """
import json, sys, time
from hived_client import Client
hive = Client(sys.argv[1], open(sys.argv[2]).read().strip(), tls=False, timeout=600)
for line in sys.stdin:
    batch, texts = json.loads(line)
    took = []
    for text in [texts] if batch else texts:
        start = time.perf_counter()
        hive.remember_batch({"content": each} for each in text) if batch else hive.remember(text)
        took.append(time.perf_counter() - start)
    print(json.dumps(took), flush=True)
"""
_PARTS = ("billing worker", "search cluster", "edge proxy", "nightly export", "payments API", "image resizer")
_EVENTS = ("ran out of memory", "lost its certificate", "timed out on the database", "filled its disk", "was throttled")

Caller = Callable[[bool, list[str]], list[float]]


def _statements(numbers: range) -> list[str]:
    return [f"The {_PARTS[n % 6]} {_EVENTS[n % 5]} in build {n}, and a restart fixed it." for n in numbers]


@contextmanager
def _served(checkout: Path, data_dir: Path, flags: list[str]) -> Iterator[tuple[int, Caller]]:
    path = ["env", f"PYTHONPATH={checkout}/clients/python", sys.executable, "-P"]
    with (
        hived_daemon(data_dir, *flags, checkout=checkout) as server,
        subprocess.Popen(
            [*path, "-c", _CALLER, server.address, str(data_dir / OWNER_KEY_FILE)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as caller,
    ):

        def call(batch: bool, texts: list[str]) -> list[float]:
            assert caller.stdin and caller.stdout
            print(json.dumps([batch, texts]), file=caller.stdin, flush=True)
            return list(json.loads(caller.stdout.readline()))

        yield server.pid, call


def _flush_seconds(path: Path) -> float:
    took = []
    with path.open("ab", buffering=0) as file:
        for _ in range(100):
            start = time.perf_counter()
            file.write(bytes(2_000))
            os.fsync(file.fileno())
            took.append(time.perf_counter() - start)
    return statistics.median(took)


@click.command(help=__doc__)
@click.option("--released", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The other checkout.")
@click.option("--memories", default=1_000, help="Stored beforehand.")
@click.option("--turns", default=10, help="Of 100 calls each.")
@click.option("--postgres", is_flag=True, help="Keep the memories in a PostgreSQL server that this command starts.")
def main(released: Path | None, memories: int, turns: int, postgres: bool) -> None:
    checkouts = {"this": CHECKOUT} | ({"released": released.absolute()} if released else {})
    took: dict[str, list[float]] = {name: [] for name in checkouts}
    with ExitStack() as stack:
        work_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hived-remember-")))
        programs = (find_programs() or sys.exit("PostgreSQL's server is not installed.")) if postgres else None
        server = stack.enter_context(closing(PostgresServer(programs))) if programs else None
        callers = {}
        for name, checkout in checkouts.items():
            flags = ["--store", server.new_database()] if server else []
            pid, callers[name] = stack.enter_context(_served(checkout, work_dir / name, flags))
            for start in range(0, memories, 1_000):
                callers[name](True, _statements(range(start, min(start + 1_000, memories))))
            callers[name](False, _statements(range(-20, 0)))
            settle(pid)
        for start in range(memories, memories + 100 * turns, 100):
            for name, call in callers.items():
                took[name] += call(False, _statements(range(start, start + 100)))
        flush_ms = 1_000 * _flush_seconds(work_dir / "flushed")
    click.echo(f"{'ms':10}{'p50':>8}{'p99':>8}{'mean':>8}{'flush':>8}")
    for name, seconds in took.items():
        figures = statistics.median(seconds), statistics.quantiles(seconds, n=100)[98], statistics.mean(seconds)
        click.echo(f"{name:10}{''.join(f'{1_000 * figure:8.2f}' for figure in figures)}{flush_ms:8.2f}")
    if released:
        click.echo(f"{statistics.median(took['released']) / statistics.median(took['this']):.1f} times as fast at p50")


if __name__ == "__main__":
    main()
