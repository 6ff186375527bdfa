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
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from bench.daemon import hived_daemon
from bench.load import drive, in_batches
from bench.peers import peers_python_option, prepare_peers
from bench.processes import resident_mib, settle
from bench.statements import make_questions, read_statements
from bench.vectors import default_encoder, embedded
from hived import logs
from hived.config import Settings
from hived.daemon.daemon import Daemon
from hived.embedding.checkpoint import Role
from hived.index.kernel import Array
from hived.locations import OWNER_KEY_FILE
from hived_client import AsyncClient

_QUESTIONS = 4_000
_BLEND = 0.6


class _GivenVectors:
    """The default encoder, but for the texts whose vectors it has been given."""

    def __init__(self) -> None:
        self._encoder = default_encoder()
        self.given: dict[str, Array] = {}

    def __getattr__(self, name: str) -> object:
        return getattr(self._encoder, name)

    def encode(self, texts: Sequence[str], role: Role, spread: bool = False) -> Array:
        return np.array([self.given[t] if t in self.given else self._encoder.encode([t], role)[0] for t in texts])


async def _load(store: Path, statements: Sequence[str], vectors: Array, orgs: int, each: int) -> list[str]:
    """Returns each organisation's key."""
    encoder, rng = _GivenVectors(), random.Random(0)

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


def _measure(store: Path, keys: Sequence[str], questions: Sequence[tuple[int, str]], device: str) -> dict[str, float]:
    """Two starts: one that must rebuild the indexes, and one that finds their snapshots."""
    shutil.rmtree(store / "snapshots", ignore_errors=True)
    figures = {}
    for rebuilding in (True, False):
        started = time.perf_counter()
        with hived_daemon(store, "--device", device) as server, server.client() as operator:
            empty_mib = resident_mib(server.pid)
            clients = [operator.with_options(api_key=key, timeout=600) for key in keys]
            clients[0].recall("the first question")
            first_s = time.perf_counter() - started
            for client in clients[1:]:
                client.recall("the first question")
            settle(server.pid)
            if rebuilding:
                figures |= {
                    "Rebuild, to first recall (s)": first_s,
                    "Rebuild, whole (s)": time.perf_counter() - started,
                }
                continue
            run = drive(lambda asked, clients=clients: clients[asked[0]].recall(asked[1]), questions, seconds=10)
            figures |= {
                "Restart to first recall (s)": first_s,
                "p50 (ms)": run.percentile_ms(50),
                "p99 (ms)": run.percentile_ms(99),
                "Resident before loading (MiB)": empty_mib,
                "Resident (MiB)": resident_mib(server.pid),
            }
    return figures


def _mem0_restart_s(store: Path, statements: Sequence[str], python: Path, model_dir: Path) -> float:
    command, root = [python, "-W", "ignore", "-m", "bench.mem0_peer", store, model_dir], Path(__file__).parent.parent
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
@click.option("--mem0/--no-mem0", default=True, help="Also time mem0's restart, with the first shape's memories.")
@peers_python_option
@click.option("--work-dir", type=click.Path(file_okay=False, path_type=Path), help="Keeps the stores for next time.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
def main(
    data_dir: Path, shapes: str, mem0: bool, peers_python: Path | None, work_dir: Path | None, device: str
) -> None:
    logs.configure("warning")
    statements, results = read_statements(data_dir), {}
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
            results[f"{orgs:,} x {each:,}"] = _measure(store, json.loads(kept.read_text()), questions, device)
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
