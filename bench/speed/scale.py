"""Recall, memory and restarts as a store grows: the statements, the same across many organisations, and a million.

Past the statements themselves, a memory is one statement with the first words of another, and its vector a blend of
theirs. The stores are loaded with these vectors given, and then served by an ordinary daemon.
"""

import asyncio
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from bench import CHECKOUT
from bench.harness.daemon import hived_daemon
from bench.harness.load import Run, drive, in_batches, together
from bench.harness.peers import peers_python_option, prepare_peers
from bench.harness.processes import private_mib, resident_mib, settle
from bench.harness.statements import make_questions, read_statements
from bench.harness.vectors import GivenVectors, embedded
from hived import logs
from hived.config import Settings
from hived.daemon.daemon import Daemon
from hived.index.kernel import Array
from hived.indexing.loader import INDEX_FOLDER
from hived.locations import OWNER_KEY_FILE
from hived_client import AsyncClient

_QUESTIONS = 4_000
_ROUNDS = 8
_BLEND = 0.6


async def _load(store: Path, statements: Sequence[str], vectors: Array, orgs: int, each: int) -> list[str]:
    """Returns each organisation's key."""
    encoder, rng = GivenVectors(), random.Random(0)

    def memory(number: int) -> dict[str, str]:
        own = number % len(statements)
        text, vector = statements[own], vectors[own]
        if number >= len(statements):
            other = rng.randrange(len(statements))
            text, vector = " ".join([text[:500], *statements[other].split()[:5]]), vector + _BLEND * vectors[other]
        encoder.given[text] = vector / np.linalg.norm(vector)
        return {"content": text}

    settings = Settings(data_dir=store, grpc="127.0.0.1:0", http="127.0.0.1:0")
    async with (
        Daemon(settings, encoder=encoder) as daemon,
        AsyncClient(daemon.grpc_address, (store / OWNER_KEY_FILE).read_text(), tls=False) as operator,
    ):
        keys = [(await operator.create_org(f"org-{number}")).api_key for number in range(orgs)]
        batches = [(org, some) for org in range(orgs) for some in in_batches(range(org * each, (org + 1) * each), 1000)]
        for org, numbers in track(batches, f"Loading {store.name}"):
            await operator.with_options(api_key=keys[org]).call("Import", {"memories": [*map(memory, numbers)]})
            encoder.given.clear()
    return keys


