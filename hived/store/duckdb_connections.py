"""The connection to a DuckDB file: lending its cursors, and opening it again after a failure. Safe from any thread."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import structlog

from hived.domain.errors import Unavailable
from hived.store.database import Row, Sql

Cursor = duckdb.DuckDBPyConnection

CONFIG: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_CHECKPOINT_MIB = 16
# DuckDB tells these causes apart only in words. Its messages can quote values, so they are never passed on.
CORRUPT = "Corrupt database file"
_CAUSES = {
    "The daemon's disk is full. Free some space": ("No space left", "File too large", "quota exceeded"),
    "The store's file is damaged. Bring back a backup with `hived restore`": (CORRUPT,),
    "The store failed. See the daemon's log": ("",),
}
_log = structlog.get_logger()


class CursorSql(Sql):
    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor

    def run(self, statement: str, *parameters: object) -> None:
        self.cursor.execute(statement, parameters)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        return self.cursor.execute(query, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if len(rows) == 1:
            self.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", *rows[0])
        elif rows:
            columns = {
                f"c{number}": np.array(values, dtype=object if isinstance(values[0], str | bytes) else None)
                for number, values in enumerate(zip(*rows, strict=True))
            }
            self.cursor.register("staged", columns)
            self.run(f"INSERT INTO {table} SELECT * FROM staged")
            self.cursor.unregister("staged")

    def scan(self, table: str, at_once: int) -> Iterator[list[Row]]:
        self.cursor.execute(f"SELECT * FROM {table}")
        while rows := self.cursor.fetchmany(at_once):
            yield rows


class Connections:
    def __init__(self, path: Path, check: Callable[[Sql], None]) -> None:
        """`check` sees the file each time that it has been opened, and may refuse it."""
        self.spill = path.with_suffix(".spill")
        self.met_damage = False
        self._path = path
        self._check = check
        self._users = threading.Condition()  # Guards the five fields below.
        self._busy = 0
        self._draining = False
        self._idle: list[Cursor] = []
        self._connection: Cursor | None = None
        self._checkpoint_mib = _CHECKPOINT_MIB

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[CursorSql]:
        with self.cursor() as cursor:
            cursor.begin()
            yield CursorSql(cursor)
            cursor.commit() if commit else cursor.rollback()

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        with self.explained(duckdb.Error), self._borrowed() as cursor:
            yield cursor

    @contextmanager
    def explained(self, *failures: type[Exception]) -> Iterator[None]:
        """Turns these failures into hived's, and has the file opened again after one that DuckDB cannot get over."""
        connection = self._connection
        try:
            yield
        except failures as error:
            said = str(error)
            self.met_damage |= CORRUPT in said
            if isinstance(error, duckdb.FatalException | duckdb.InternalException) or "been invalidated" in said:
                with self.alone():
                    if connection is None or connection is self._connection:
                        self.disconnect()
                        # Or, on a full disk, every commit would try the checkpoint again and stop the readers.
                        self._checkpoint_mib += _CHECKPOINT_MIB
            cause = next(cause for cause, signs in _CAUSES.items() if any(sign in said for sign in signs))
            with suppress(OSError):  # The log may be on the same disk.
                _log.error("store failed", error=type(error).__name__, cause=cause.partition(".")[0])
            raise Unavailable(f"{cause}, then send the call again.", retry_after_s=1) from error

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Waits for the cursors in use, and lends no more meanwhile: overlapping readers could hold it off for ever."""
        with self._users:
            self._users.wait_for(lambda: not self._draining)
            self._draining = True
            try:
                self._users.wait_for(lambda: not self._busy)
                yield
            finally:
                self._draining = False
                self._users.notify_all()

    def drop_cache(self) -> bool:
        with self._users:  # No transaction may start under the low limit.
            if self._busy or self._draining:
                return False
            if self._connection is not None:
                with suppress(duckdb.Error):  # It frees what it can, even when that is not enough.
                    self._connection.execute(f"SET memory_limit = '{self._checkpoint_mib}MiB'")
                with suppress(duckdb.Error):
                    self._connection.execute(f"SET memory_limit = '{CONFIG['memory_limit']}'")
        return True

    def connected(self) -> Cursor:
        """From outside, only within `alone`, as is `disconnect`."""
        if self._connection is None:
            own = {"temp_directory": str(self.spill), "checkpoint_threshold": f"{self._checkpoint_mib}MiB"}
            connection = duckdb.connect(config=CONFIG | own)
            attach(connection, self._path, "store")
            self._check(CursorSql(connection.cursor().execute("USE store")))
            self._connection = connection
        return self._connection

    def disconnect(self) -> None:
        self._idle.clear()
        if self._connection is not None:
            with suppress(duckdb.Error):  # Its last checkpoint may fail, and the log still holds every commit.
                self._connection.close()
            self._connection = None

    @contextmanager
    def _borrowed(self) -> Iterator[Cursor]:
        with self._users:
            self._users.wait_for(lambda: not self._draining)
            cursor = self._idle.pop() if self._idle else self.connected().cursor().execute("USE store")
            self._busy += 1
        try:
            yield cursor
            self._idle.append(cursor)
        except BaseException:
            cursor.close()  # Rolls back.
            raise
        finally:
            with self._users:
                self._busy -= 1
                self._users.notify_all()


@contextmanager
def read_only(path: Path) -> Iterator[CursorSql]:
    """A file that no daemon has open, without its journal. Nothing is written, not even to recover from a crash."""
    with duckdb.connect(config=CONFIG | {"temp_directory": ""}) as connection:
        connection.execute(f"ATTACH {_quoted(path)} AS store (TYPE duckdb, READ_ONLY); USE store")
        yield CursorSql(connection)


def attach(connection: Cursor, path: Path, name: str) -> None:
    # Small row groups keep checkpoints short. The storage version is fixed so that a newer DuckDB does not move it.
    connection.execute(f"ATTACH {_quoted(path)} AS {name} (TYPE duckdb, ROW_GROUP_SIZE 8192, STORAGE_VERSION 'v1.4.0')")


def _quoted(path: Path) -> str:
    return str(duckdb.ConstantExpression(str(path.absolute())))


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")
