"""The DuckDB file: transactions, recovery from a failed write, and copies. Safe from any thread.

One transaction writes at a time. Readers run beside it, each on a snapshot.
"""

import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import structlog

from hived.domain.errors import StartupError, Unavailable
from hived.store.database import Database, Row, Sql
from hived.store.directory import replace_durably, write_private
from hived.store.schema import FORMAT_VERSION, TABLES, check_format

DATABASE_FILE = "hived.duckdb"

_CONFIG: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_CHECKPOINT_MIB = 16
# DuckDB tells these causes apart only in words. Its messages can quote values, so they are never passed on.
_CORRUPT = "Corrupt database file"
_CAUSES = {
    "The daemon's disk is full. Free some space": ("No space left", "File too large", "quota exceeded"),
    "The store's file is damaged. Bring back a backup with `hived restore`": (_CORRUPT,),
    "The store failed. See the daemon's log": ("",),
}
_log = structlog.get_logger()


class _Sql(Sql):
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def run(self, statement: str, *parameters: object) -> None:
        self._cursor.execute(statement, parameters)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        return self._cursor.execute(query, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Row]) -> None:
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

    def scan(self, table: str, at_once: int) -> Iterator[list[Row]]:
        self._cursor.execute(f"SELECT * FROM {table}")
        while rows := self._cursor.fetchmany(at_once):
            yield rows


