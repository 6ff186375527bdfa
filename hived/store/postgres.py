"""A PostgreSQL database that several daemons share: transactions, their locks, and compaction. Safe from any thread.

A write takes advisory locks first and holds them until it commits: the store's, shared, and each of its organisations'.
So it sees every earlier write for them, and their change numbers commit in order and without gaps.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import psycopg
from psycopg_pool import ConnectionPool

from hived.domain.errors import Conflict, StartupError
from hived.domain.memory import digest
from hived.store import migration, postgres_erasure, postgres_schema
from hived.store.database import Database, Row, Sql
from hived.store.postgres_connections import ADAPTERS, SET_UP, conninfo, explained
from hived.store.schema import NAMES
from hived.store.transfer import copy_to_file

MAX_CONNECTIONS = 8
# Every replica holds it, shared, while it serves.
SERVING_LOCK = digest("hived", "serving")
_STORE_LOCK = digest("hived", "store")
# A replica that freezes or is cut off loses its locks after this long.
_LONGEST_PAUSE = "'20s'"
_REWRITE_ATTEMPTS = 15
_ROWS_TO_PLAN_BY = 300


class _Sql(Sql):
    def __init__(self, connection: psycopg.Connection, inserted: Counter[str] | None = None) -> None:
        self._cursor = psycopg.RawCursor(connection)
        self._inserted = Counter() if inserted is None else inserted  # Rows by table, since this process started.

    def run(self, statement: str, *parameters: object) -> None:
        self._cursor.execute(_numbered(statement), parameters or None, prepare=None if parameters else False)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        return self._cursor.execute(_numbered(query), parameters, binary=True).fetchall()

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if len(rows) == 1:
            self.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", *rows[0])
        elif rows:
            with self._cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        before = self._inserted[table]
        self._inserted[table] += len(rows)
        if before < _ROWS_TO_PLAN_BY <= self._inserted[table]:
            self._analyse_if_new(table)

    def _analyse_if_new(self, table: str) -> None:
        """To a table that it takes for empty, any index that begins with `org` looks as good as the right one.

        PostgreSQL would then read all of an organisation's rows for each write, until autovacuum came by.
        """
        if self.rows("SELECT 1 FROM pg_class WHERE oid = ?::text::regclass AND reltuples < ?", table, _ROWS_TO_PLAN_BY):
            self.run(f"ANALYZE (SKIP_LOCKED) {table}")

    def scan(self, table: str, at_once: int) -> Iterator[list[Row]]:
        with self._cursor.connection.cursor("scan", binary=True) as cursor:
            cursor.execute(f"SELECT * FROM {table}")
            while rows := cursor.fetchmany(at_once):
                yield rows


@lru_cache(1_024)
def _numbered(statement: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)


class Postgres(Database):
    shared = True

    def __init__(self, url: str) -> None:
        """Makes the tables if there are none. Refuses a store that is too new, and changes nothing in it."""
        self.conninfo = conninfo(url)
        self._inserted: Counter[str] = Counter()
        try:
            with self._connect() as connection, connection.transaction():
                sql = _Sql(connection)
                # A compaction may hold the lock for minutes, and must not keep a replica from starting.
                if not postgres_schema.exists(sql):
                    sql.run(_locking(()))
                    if not postgres_schema.exists(sql):
                        postgres_schema.create(sql)
                postgres_schema.check(sql)
                if migration.is_due(sql):
                    sql.run(f"SET LOCAL statement_timeout = 0; {_locking(())}")
                    # An older replica would show every user's memories to all, and ignore what a key is bound to.
                    if migration.is_due(sql) and is_served(sql):
                        raise StartupError("Replicas of an older hived are running. Stop them all, then start this.")
                    migration.migrate(sql, postgres_schema.complete)
        except psycopg.Error as error:
            # No users' text has been sent yet, and libpq names the host and the user but not the password.
            said = " ".join(str(error).split())
            raise StartupError(f"Cannot use the PostgreSQL database of --store: {said}") from None
        self._pool = self._new_pool()

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        with explained(), self._pool.connection() as connection:
            sql = _Sql(connection)
            sql.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield sql

    @contextmanager
    def writing(self, orgs: Collection[str] = (), *, journaled: bool = False) -> Iterator[Sql]:
        with explained(), self._pool.connection() as connection:
            sql = _Sql(connection, self._inserted)
            sql.run(f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {_LONGEST_PAUSE}; {_locking(orgs)}")
            yield sql

    def size_bytes(self) -> int:
        with self.reading() as sql:
            sizes = "SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest(?::text[]) AS name"
            return int(sql.rows(sizes, NAMES)[0][0])

    def copy_to(self, target: Path) -> None:
        copy_to_file(self, target)

    def compact(self, afterwards: Callable[[Sql], None]) -> None:
        """Rewrites each table, since a plain VACUUM leaves deleted text in its pages. Recalls go on meanwhile."""
        with explained(), self._connect() as connection:
            sql = _Sql(connection)
            postgres_erasure.outwait_old_readers(sql)
            sql.run(f"SET idle_session_timeout = {_LONGEST_PAUSE}; SELECT pg_advisory_lock({_STORE_LOCK})")
            if sql.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'hived' AND NOT pg_has_role(tableowner, 'USAGE')"):
                # VACUUM would skip them with only a warning.
                raise Conflict("Compaction needs the role in --store to own hived's tables. Use REASSIGN OWNED.")
            # While a rewrite waits for a long reader, every new reader waits behind it.
            sql.run("SET lock_timeout = '1s'; SET statement_timeout = 0")
            with postgres_erasure.watching_for_crashes(sql):
                for table in NAMES:
                    _rewrite(sql, table)
                with connection.transaction():
                    afterwards(sql)

    def reconnect(self) -> None:
        """After an outage. The pool would find its dead connections one failed call at a time."""
        dead, self._pool = self._pool, self._new_pool()
        dead.close()

    def close(self) -> None:
        self._pool.close()

    def _connect(self) -> psycopg.Connection:
        connection = psycopg.connect(self.conninfo, autocommit=True, context=ADAPTERS)
        _set_up(connection)
        return connection

    def _new_pool(self) -> ConnectionPool:
        return ConnectionPool(
            self.conninfo,
            kwargs={"autocommit": True, "context": ADAPTERS},
            configure=_set_up,
            min_size=2,
            max_size=MAX_CONNECTIONS,
            timeout=10,
            reconnect_timeout=5,
            open=True,
        )


def is_served(sql: Sql) -> bool:
    """Whether any replica is running. If none is, none can start until the transaction ends."""
    return not sql.rows("SELECT pg_try_advisory_xact_lock(?)", SERVING_LOCK)[0][0]


def _set_up(connection: psycopg.Connection) -> None:
    connection.execute(SET_UP)


def _locking(orgs: Collection[str]) -> str:
    if not orgs:
        return f"SELECT pg_advisory_xact_lock({_STORE_LOCK})"
    # In one order everywhere, so that two transactions cannot wait for each other.
    each = "".join(f"; SELECT pg_advisory_xact_lock({lock})" for lock in sorted(map(digest, orgs)))
    return f"SELECT pg_advisory_xact_lock_shared({_STORE_LOCK}){each}"


def _rewrite(sql: Sql, table: str) -> None:
    for attempts_left in reversed(range(_REWRITE_ATTEMPTS)):
        try:
            sql.run(f"VACUUM FULL {table}")
        except psycopg.errors.LockNotAvailable:
            if not attempts_left:
                raise
        else:
            return
