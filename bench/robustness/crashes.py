"""Kills a daemon under load again and again, and checks after each restart that it lost and revived nothing."""

import itertools
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import click
import psutil
import psycopg

from bench.harness.daemon import free_addresses, serving
from bench.harness.postgres import PostgresServer, find_programs
from bench.robustness.crash_agent import Agent, Histories, require
from bench.robustness.crash_points import DUCKDB_ONLY, POINTS, POSTGRES_ONLY
from hived.locations import OWNER_KEY_FILE
from hived.store.damage import verify
from hived_client import Client, Conflict, Unavailable

ANY_TIME = "any-time"
WORKERS_DIE = "workers-die"  # At any time. Their replacements are checked before the daemon is killed.
POSTGRES_DIES = "postgres-dies"  # At any time, and the daemon with it.

_CODE = re.compile(rb"zq[0-9a-f]{12}7")


class Trial:
    def __init__(
        self,
        work_dir: Path,
        seed: int = 0,
        rest_s: float = 0,
        longest_s: float = 1.5,
        *,
        postgres: PostgresServer | None = None,
        workers: int = 1,
    ) -> None:
        self.points = [point for point in POINTS if point not in (DUCKDB_ONLY if postgres else POSTGRES_ONLY)]
        self.points += [POSTGRES_DIES] if postgres else []
        if workers > 1:
            # A worker loads the real model, so the trial cannot change it.
            self.points = [WORKERS_DIE, *(point for point in self.points if point != "re-embedding")]
        self._workers = workers
        self._postgres = postgres
        self._store = postgres.new_database() if postgres else ""
        self.data_dir = work_dir / "data"
        self.agents = [Agent(f"agent-{number}", seed) for number in range(3)]
        self.compactions = self.backups = 0
        self._work_dir, self._rest_s, self._longest_s = work_dir, rest_s, longest_s
        self._random = random.Random(seed)
        self._model = 0
        self.erased: set[bytes] = set()

    def crash(self, point: str) -> None:
        """Starts the daemon, checks it, and loads it until it dies at `point`."""
        trigger = self._work_dir / point
        if point == "re-embedding":
            self._model += 1
            trigger.touch()
            with suppress(SystemExit), self._daemon():
                pass
        else:
            with self._daemon() as (pid, hive), ThreadPoolExecutor(len(self.agents) + 1) as pool:
                self._check(hive)
                load = [pool.submit(agent.write_until_cut_off, hive, self._rest_s) for agent in self.agents]
                load.append(pool.submit(self._keep_up, hive))
                time.sleep(self._random.uniform(0.2, self._longest_s))
                workers = psutil.Process(pid).children()
                if point == POSTGRES_DIES and self._postgres:
                    self._postgres.crash()
                elif point == WORKERS_DIE:
                    for worker in workers:
                        worker.kill()
                    wait(load)
                    _wait_until(lambda: _answers(hive), "no worker took the place of those that died")
                    self._check(hive)
                    workers = psutil.Process(pid).children()
                elif point != ANY_TIME:
                    trigger.touch()
                    wait(load, 600, "FIRST_COMPLETED")
                os.kill(pid, signal.SIGKILL)
            for future in load:
                future.result()
            _wait_until(lambda: not any(map(_is_alive, workers)), "a worker outlived the daemon")
            if point == POSTGRES_DIES and self._postgres:
                self._postgres.start()
        require(not trigger.exists(), f"the daemon did not reach {point}:\n{self._log.read_text()[-2000:]}")

    def check(self) -> None:
        with self._daemon() as (_, hive):
            self._check(hive)

    def _check(self, hive: Client) -> None:
        stored: defaultdict[str, Histories] = defaultdict(dict)
        for memory in hive.export_memories():
            stored[memory.agent][memory.key] = (*stored[memory.agent].get(memory.key, ()), memory.content)
        for agent in self.agents:
            agent.check(hive, stored[agent.name])

    def _keep_up(self, hive: Client) -> None:
        with suppress(Unavailable):
            while True:
                time.sleep(0.3 + 10 * self._rest_s)
                forgotten = [content for agent in self.agents for content in agent.forgotten]
                self._compact(hive)
                self.erased |= _codes(content.encode() for content in forgotten)
                self.compactions += 1
                hive.backup(self._work_dir / "backups" / f"{self.backups}.backup")
                self.backups += 1

    def _compact(self, hive: Client) -> None:
        try:
            hive.compact()
        except Conflict:  # PostgreSQL died in an earlier compaction.
            assert self._postgres
            with suppress(psycopg.OperationalError):  # It has died again, as the next call will find.
                self._postgres.remove_orphans(self._store)
            hive.compact()

    @contextmanager
    def _daemon(self) -> Iterator[tuple[int, Client]]:
        backups = self._work_dir / "backups"
        backups.mkdir(exist_ok=True)
        self._check_files(backups)
        grpc, http = free_addresses(2)
        flags = ["--data-dir", str(self.data_dir), "--grpc", grpc, "--http", http, "--workers", str(self._workers)]
        flags += ["--store", self._store, "--change-model"] if self._store else []
        command = [
            sys.executable,
            "-m",
            "bench.robustness.crash_points",
            str(self._work_dir),
            str(self._model),
            "serve",
            *flags,
        ]
        with (
            serving(command, f"http://{http}/readyz", self._log) as pid,
            Client(grpc, (self.data_dir / OWNER_KEY_FILE).read_text(), tls=False, retries=0, timeout=600) as hive,
        ):
            require(not any(backups.iterdir()), "part of a backup outlived a restart")
            yield pid, hive

    def _check_files(self, backups: Path) -> None:
        files = [path for path in self.data_dir.rglob("*") if path.is_file()]
        require(not any(path.stat().st_mode & 0o077 for path in files), "other users can read a file")
        files += self._postgres.files(self._store) if self._postgres else []
        require(not _codes(map(_read, files)) & self.erased, "forgotten text outlived a compaction")
        for backup in backups.glob("*.backup"):
            verify(backup)
            backup.unlink()

    @property
    def _log(self) -> Path:
        return self._work_dir / "daemon.log"