class _Shape:
    """A store, and a daemon that serves it until the stack closes."""

    def __init__(self, store: Path, keys: Sequence[str], questions: Sequence[tuple[int, str]], device: str) -> None:
        self._store, self._keys, self._device = store, keys, device
        self._turns = in_batches(questions, len(questions) // _ROUNDS)
        self._runs: list[Run] = []
        self._figures: dict[str, float] = {}

    def finish_indexes(self, *, rebuild: bool) -> None:
        if rebuild:
            shutil.rmtree(self._store / INDEX_FOLDER)
        with ExitStack() as stack:
            started = time.perf_counter()
            first_s = self._start(stack)
        if rebuild:
            self._figures["With no index, to first recall (s)"] = first_s
            self._figures["With no index, until all is built (s)"] = time.perf_counter() - started

    def restart(self, stack: ExitStack) -> None:
        self._figures["Restart to first recall (s)"] = self._start(stack)

    def play(self) -> None:
        self._runs.append(drive(lambda asked: self._clients[asked[0]].recall(asked[1]), self._turns.pop(), seconds=2))

    def figures(self, memories: int) -> dict[str, float]:
        run, private = together(self._runs), private_mib(self._pid)
        return {
            "p50 (ms)": run.percentile_ms(50),
            "p99 (ms)": run.percentile_ms(99),
            **self._figures,
            "Resident before the first call (MiB)": self._empty_mib,
            "Resident, with mapped files (MiB)": resident_mib(self._pid),
            "Private (MiB)": private,
            "Private above that before the first call, a memory (kB)": (private - self._private_mib) * 1049 / memories,
            "Index files, a memory (kB)": sum(f.stat().st_size for f in self._store.glob("index/*/*")) / 1e3 / memories,
        }

    def _start(self, stack: ExitStack) -> float:
        """Returns the seconds to the first answer, once every index is open and the daemon is idle."""
        started = time.perf_counter()
        server = stack.enter_context(hived_daemon(self._store, "--device", self._device))
        self._pid, self._empty_mib, self._private_mib = server.pid, resident_mib(server.pid), private_mib(server.pid)
        operator = stack.enter_context(server.client())
        self._clients = [operator.with_options(api_key=key, timeout=600) for key in self._keys]
        self._clients[0].recall("the first question")
        first_s = time.perf_counter() - started
        for client in self._clients[1:]:
            client.recall("the first question")
        settle(server.pid)
        return first_s


def _mem0_restart_s(store: Path, statements: Sequence[str], python: Path, model_dir: Path) -> float:
    command, root = [python, "-W", "ignore", "-m", "bench.harness.mem0_peer", store, model_dir], CHECKOUT
    if not (loaded := store.with_name(f"{store.name}.loaded")).exists():
        shutil.rmtree(store, ignore_errors=True)
        subprocess.run([*command, "load"], input="\n".join(statements), text=True, check=True, cwd=root)
        loaded.touch()
    started = time.perf_counter()
    with subprocess.Popen([*command, "the first question"], stdout=subprocess.PIPE, cwd=root) as process:
        if not process.stdout.readline():
            raise SystemExit("mem0 failed; its error is above.")
        return time.perf_counter() - started


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--shapes", default="1x96000,1000x96,1x1000000", help="ORGANISATIONSxMEMORIES, with commas between.")
@click.option("--mem0/--no-mem0", default=False, help="Also time mem0's restart, with the first shape's memories.")
@click.option("--rebuild", is_flag=True, help="Also time making the indexes from the store.")
@peers_python_option
@click.option("--work-dir", type=click.Path(file_okay=False, path_type=Path), help="Keeps the stores for next time.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
def main(
    data_dir: Path,
    shapes: str,
    mem0: bool,
    rebuild: bool,
    peers_python: Path | None,
    work_dir: Path | None,
    device: str,
) -> None:
    logs.configure("warning")
    statements, served = read_statements(data_dir), {}
    sizes = [tuple(map(int, shape.split("x"))) for shape in shapes.split(",")]
    with tempfile.TemporaryDirectory() as scratch:
        work_dir = (work_dir or Path(scratch)).absolute()
        for orgs, each in sizes:
            store = work_dir / f"scale-{orgs}x{each}"
            if not (kept := store.with_name(f"{store.name}.keys")).exists():
                shutil.rmtree(store, ignore_errors=True)
                vectors = embedded(statements, work_dir)
                kept.write_text(json.dumps(asyncio.run(_load(store, statements, vectors, orgs, each))))
            questions = [
                (org, question)
                for org in range(orgs)
                for question in make_questions(statements[org * each :][:each], -(-_QUESTIONS // orgs))
            ]
            random.Random(0).shuffle(questions)
            served[orgs, each] = _Shape(store, json.loads(kept.read_text()), questions, device)
            served[orgs, each].finish_indexes(rebuild=rebuild)
        with ExitStack() as running:
            for shape in served.values():
                shape.restart(running)
            for _ in range(_ROUNDS):
                for shape in served.values():
                    shape.play()
            results = {f"{orgs:,} x {each:,}": shape.figures(orgs * each) for (orgs, each), shape in served.items()}
        table = Table("Organisations x memories", *results, box=box.MARKDOWN)
        for label in next(iter(results.values())):
            table.add_row(label, *(f"{figures[label]:,.2f}" for figures in results.values()))
        Console(width=120).print(table)
        if mem0:
            texts = statements[: sizes[0][0] * sizes[0][1]]
            seconds = _mem0_restart_s(work_dir / f"mem0-{len(texts)}", texts, *prepare_peers(peers_python, work_dir))
            click.echo(f"mem0's restart to first recall, with {len(texts):,} memories: {seconds:.1f} s")


if __name__ == "__main__":
    main()
