"""One user's recall in a large organisation, against an unfiltered recall in a small one.

One daemon serves both, and they take turns. Statements are dealt to the users in rotation, so no user's memories lie
together, and each question is about one of its own user's memories. The store is loaded with the vectors given.
"""

import asyncio
import json
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from bench.harness.daemon import hived_daemon
from bench.harness.load import Run, drive, in_batches, together
from bench.harness.processes import resident_mib, settle
from bench.harness.statements import make_questions, read_statements
from bench.harness.vectors import GivenVectors, embedded
from hived import logs
from hived.config import Settings
from hived.daemon.daemon import Daemon
from hived.locations import OWNER_KEY_FILE
from hived_client import AsyncClient, Client

_TURNS = 10
_QUESTIONS_A_TURN = 300
_SHARED_ONE_IN = 100

# Each memory's user, and the number of its statement.
Deal = list[tuple[str, int]]
# A question, and the user that it is for.
Asked = tuple[str, str]


def _deal(memories: int, users: int, statements: int) -> Deal:
    """Without users, all are shared."""
    shared = memories // _SHARED_ONE_IN if users else memories
    return [(f"user-{number % users}" if number >= shared else "", number % statements) for number in range(memories)]


async def _load(store: Path, statements: Sequence[str], work_dir: Path, deals: Sequence[Deal]) -> list[str]:
    """Returns the key of each deal's organisation."""
    encoder, keys = GivenVectors(), []
    encoder.given.update(zip(statements, await asyncio.to_thread(embedded, statements, work_dir), strict=True))
    async with (
        Daemon(Settings(data_dir=store, grpc="127.0.0.1:0", http="127.0.0.1:0"), encoder=encoder) as daemon,
        AsyncClient(daemon.grpc_address, (store / OWNER_KEY_FILE).read_text(), tls=False) as operator,
    ):
        for number, deal in enumerate(deals):
            keys.append((await operator.create_org(f"org-{number}")).api_key)
            hive = operator.with_options(api_key=keys[-1])
            for batch in track(in_batches(deal, 1000), f"Loading {len(deal):,}"):
                await hive.import_memories({"content": statements[own], "user": user} for user, own in batch)
    return keys


def _questions(deal: Deal, statements: Sequence[str]) -> list[Asked]:
    """Distinct, so that none is answered from the embedding cache."""
    rng, asked = random.Random(0), dict[str, str]()
    askable = [(user, statements[own]) for user, own in deal if len(statements[own].split()) > 5]
    askable = [each for each in askable if each[0]] or askable
    while len(asked) < (_TURNS + 1) * _QUESTIONS_A_TURN:
        user, statement = rng.choice(askable)
        asked[make_questions([statement], 1, rng.getrandbits(32))[0]] = user
    return [*asked.items()]


def _turn(hive: Client, questions: Sequence[Asked], answered: list[bool]) -> Run:
    def recall(asked: Asked) -> None:
        question, user = asked
        found = hive.recall(question, user=user or None).memories
        if any(memory.user not in ("", user) for memory in found):
            raise SystemExit("A recall returned another user's memory.")
        answered.append(any(memory.user == user for memory in found))

    return drive(recall, questions)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--users", default=10_000)
@click.option("--memories", default=200_000, help="In the large organisation. One in a hundred is shared.")
@click.option("--baseline", default=12_000, help="Memories in the small organisation.")
@click.option("--work-dir", type=click.Path(file_okay=False, path_type=Path), help="Keeps the store for next time.")
def main(data_dir: Path, users: int, memories: int, baseline: int, work_dir: Path | None) -> None:
    logs.configure("warning")
    statements = read_statements(data_dir)[:memories]
    deals = {
        f"Unfiltered, among {baseline:,}": _deal(baseline, 0, len(statements)),
        f"One of {users:,} users, among {memories:,}": _deal(memories, users, len(statements)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        work_dir = (work_dir or Path(scratch)).absolute()
        store = work_dir / f"users-{users}x{memories}-{baseline}"
        if not (kept := store.with_name(f"{store.name}.keys")).exists():
            shutil.rmtree(store, ignore_errors=True)
            kept.write_text(json.dumps(asyncio.run(_load(store, statements, work_dir, [*deals.values()]))))
        with hived_daemon(store) as server, server.client() as operator:
            clients = [operator.with_options(api_key=key, timeout=600) for key in json.loads(kept.read_text())]
            questions = [in_batches(_questions(deal, statements), _QUESTIONS_A_TURN) for deal in deals.values()]
            for hive, turns in zip(clients, questions, strict=True):
                _turn(hive, turns.pop(), [])  # Warms up.
            settle(server.pid)
            runs: list[list[Run]] = [[] for _ in deals]
            answered: list[list[bool]] = [[] for _ in deals]
            for turn in range(_TURNS):
                for side, hive in enumerate(clients):
                    runs[side].append(_turn(hive, questions[side][turn], answered[side]))
            resident = resident_mib(server.pid)
    table = Table("Recall", "p50 (ms)", "p99 (ms)", "Answered", box=box.MARKDOWN)
    for label, run, found in zip(deals, map(together, runs), answered, strict=True):
        table.add_row(label, *(f"{run.percentile_ms(p):.2f}" for p in (50, 99)), f"{sum(found) / len(found):.0%}")
    Console(width=120).print(table)
    click.echo(f"Resident, with both: {resident:,.0f} MiB")


if __name__ == "__main__":
    main()
