"""The default store: a DuckDB file and its journal. Safe from any thread.

One transaction writes at a time. Readers run beside it, each on a snapshot. DuckDB takes in the journal before it runs
any other statement, so every transaction sees every acknowledged commit.
"""

import itertools
import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from hived.domain.errors import StartupError, Unavailable
from hived.store import damage, migration
from hived.store.database import Database, Sql
from hived.store.directory import replace_durably
from hived.store.duckdb_connections import CONFIG, CORRUPT, Connections, CursorSql, attach, log_of, read_only
from hived.store.duckdb_writing import Knowledge, WritingSql
from hived.store.journal import store_count, stored_count, take_in
from hived.store.schema import FORMAT_VERSION, TABLES

DATABASE_FILE = "hived.duckdb"

# About a hundred Remembers, which DuckDB takes in within a few milliseconds.
_JOURNAL_BYTES = 200_000


class DuckDbFile(Database):
    shared = False

    def __init__(self, path: Path) -> None:
        """Refuses a store that is damaged, missing or too new, and changes nothing in it."""
        self.path = path
        self._scratch = path.with_suffix(".partial")
        self._journal = damage.checked_journal(path)
        self._numbers = itertools.count(self._journal.acknowledged + 1)
        self._known = Knowledge()
        self._connections = Connections(path, self._check_reopened)
        # Take these in this order, and neither while holding a cursor.
        self._writing = threading.RLock()
        self._journaling = threading.RLock()
        # A crash may have left these, and they can hold text that has been forgotten since.
        _remove(self._scratch)
        shutil.rmtree(self._connections.spill, ignore_errors=True)
        if not path.exists():
            self._create()
        for file in (path, log_of(path)):
            with suppress(OSError):  # There may be no log, or another user may own the files.
                file.chmod(0o600)
        try:
            with self.writing() as sql:
                migration.migrate(sql)
        except Unavailable as error:
            self.close()
            raise StartupError(f"Cannot bring {path} to format {FORMAT_VERSION}. {error}") from error

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        try:
            self._empty_journal()
        except Unavailable:
            # On a full disk, each reader takes in the journal for itself. Two at once would conflict.
            with self._journaling, self._connections.transaction(commit=False) as sql:
                take_in(sql, self._journal.records)
                yield sql
        else:
            with self._connections.transaction() as sql:
                yield sql

    @contextmanager
    def writing(self, orgs: Collection[str] = (), *, journaled: bool = False) -> Iterator[Sql]:
        transaction, journal = ExitStack(), self._journal

        def begin() -> CursorSql:
            self._empty_journal()
            return transaction.enter_context(self._connections.transaction())

        with self._writing:
            sql, number = WritingSql(begin, self._known, journaled=journaled), next(self._numbers)
            try:
                with transaction:
                    yield sql
                    if sql.has_written:
                        with self._connections.explained(OSError):
                            journal.open()
                        store_count(sql.direct(), number)
                if sql.has_written:
                    journal.acknowledge(number)
                elif sql.held:
                    with self._journaling, self._connections.explained(OSError):
                        if journal.size_bytes > _JOURNAL_BYTES:
                            self._empty_journal()
                        journal.append(number, sql.held)
            except BaseException:
                sql.abandon()
                raise

    def size_bytes(self) -> int:
        size = 0
        for file in (self.path, log_of(self.path), self._journal.path):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
        return size

    def copy_to(self, target: Path) -> None:
        with self._journaling:
            records = list(self._journal.records)
        try:
            with self._connections.cursor() as cursor:
                attach(cursor, target, "duplicate")
                try:
                    target.chmod(0o600)
                    cursor.execute("COPY FROM DATABASE store TO duplicate")
                    # Into the copy, so that a store on a full disk can be backed up to another.
                    with cursor.cursor() as duplicate:
                        take_in(CursorSql(duplicate.execute("USE duplicate")), records)
                    cursor.execute("CHECKPOINT duplicate")
                finally:
                    cursor.execute("DETACH duplicate")
        except BaseException:
            _remove(target)
            raise

    def drop_cache(self) -> bool:
        return self._connections.drop_cache()

    def checkpoint(self) -> None:
        self._empty_journal()
        with self._connections.cursor() as cursor:
            cursor.execute("CHECKPOINT store")

    def compact(self, afterwards: Callable[[Sql], None]) -> None:
        """Replaces the file with a copy of its rows. Writes wait for the copy, reads only for the exchange."""
        connections = self._connections
        with self._writing:
            with self._journaling, connections.explained(OSError):
                self._empty_journal()
                self._journal.clear()  # Of a record that a crash cut short, too.
            self.copy_to(self._scratch)
            try:
                with connections.explained(duckdb.Error, OSError), connections.alone():
                    # The old log cannot outlive its file, and until the exchange that file must lack nothing.
                    connections.connected().execute("CHECKPOINT store")
                    connections.disconnect()
                    log_of(self.path).unlink(missing_ok=True)
                    replace_durably(self._scratch, self.path)
            finally:
                _remove(self._scratch)
            with self.writing() as sql:
                afterwards(sql)

    def close(self) -> None:
        with self._writing, self._journaling:
            with suppress(Unavailable):  # The next start reads the journal.
                self._empty_journal()
            self._journal.close()
            with self._connections.alone():
                self._connections.disconnect()
                damage.note_closed(self.path, sound=not self._connections.met_damage)

    def _empty_journal(self) -> None:
        if self._journal.records:
            with self._journaling, self._connections.explained(OSError):
                if self._journal.records:
                    with self._connections.transaction() as sql:
                        take_in(sql, self._journal.records)
                    self._journal.clear()

    def _check_reopened(self, sql: Sql) -> None:
        """After a failed checkpoint DuckDB reads its log again, and that may have been damaged since the start."""
        if self._journal.acknowledged > self._journal.reaches(stored_count(sql)):
            raise duckdb.IOException(CORRUPT)

    def _create(self) -> None:
        """Builds the file aside, so that a crash cannot leave one without its format."""
        try:
            with self._connections.explained(duckdb.Error), duckdb.connect(config=CONFIG) as connection:
                attach(connection, self._scratch, "store")
                connection.execute(f"USE store; {TABLES}")
                CursorSql(connection).set_fact("format", str(FORMAT_VERSION))
                connection.execute("CHECKPOINT store")
        except Unavailable as error:
            raise StartupError(f"Cannot create {self.path}. Check that its disk has space.") from error
        self._scratch.chmod(0o600)
        replace_durably(self._scratch, self.path)


def peek_fact(path: Path, name: str) -> str:
    """A fact about a stopped daemon's store, which is left as it is. Empty if the file is absent or cannot be read."""
    with suppress(duckdb.Error), read_only(path) as sql:
        return sql.fact(name)
    return ""


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    log_of(path).unlink(missing_ok=True)
