"""The tables as PostgreSQL holds them: in the schema `hived`, with an index for each way that rows are looked up."""

import re

from hived.domain.errors import StartupError
from hived.store.database import Sql
from hived.store.schema import FORMAT_VERSION, LONG, NAMES, TABLES, check_format

_OLDEST_SERVER = 14

# Names and ids sort by their bytes, as in DuckDB. Content keeps the database's collation, by which `lower` works.
_TABLES = re.sub(r"(?<!content )\bTEXT\b", 'TEXT COLLATE "C"', TABLES.replace(LONG, ""))
_PRIMARY_KEYS = {"orgs": "id", "keys": "secret_hash", "memories": "org, serial", "receipts": "org, request"}
_INDEXES = {
    "facts": ["name"],
    "orgs": ["name"],
    "keys": ["org"],
    "memories": [
        "org, id",
        "org, slot",
        "org, history_id",
        "org, change",
        "org, written",
        "org, source_ref, written",
        "org, end_user, serial",
    ],
    "export_rows": ["org, written"],
    "audit_events": ["org, number"],
    "tombstones": ["org, change", "time"],
    "receipts": ["time"],
    "run_versions": ["org, origin"],
    "vault_documents": ["org, source"],
    "vault_vectors": ["org, source, passage"],
}
# ANALYZE would copy samples of these into PostgreSQL's own tables, where no compaction erases them.
_UNSAMPLED = re.compile(r"(\w+) (?:TEXT|BYTEA)\b")


def exists(sql: Sql) -> bool:
    return bool(sql.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'hived' AND tablename = 'facts'"))


def check(sql: Sql) -> None:
    check_format(sql, "The PostgreSQL store")


def create(sql: Sql) -> None:
    [(version, encoding, lowered)] = sql.rows(
        "SELECT current_setting('server_version_num'), current_setting('server_encoding'), lower(?)", "É"
    )
    if int(version) < _OLDEST_SERVER * 10_000:
        raise StartupError(f"hived needs PostgreSQL {_OLDEST_SERVER} or later.")
    if encoding != "UTF8" or lowered != "é":
        raise StartupError(
            "hived needs a database whose encoding and locale are UTF-8. Make one with "
            "`CREATE DATABASE hived TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'`."
        )
    # IF NOT EXISTS would ask for the right to create one, even where an administrator has made it.
    if not sql.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'hived'"):
        sql.run("CREATE SCHEMA hived")
    complete(sql)
    sql.set_fact("format", str(FORMAT_VERSION))


def complete(sql: Sql) -> None:
    """Makes the tables, indexes and functions that are missing."""
    sql.run(_TABLES)
    # DuckDB's name for it, so that both stores run the same SQL.
    sql.run("CREATE OR REPLACE FUNCTION nfc_normalize(text) RETURNS text IMMUTABLE RETURN normalize($1, NFC)")
    indexes = {name for (name,) in sql.rows("SELECT indexname::text FROM pg_indexes WHERE schemaname = 'hived'")}
    for table, definition in zip(NAMES, TABLES.split("CREATE TABLE")[1:], strict=True):
        if (key := _PRIMARY_KEYS.get(table)) and f"{table}_pkey" not in indexes:
            sql.run(f"ALTER TABLE {table} ADD PRIMARY KEY ({key})")
        for columns in _INDEXES.get(table, ["org"]):
            # Named as PostgreSQL named those of format 1.
            sql.run(f"CREATE INDEX IF NOT EXISTS {table}_{columns.replace(', ', '_')}_idx ON {table} ({columns})")
        if table in ("memories", "receipts"):
            # Plan for the largest organisation. For a small one, any index that begins with `org` looks as good.
            sql.run(f"ALTER TABLE {table} ALTER org SET (n_distinct = 1)")
        for column in set(_UNSAMPLED.findall(definition)) - {"org", "id", "history_id", "state", "kind"}:
            sql.run(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
