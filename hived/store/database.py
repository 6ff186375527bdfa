"""The DuckDB file: transactions, recovery from a failed write, and copies. Safe from any thread.

One transaction writes at a time. Readers run beside it, each on a snapshot.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import structlog

from hived.errors import StartupError, Unavailable
from hived.store.schema import FORMAT_VERSION, TABLES

DATABASE_FILE = "hived.duckdb"

Row = tuple[Any, ...]

_CONFIG: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_log = structlog.get_logger()


class Sql:
    """One transaction. Parameters are written `?`, and a list goes with `= ANY(?)`."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def run(self, statement: str, *parameters: object) -> None:
        self._cursor.execute(statement, parameters)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        return self._cursor.execute(query, parameters).fetchall()

    def stream(self, size: int, query: str, *parameters: object) -> Iterator[list[Row]]:
        """The rows, `size` at a time. Run nothing else in this transaction until they are all read."""
        result = self._cursor.execute(query, parameters)
        while chunk := result.fetchmany(size):
            yield chunk

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Appends whole rows, which hold no None."""
        if len(rows) == 1:
            self.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", *rows[0])
        elif rows:
            columns = {
                f"c{number}": np.array(values, dtype=object if isinstance(values[0], str | bytes) else None)
                for number, values in enumerate(zip(*rows, strict=True))
            }
            self._cursor.register("staged", columns)
            self.run(f"INSERT INTO {table} SELECT * FROM staged")
            self._cursor.unregister("staged")

    def fact(self, name: str) -> str:
        """Something recorded about the store as a whole, or the empty string."""
        return next((value for (value,) in self.rows("SELECT value FROM facts WHERE name = ?", name)), "")

    def set_fact(self, name: str, value: str) -> None:
        self.run("DELETE FROM facts WHERE name = ?", name)
        self.insert("facts", [(name, value)])


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._writing = threading.RLock()
        self._users = threading.Condition()  # Guards the three fields below.
        self._busy = 0
        self._idle: list[duckdb.DuckDBPyConnection] = []
        self._connection: duckdb.DuckDBPyConnection | None = None
        _remove(self._scratch)
        if path.exists():
            check_format(path)
        else:
            self._create()

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        with self._transaction() as cursor:
            yield Sql(cursor)

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """Commits, durably, unless the body raises. Let a failed statement end it: DuckDB has rolled back by then."""
        with self._writing, self._transaction() as cursor:
            yield Sql(cursor)

    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in (self.path, _wal(self.path)) if file.exists())

    def copy_to(self, target: Path) -> None:
        """Writes a consistent copy that holds no trace of deleted rows. Reads and writes go on meanwhile."""
        try:
            with self._cursor() as cursor:
                _attach(cursor, target, "duplicate")
                try:
                    target.chmod(0o600)
                    cursor.execute("COPY FROM DATABASE store TO duplicate")
                    cursor.execute("CHECKPOINT duplicate")
                finally:
                    cursor.execute("DETACH duplicate")
        except BaseException:
            _remove(target)
            raise

    def compact(self, afterwards: Callable[[Sql], None]) -> None:
        """Replaces the file with a copy of its rows, then runs `afterwards` before any other write.

        Writes wait for the copy, reads only for the exchange.
        """
        with self._writing:
            self.copy_to(self._scratch)
            with self._cursor() as cursor:
                # The old log must never be replayed into the new file.
                cursor.execute("CHECKPOINT store")
            with self._users:
                self._disconnect()
                _wal(self.path).unlink(missing_ok=True)
                replace_durably(self._scratch, self.path)
            with self.writing() as sql:
                afterwards(sql)

    def close(self) -> None:
        with self._writing, self._users:
            self._disconnect()

    @property
    def _scratch(self) -> Path:
        return self.path.with_suffix(".partial")

    def _create(self) -> None:
        """Builds the file aside, so that a crash cannot leave one without its format."""
        with duckdb.connect(config=_CONFIG) as connection:
            _attach(connection, self._scratch, "store")
            connection.execute(f"USE store; {TABLES}")
            Sql(connection).set_fact("format", str(FORMAT_VERSION))
            connection.execute("CHECKPOINT store")
        self._scratch.chmod(0o600)
        replace_durably(self._scratch, self.path)

    @contextmanager
    def _transaction(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._cursor() as cursor:
            cursor.begin()
            yield cursor
            cursor.commit()

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._borrowed() as cursor:
                yield cursor
        except duckdb.Error as error:
            # DuckDB's messages can quote values, except those about the disk.
            full = "No space left" in str(error) or "File too large" in str(error) or "quota" in str(error)
            _log.error("store failed", error=type(error).__name__, disk_full=full)
            if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                with self._users:
                    self._disconnect()
            cause = "The daemon's disk is full. Free some space" if full else "The store failed. See the daemon's log"
            raise Unavailable(f"{cause}, then send the call again.", retry_after_s=1) from error

    @contextmanager
    def _borrowed(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._users:
            if self._connection is None:
                connection = duckdb.connect(config=_CONFIG | {"temp_directory": str(self.path.with_suffix(".spill"))})
                _attach(connection, self.path, "store")
                self._connection = connection
            cursor = self._idle.pop() if self._idle else self._connection.cursor().execute("USE store")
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

    def _disconnect(self) -> None:
        """Waits until no cursor is in use. The next one to be borrowed opens the file again."""
        self._users.wait_for(lambda: not self._busy)
        self._idle.clear()
        if self._connection is not None:
            with suppress(duckdb.Error):  # Its last checkpoint may fail, and the log still holds every commit.
                self._connection.close()
            self._connection = None


def check_format(path: Path) -> None:
    """Refuses a file that this version cannot serve, without changing it."""
    try:
        with duckdb.connect(config=_CONFIG) as connection:
            connection.execute(f"ATTACH {_quoted(path)} AS store (TYPE duckdb, READ_ONLY); USE store")
            version = int(Sql(connection).fact("format"))
    except (duckdb.Error, ValueError) as error:
        raise StartupError(
            f"{path} is damaged, in use, or not a hived store ({type(error).__name__}), and was left untouched. "
            "Bring a backup into an empty directory with `hived restore`."
        ) from error
    if version > FORMAT_VERSION:
        raise StartupError(
            f"{path} has format {version}, and this hived reads formats up to {FORMAT_VERSION}. "
            "It was left untouched. Upgrade hived."
        )


def replace_durably(source: Path, target: Path) -> None:
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, name: str) -> None:
    # Small row groups keep checkpoints short. The storage version is fixed so that a newer DuckDB does not move it.
    connection.execute(f"ATTACH {_quoted(path)} AS {name} (TYPE duckdb, ROW_GROUP_SIZE 8192, STORAGE_VERSION 'v1.4.0')")


def _quoted(path: Path) -> str:
    return str(duckdb.ConstantExpression(str(path.absolute())))


def _wal(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _wal(path).unlink(missing_ok=True)
