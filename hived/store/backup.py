"""Backups: one file that holds every organisation, key hash, memory and vault."""

import shutil
from pathlib import Path

from hived.domain.errors import Conflict, InvalidArgument, StartupError
from hived.store.damage import verify
from hived.store.database import Database
from hived.store.directory import UNUSABLE_IN_PATHS, backup_folder, claim, replace_durably
from hived.store.duckdb_file import DATABASE_FILE


def back_up(database: Database, data_dir: Path, target: Path) -> int:
    """Returns the file's size. It appears only when it is whole."""
    if "\0" in str(target) or UNUSABLE_IN_PATHS in str(target):
        raise InvalidArgument(f"path: cannot hold {UNUSABLE_IN_PATHS!r} or a NUL character. Choose another.")
    try:
        if not target.is_absolute() or not target.parent.is_dir():
            raise InvalidArgument("path: must be an absolute path in a directory that exists on the daemon's machine.")
        if target.parent.resolve().is_relative_to(data_dir.resolve()):
            raise InvalidArgument("path: is inside the data directory, where it would be lost with it. Choose another.")
        if target.exists():
            raise Conflict("path: exists, and a backup never overwrites. Choose a new name.")
        with backup_folder(data_dir, target.parent) as folder:
            database.copy_to(folder / DATABASE_FILE)
            replace_durably(folder / DATABASE_FILE, target)
        return target.stat().st_size
    except OSError as error:
        raise InvalidArgument(f"path: the daemon cannot write there ({error.strerror}). Choose another.") from error


def restore(backup: Path, data_dir: Path) -> None:
    """Makes `data_dir`, which must hold no store, serve what the backup holds."""
    if not backup.is_file():
        raise StartupError(f"{backup} is not a file.")
    logs = (backup.with_name(f"{backup.name}.{suffix}") for suffix in ("wal", "journal"))
    if any(log.exists() and log.stat().st_size for log in logs):
        raise StartupError(f"{backup} is a store whose latest writes are in its log. Give a file from `hived backup`.")
    verify(backup)
    with claim(data_dir):
        target = data_dir / DATABASE_FILE
        # The index of another store could pass for this one's.
        if any(data_dir.glob(f"{DATABASE_FILE}*")) or any(data_dir.glob("index/*")):
            raise StartupError(f"{data_dir} already holds a store, or part of one. Restore into an empty directory.")
        partial = target.with_suffix(".partial")
        try:
            partial.touch(0o600)
            shutil.copyfile(backup, partial)
            replace_durably(partial, target)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise StartupError(f"Cannot write {target} ({error.strerror}). Nothing was restored.") from error
