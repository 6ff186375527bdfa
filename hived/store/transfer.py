"""Copies every row from one kind of store to the other, so ids, keys, history and vectors stay as they are."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from hived.domain.errors import StartupError
from hived.store import accounts
from hived.store.database import Database
from hived.store.directory import claim
from hived.store.duckdb_file import DATABASE_FILE, DuckDbFile
from hived.store.schema import NAMES

_ROWS_AT_ONCE = 1_000


def move(data_dir: Path, target: Database, advance: Callable[[str, int], None]) -> None:
    """Copies a stopped daemon's store into an empty one, all or nothing. Tells `advance` of each table's batches."""
    if not (data_dir / DATABASE_FILE).is_file():
        raise StartupError(f"{data_dir} holds no store. Give the daemon's directory as --data-dir.")
    with (
        claim(data_dir),
        closing(DuckDbFile(data_dir / DATABASE_FILE)) as source,
        source.reading() as old,
        target.writing() as new,
    ):
        if accounts.orgs(new):
            raise StartupError(
                "That database already holds a hived store, so nothing was moved. Give one that no replica has served."
            )
        new.run("DELETE FROM facts")
        for table in NAMES:
            for rows in old.scan(table, _ROWS_AT_ONCE):
                new.insert(table, rows)
                advance(table, len(rows))
        new.run(f"ANALYZE {', '.join(NAMES)}")


def copy_to_file(source: Database, path: Path) -> None:
    with closing(DuckDbFile(path)) as target, source.reading() as old:
        with target.writing() as new:
            new.run("DELETE FROM facts")
        for table in NAMES:
            # A transaction for each batch, because DuckDB holds an open one's rows in memory.
            for rows in old.scan(table, _ROWS_AT_ONCE):
                with target.writing() as new:
                    new.insert(table, rows)
        # Closing would hide a failure to do so, and leave the latest rows in a log that is not part of the copy.
        target.checkpoint()
