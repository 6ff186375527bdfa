"""Brings a store of format 1 to format 2. It runs in the caller's transaction, so a kill leaves format 1 whole."""

from collections.abc import Callable

import structlog

from hived.domain.memory import digest
from hived.store.database import Sql
from hived.store.memories import MEMORY, to_memory
from hived.store.schema import FORMAT_VERSION, TABLES

# In the order that schema.TABLES has them, each with the value that it takes in the rows that are there.
_NEW_COLUMNS = {
    "orgs": {"archive_days INTEGER": "0", "export_change BIGINT": "0", "export_time BIGINT": "0"},
    "keys": {
        "end_user TEXT": "''",
        "agent TEXT": "''",
        "source_ref TEXT": "''",
        "max_importance INTEGER": "10",
        "expire_time BIGINT": "0",
    },
    "memories": {
        "end_user TEXT": "''",
        "written_by TEXT": "''",
        "update_time BIGINT": "0",
        "imported_as_of BIGINT": "0",
        "restated_in TEXT": "''",
        "save_time BIGINT": "0",
    },
}
_log = structlog.get_logger()


def is_due(sql: Sql) -> bool:
    return int(sql.fact("format")) < FORMAT_VERSION


def migrate(sql: Sql, complete_postgres: Callable[[Sql], None] | None = None) -> None:
    """Writes nothing unless it is due. On PostgreSQL, give the function that makes its missing tables and indexes."""
    if not is_due(sql):
        return
    _log.info("migrating the store", to_format=FORMAT_VERSION)
    collation = ' COLLATE "C"' if complete_postgres else ""
    for table, columns in _NEW_COLUMNS.items():
        for column, value in columns.items():
            sql.run(f"ALTER TABLE {table} ADD COLUMN {column.replace('TEXT', f'TEXT{collation}')} DEFAULT {value}")
    if complete_postgres:
        complete_postgres(sql)
    else:
        sql.run(TABLES)
    # Every update set use_time, so none was later than this, and importing an earlier export cannot undo one.
    save_time = "0" if complete_postgres else "rowid * 1000"
    sql.run(f"UPDATE memories SET update_time = greatest(use_time, prune_time), save_time = {save_time}")
    _trim_names(sql)
    if complete_postgres:
        sql.run("ANALYZE memories, receipts")
    sql.set_fact("format", str(FORMAT_VERSION))


def _trim_names(sql: Sql) -> None:
    """Format 1 kept the white space around a name, which no filter can give now. Twins that result both stay."""
    for column in ("agent", "source_ref", "session", "key"):
        padded = [name for (name,) in sql.rows(f"SELECT DISTINCT {column} FROM memories") if name != name.strip()]
        for row in sql.rows(f"SELECT {MEMORY}, org FROM memories WHERE {column} = ANY(?)", padded) if padded else ():
            memory = to_memory(row)
            name = getattr(memory, column).strip()
            slot = digest(*memory._replace(**{column: name}).slot)
            update = f"UPDATE memories SET {column} = ?, slot = ? WHERE org = ? AND serial = ?"
            sql.run(update, name, slot, row[-1], memory.serial)