class DuckDbFile(Database):
    shared = False

    def __init__(self, path: Path) -> None:
        """Refuses a file that is damaged or too new, and changes nothing in it."""
        self.path = path
        self._writing = threading.RLock()
        self._users = threading.Condition()  # Guards the five fields below.
        self._busy = 0
        self._draining = False
        self._idle: list[duckdb.DuckDBPyConnection] = []
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._checkpoint_mib = _CHECKPOINT_MIB
        self._damaged = False
        if not (path.exists() or _wal(path).exists()):
            self._create()
        elif not self._is_as_closed():
            verify(path)
        # A crash may have left these, and they can hold text that has been forgotten since.
        _remove(self._scratch)
        shutil.rmtree(self._spill, ignore_errors=True)

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        with self._transaction() as cursor:
            yield _Sql(cursor)

    @contextmanager
    def writing(self, orgs: Collection[str] = ()) -> Iterator[Sql]:
        with self._writing, self._transaction() as cursor:
            yield _Sql(cursor)

    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in (self.path, _wal(self.path)) if file.exists())

    def copy_to(self, target: Path) -> None:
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

    def drop_cache(self) -> bool:
        with self._users:  # No transaction may start under the low limit.
            if self._busy or self._draining:
                return False
            if self._connection is not None:
                with suppress(duckdb.Error):  # It frees what it can, even when that is not enough.
                    self._connection.execute(f"SET memory_limit = '{self._checkpoint_mib}MiB'")
                with suppress(duckdb.Error):
                    self._connection.execute(f"SET memory_limit = '{_CONFIG['memory_limit']}'")
        return True

    def checkpoint(self) -> None:
        with self._cursor() as cursor:
            cursor.execute("CHECKPOINT store")

    def compact(self, afterwards: Callable[[Sql], None]) -> None:
        """Replaces the file with a copy of its rows. Writes wait for the copy, reads only for the exchange."""
        with self._writing:
            self.copy_to(self._scratch)
            try:
                with self._explained(), self._alone():
                    # The old log cannot outlive its file, and until the exchange that file must lack nothing.
                    self._connected().execute("CHECKPOINT store")
                    self._disconnect()
                    _wal(self.path).unlink(missing_ok=True)
                    replace_durably(self._scratch, self.path)
            finally:
                _remove(self._scratch)
            with self.writing() as sql:
                afterwards(sql)

    def close(self) -> None:
        with self._writing, self._alone():
            self._disconnect()
            with suppress(OSError):
                write_private(self._seal, "" if self._damaged else self._fingerprint())

    @property
    def _scratch(self) -> Path:
        return self.path.with_suffix(".partial")

    @property
    def _spill(self) -> Path:
        return self.path.with_suffix(".spill")

    @property
    def _seal(self) -> Path:
        return self.path.with_suffix(".closed")

    def _fingerprint(self) -> str:
        status = self.path.stat()
        return f"{FORMAT_VERSION} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"

    def _is_as_closed(self) -> bool:
        """Whether nothing has touched the file since a clean stop, so that a restart need not read all of it."""
        with suppress(OSError):
            return not _wal(self.path).exists() and self._seal.read_bytes() == self._fingerprint().encode()
        return False

    def _create(self) -> None:
        """Builds the file aside, so that a crash cannot leave one without its format."""
        _remove(self._scratch)
        try:
            with self._explained(), duckdb.connect(config=_CONFIG) as connection:
                _attach(connection, self._scratch, "store")
                connection.execute(f"USE store; {TABLES}")
                _Sql(connection).set_fact("format", str(FORMAT_VERSION))
                connection.execute("CHECKPOINT store")
        except Unavailable as error:
            raise StartupError(f"Cannot create {self.path}. Check that its disk has space.") from error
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
        with self._explained(), self._borrowed() as cursor:
            yield cursor

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns DuckDB's failures into hived's, and has the file opened again after one that DuckDB cannot get over."""
        connection = self._connection
        try:
            yield
        except duckdb.Error as error:
            said = str(error)
            self._damaged |= _CORRUPT in said
            if isinstance(error, duckdb.FatalException | duckdb.InternalException) or "been invalidated" in said:
                with self._alone():
                    if connection is None or connection is self._connection:
                        self._disconnect()
                        # Or, on a full disk, every commit would try the checkpoint again and stop the readers.
                        self._checkpoint_mib += _CHECKPOINT_MIB
            cause = next(cause for cause, signs in _CAUSES.items() if any(sign in said for sign in signs))
            with suppress(OSError):  # The log may be on the same disk.
                _log.error("store failed", error=type(error).__name__, cause=cause.partition(".")[0])
            raise Unavailable(f"{cause}, then send the call again.", retry_after_s=1) from error

    @contextmanager
    def _borrowed(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._users:
            self._users.wait_for(lambda: not self._draining)
            cursor = self._idle.pop() if self._idle else self._connected().cursor().execute("USE store")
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
    def _alone(self) -> Iterator[None]:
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

    def _connected(self) -> duckdb.DuckDBPyConnection:
        if self._connection is None:
            own = {"temp_directory": str(self._spill), "checkpoint_threshold": f"{self._checkpoint_mib}MiB"}
            connection = duckdb.connect(config=_CONFIG | own)
            _attach(connection, self.path, "store")
            self._connection = connection
        return self._connection

    def _disconnect(self) -> None:
        self._idle.clear()
        if self._connection is not None:
            with suppress(duckdb.Error):  # Its last checkpoint may fail, and the log still holds every commit.
                self._connection.close()
            self._connection = None


def verify(path: Path) -> None:
    """Refuses a file that this version cannot serve, without changing it."""
    try:
        with duckdb.connect(config=_CONFIG | {"temp_directory": ""}) as connection:
            connection.execute(f"ATTACH {_quoted(path)} AS store (TYPE duckdb, READ_ONLY); USE store")
            sql = _Sql(connection)
            check_format(sql, str(path))
            # A block's checksum is tested only when the block is read.
            for (table,) in sql.rows("SELECT table_name FROM duckdb_tables()"):
                sql.rows(f'SELECT bit_xor(hash(COLUMNS(*))) FROM "{table}"')
    except (duckdb.Error, ValueError) as error:
        raise StartupError(
            f"{path} is damaged, missing, in use, or not a hived store ({type(error).__name__}), and was left "
            "untouched. Bring a backup into an empty directory with `hived restore`."
        ) from error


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
