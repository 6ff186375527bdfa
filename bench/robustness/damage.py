"""Flips one bit in a store as a crash left it, again and again. Each copy must be refused untouched, or open whole."""

import random
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import click

from hived.domain.accounts import Org
from hived.domain.clock import system_clock
from hived.domain.errors import StartupError
from hived.domain.memory import Draft, Memory, Passages
from hived.memories import versions
from hived.memories.ledger import Ledger
from hived.store import accounts
from hived.store.database import Database, Row
from hived.store.duckdb_file import DATABASE_FILE, DuckDbFile
from hived.store.schema import NAMES

ORG = "org"
# Each file's share of the flips.
_SHARES = {"": 30, ".wal": 50, ".journal": 18, ".commits": 2}


def remember(database: Database, content: str, key: str = "", request_id: str = "") -> str:
    """Commits one memory as the daemon's writer does, with a stand-in for its vector. Returns its id."""
    new, passages = Draft(Memory(content, key=key)), Passages(bytes(8), random.Random(content).randbytes(768))
    with database.writing([ORG], journaled=True) as sql:
        ledger = Ledger(sql, ORG, system_clock(), model=0)
        memory_id, *_ = ledger.once(request_id, lambda: 0, lambda: versions.remember(ledger, new, passages))
        ledger.flush()
    return str(memory_id)


def new_store(directory: Path) -> DuckDbFile:
    directory.mkdir(exist_ok=True)
    database = DuckDbFile(directory / DATABASE_FILE)
    with database.writing() as sql:
        accounts.add_org(sql, Org(ORG, ORG, 0))
    return database


def every_row(database: Database) -> dict[str, list[Row]]:
    with database.reading() as sql:
        return {table: sorted(sql.rows(f"SELECT * FROM {table}")) for table in NAMES}


def crashed_store(work_dir: Path) -> tuple[Path, dict[str, list[Row]]]:
    """A directory with commits in the file, in DuckDB's log and in the journal, and the rows that it must yield."""
    with closing(new_store(work_dir / "live")) as database:
        for number in range(300):
            remember(database, f"job {number} ran", request_id=f"early {number}")
        database.checkpoint()
        for number in range(20):
            remember(database, f"the port is {number}", key=f"port {number % 3}", request_id=f"late {number}")
        for number in range(10):
            remember(database, f"job {number} ran again", request_id=f"last {number}")
        return Path(shutil.copytree(work_dir / "live", work_dir / "crashed")), every_row(database)


def contents(directory: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file() and path.name != "lock"}


def flip_bits(work_dir: Path, flips: int, seed: int) -> Counter[tuple[str, str]]:
    """Counts the outcomes for each file. Only `refused` and `whole` are right."""
    crashed, expected = crashed_store(work_dir)
    rng, sound, copy = random.Random(seed), contents(crashed), work_dir / "copy"
    outcomes: Counter[tuple[str, str]] = Counter()
    for suffix in rng.choices(list(_SHARES), list(_SHARES.values()), k=flips):
        data = bytearray(sound[name := DATABASE_FILE + suffix])
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        damaged = sound | {name: bytes(data)}
        copy.mkdir()
        for each, its_data in damaged.items():
            (copy / each).write_bytes(its_data)
        try:
            with closing(DuckDbFile(copy / DATABASE_FILE)) as database:
                outcomes[name, "whole" if every_row(database) == expected else "WRONG"] += 1
        except StartupError:
            outcomes[name, "refused" if contents(copy) == damaged else "CHANGED"] += 1
        shutil.rmtree(copy)
    return outcomes


@click.command(help=__doc__)
@click.option("--flips", default=1_000)
@click.option("--seed", default=0)
def main(flips: int, seed: int) -> None:
    with tempfile.TemporaryDirectory(prefix="hived-damage-") as work_dir:
        outcomes = flip_bits(Path(work_dir), flips, seed)
    for (name, outcome), count in sorted(outcomes.items()):
        click.echo(f"{name:22} {outcome:8} {count:5}")
    if any(outcome not in ("refused", "whole") for _, outcome in outcomes):
        raise SystemExit("Damage went unnoticed, or a refusal changed the files.")


if __name__ == "__main__":
    main()
