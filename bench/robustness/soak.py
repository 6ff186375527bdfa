"""Runs a steady mix of calls against a store of steady size, and fails if memory or latency grows.

A "minute" is a fixed number of calls, so a busy or paused machine stretches the run and does not thin it.
"""

import itertools
import random
import statistics
import tempfile
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import psutil

from bench.harness.daemon import hived_daemon, load_memories
from bench.harness.statements import make_questions, read_statements
from hived_client import Client

_CALLERS = 4
_MIX = {"recall": 70, "remember": 14, "duplicate": 3, "update": 3, "expiring": 3, "get": 3, "list": 2, "handoff": 2}
# The most that the last third of the run may exceed the second, which begins when the caches are full.
_ALLOWED = {"resident MiB": 1.1, "recall ms": 1.5, "remember ms": 1.5, "CPU ms a call": 1.5}


class Mix:
    """Each new memory is paid for by forgetting the oldest."""

    def __init__(self, hive: Client, statements: list[str], size: int, calls: int) -> None:
        self._hive = hive
        self._fresh = itertools.cycle(statements[size:])
        self._questions = iter(make_questions(statements, calls))
        fields = [self._fields(number, text) for number, text in enumerate(statements[:size])]
        self._stored = deque(zip(load_memories(hive, fields), fields, strict=True))
        self._numbers = itertools.count(size)

    def call(self, kind: str) -> float:
        """Returns how long the call took, in milliseconds."""
        hive, number, started = self._hive, next(self._numbers), time.perf_counter()
        recent_id, recent = self._stored[-1 - number % 100]
        match kind:
            case "recall":
                hive.recall(next(self._questions), agent=recent["agent"], scope="agent" if number % 4 == 0 else "org")
            case "remember":
                fields = self._fields(number, f"{next(self._fresh)} ({number})")
                self._stored.append((hive.call("Remember", fields).memory.id, fields))
            case "duplicate":
                hive.call("Remember", recent)
            case "update":
                hive.update(recent_id, importance=4 + number % 6)
            case "expiring":
                hive.remember(f"{next(self._fresh)} ({number})", ttl=20)
            case "get":
                hive.get(recent_id)
            case "list":
                hive.call("List", {"agent": recent["agent"]})
            case "handoff":
                hive.resume_handoff(recent["source_ref"])
        took = 1000 * (time.perf_counter() - started)
        if kind == "remember":
            hive.forget(self._stored.popleft()[0])
        return took

    @staticmethod
    def _fields(number: int, text: str) -> dict[str, str]:
        return {"content": text, "agent": f"host-{number % 20}", "source_ref": f"project-{number % 50}"}


def _minute(mix: Mix, kinds: list[str], process: psutil.Process) -> dict[str, float]:
    latencies, resident = defaultdict(list), []
    cpu_before = sum(process.cpu_times()[:2])

    def call(kind: str) -> None:
        latencies[kind].append(took := mix.call(kind))
        resident.append(process.memory_info().rss / 2**20)
        time.sleep(max(0, 60 * _CALLERS / len(kinds) - took / 1000))

    with ThreadPoolExecutor(_CALLERS) as pool:
        list(pool.map(call, kinds))
    return {
        "resident MiB": statistics.median(resident),
        "recall ms": statistics.median(latencies["recall"]),
        "remember ms": statistics.median(latencies["remember"]),
        "CPU ms a call": 1000 * (sum(process.cpu_times()[:2]) - cpu_before) / len(kinds),
    }


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=20, type=click.IntRange(1), help="It takes at least 3 to judge growth.")
@click.option("--memories", default=15_000)
@click.option("--rate", default=30, help="Calls a second.")
def main(data_dir: Path, minutes: int, memories: int, rate: int) -> None:
    rng, rows = random.Random(0), []
    with (
        tempfile.TemporaryDirectory() as work,
        # A small cache, so that it is full early and its growth cannot be taken for a leak.
        hived_daemon(Path(work, "data"), "--cache-mib", "4") as server,
        server.client() as client,
    ):
        hive = client.with_options(timeout=600, retries=0)
        mix = Mix(hive, read_statements(data_dir), memories, 60 * rate * minutes)
        for minute in range(1, minutes + 1):
            kinds = rng.choices(list(_MIX), list(_MIX.values()), k=60 * rate)
            rows.append(_minute(mix, kinds, psutil.Process(server.pid)))
            hive.prune()
            if minute % 3 == 1:
                hive.compact()
                hive.backup(Path(work, f"{minute}.backup"))
            figures = "  ".join(f"{name} {value:.1f}" for name, value in rows[-1].items())
            click.echo(f"minute {minute:3}  memories {hive.get_stats().memories:,}  {figures}")
    if minutes >= 3:
        _judge(rows)


def _judge(rows: list[dict[str, float]]) -> None:
    third, grown = len(rows) // 3, []
    for name, allowed in _ALLOWED.items():
        middle, last = (
            statistics.median(row[name] for row in part) for part in (rows[-2 * third : -third], rows[-third:])
        )
        click.echo(f"{name}: {middle:.1f} in the middle third, {last:.1f} in the last")
        grown += [name] if last > allowed * middle else []
    if grown:
        raise click.ClickException(f"These grew: {', '.join(grown)}.")


if __name__ == "__main__":
    main()
