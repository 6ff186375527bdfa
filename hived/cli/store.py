"""Commands that work on a PostgreSQL store directly, with no daemon."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hived.cli.output import counted, json_option, show
from hived.cli.serve import load_settings
from hived.domain.clock import system_clock
from hived.domain.errors import InvalidArgument

if TYPE_CHECKING:
    from hived.config import Settings
    from hived.store.database import Database

_store_option = click.option("--store", metavar="URL", help="postgresql://...  [default: HIVED_STORE]")


@click.group()
def store() -> None:
    """Set up the PostgreSQL store that replicas share."""


@store.command()
@_store_option
@click.option("--data-dir", type=click.Path(path_type=Path), help="The directory of the daemon, which must be stopped.")
@json_option
def move(store: str | None, data_dir: Path | None) -> None:
    """Copy a data directory's store into PostgreSQL.

    Ids, keys, history, vectors and vaults stay as they are. The database must hold no store, and the directory is left
    as it was.
    """
    from hived.store import transfer
    from hived.store.duckdb_file import DATABASE_FILE

    settings = load_settings({"store": store, "data_dir": data_dir})
    os.umask(0o077)  # DuckDB would make its log readable by all.
    rows: Counter[str] = Counter()

    def advance(table: str, count: int) -> None:
        rows[table] += count
        if table == "memories" and rows[table] % 50_000 == 0:
            click.echo(f"{counted(rows[table])} so far", err=True)

    with closing(_open(settings)) as target:
        transfer.move(settings.data_dir, target, advance)
    show(
        {"organisations": rows["orgs"], "keys": rows["keys"], "memories": rows["memories"]},
        f"Moved {counted(rows['orgs'], 'organisation', 'organisations')}, {counted(rows['keys'], 'key', 'keys')} and "
        f"{counted(rows['memories'])}, counting each version. Serve them with `hived serve --store`.\n"
        f"Then delete {settings.data_dir / DATABASE_FILE}: what is forgotten from now on would stay in it.",
    )


@store.command()
@_store_option
@json_option
def key(store: str | None) -> None:
    """Make and print another key for the operator.

    For when the replica that wrote the first is gone, and its owner.key with it.
    """
    from hived.accounts.operations import add_operator

    with closing(_open(load_settings({"store": store}))) as database, database.writing() as sql:
        secret = add_operator(sql, system_clock())
    show({"apiKey": secret}, secret)


def _open(settings: Settings) -> Database:
    from hived import logs
    from hived.store.postgres import Postgres

    if settings.store is None:
        raise InvalidArgument("Name the database with --store or HIVED_STORE.")
    logs.configure("error")
    return Postgres(settings.store.get_secret_value())