def _wait_until(holds: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        require(time.monotonic() < deadline, complaint)
        time.sleep(0.05)


def _answers(hive: Client) -> bool:
    with suppress(Unavailable):
        hive.get_stats()
        return True
    return False


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _read(path: Path) -> bytes:
    with suppress(FileNotFoundError):  # PostgreSQL deletes files in the background.
        return path.read_bytes()
    return b""


def _codes(texts: Iterable[bytes]) -> set[bytes]:
    return {code for text in texts for code in _CODE.findall(text)}


@click.command(help=__doc__)
@click.option("--kills", default=200, help="Half come at a random time, and half at the named points in turn.")
@click.option("--seed", default=0)
@click.option("--rest-ms", default=0, help="A writer's pause between calls, for a lighter load.")
@click.option("--postgres", is_flag=True, help="Keep the memories in a PostgreSQL server, and kill that too.")
@click.option("--workers", default=1, help="With more than one, they are killed too.")
def main(kills: int, seed: int, rest_ms: int, postgres: bool, workers: int) -> None:
    work_dir = Path(tempfile.mkdtemp(prefix="hived-crashes-"))
    click.echo(f"Working in {work_dir}, which is kept if a check fails.")
    programs = (find_programs() or sys.exit("PostgreSQL's server is not installed.")) if postgres else None
    with closing(PostgresServer(programs)) if programs else nullcontext() as server:
        trial, done = Trial(work_dir, seed, rest_ms / 1000, postgres=server, workers=workers), Counter[str]()
        rounds = [each for named in trial.points for each in (ANY_TIME, named)]
        for point in itertools.islice(itertools.cycle(rounds), kills):
            trial.crash(point)
            done[point] += 1
            click.echo(f"{done.total():4} {point}")
        trial.check()
    shutil.rmtree(work_dir)
    click.echo(
        f"{kills} kills, {sum(agent.calls for agent in trial.agents):,} acknowledged calls, {trial.compactions} "
        f"compactions, {trial.backups} backups: nothing lost, nothing revived. Kills by point: {dict(done)}"
    )


if __name__ == "__main__":
    main()
