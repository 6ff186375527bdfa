"""What a start checks before it changes anything: that the DuckDB file is there, sound, and lacks no commit."""

from contextlib import suppress
from pathlib import Path

import duckdb

from hived.domain.errors import StartupError
from hived.locations import OWNER_KEY_FILE
from hived.store.directory import write_private
from hived.store.duckdb_connections import log_of, read_only
from hived.store.journal import Journal, stored_count
from hived.store.schema import FORMAT_VERSION, check_format

_RESTORE = "Bring a backup into an empty directory with `hived restore`"


def checked_journal(path: Path) -> Journal:
    """The store's journal, once all is found well. If there is no store, there must never have been one."""
    try:
        journal = Journal(path)
    except (OSError, ValueError) as error:
        raise StartupError(
            f"{path}.commits or {path}.journal cannot be read ({type(error).__name__}), so hived cannot tell whether "
            f"the store is whole. Nothing was changed. {_RESTORE}, or delete {path}.commits to serve what is there."
        ) from error
    if not path.exists():
        for trace in (log_of(path), journal.path, journal.count_path, path.with_name(OWNER_KEY_FILE)):
            if trace.exists():
                raise StartupError(
                    f"{path} is missing, but {trace.name} shows that this directory has been used. Nothing was "
                    f"changed. Put the file back, or give --store if it is in PostgreSQL. {_RESTORE}, or give a new "
                    "--data-dir to start with no memories."
                )
        return journal
    stored = verify(path, every_block=not _is_as_closed(path))
    reached = journal.reaches(stored)
    acknowledged = max([journal.acknowledged, *(record.number for record in journal.records)])
    if reached < acknowledged and journal.count_path.exists():
        raise StartupError(
            f"{path} ends at commit {reached:,}, but {acknowledged:,} were acknowledged: it, its log or its journal is "
            f"damaged, missing or an older copy. Nothing was changed. {_RESTORE}. To serve it without the later "
            f"writes, forgets and revoked keys, delete {journal.count_path}."
        )
    if reached < acknowledged:  # The operator has accepted the loss, and the records build on commits that are gone.
        journal.records, journal.size_bytes = [], 0
    journal.acknowledged = reached
    return journal


def verify(path: Path, *, every_block: bool = True) -> int:
    """Refuses a file that this version cannot serve, without changing it. Returns the number of its last commit."""
    try:
        with read_only(path) as sql:
            check_format(sql, str(path))
            # A block's checksum is tested only when the block is read.
            for (table,) in sql.rows("SELECT table_name FROM duckdb_tables()") if every_block else ():
                sql.rows(f'SELECT bit_xor(hash(COLUMNS(*))) FROM "{table}"')
            return stored_count(sql)
    except (duckdb.Error, ValueError) as error:
        raise StartupError(
            f"{path} is damaged, missing, in use, or not a hived store ({type(error).__name__}), and was left "
            f"untouched. {_RESTORE}."
        ) from error


def note_closed(path: Path, *, sound: bool) -> None:
    """Spares the next start from reading every block, if nothing touches the file until then."""
    with suppress(OSError):
        write_private(path.with_suffix(".closed"), _fingerprint(path) if sound else "")


def _is_as_closed(path: Path) -> bool:
    with suppress(OSError):
        return not log_of(path).exists() and path.with_suffix(".closed").read_bytes() == _fingerprint(path).encode()
    return False


def _fingerprint(path: Path) -> str:
    status = path.stat()
    return f"{FORMAT_VERSION} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
