"""Backups: one file that holds every organisation, key hash, memory and vault."""

import shutil
import uuid
from pathlib import Path

from hived.errors import Conflict, InvalidArgument, StartupError
from hived.store.database import DATABASE_FILE, Database, check_format, replace_durably
from hived.store.directory import claim


def back_up(database: Database, target: Path) -> int:
    """Returns the file's size. It appears only when it is whole."""
    if not target.is_absolute() or not target.parent.is_dir():
        raise InvalidArgument("path: must be an absolute path in a directory that exists on the daemon's machine.")
    if target.parent.resolve().is_relative_to(database.path.parent.resolve()):
        raise InvalidArgument("path: is inside the data directory, where it would be lost with it. Choose another.")
    if target.exists():
        raise Conflict("path: exists, and a backup never overwrites. Choose a new name.")
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch()
        partial.unlink()
    except OSError as error:
        raise InvalidArgument(f"path: the daemon cannot write there ({error.strerror}). Choose another.") from error
    database.copy_to(partial)
    replace_durably(partial, target)
    return target.stat().st_size


def restore(backup: Path, data_dir: Path) -> None:
    """Makes `data_dir`, which must hold no store, serve what the backup holds."""
    if not backup.is_file():
        raise StartupError(f"{backup} is not a file.")
    check_format(backup)
    with claim(data_dir):
        target = data_dir / DATABASE_FILE
        if any(data_dir.glob(f"{DATABASE_FILE}*")):
            raise StartupError(f"{data_dir} already holds a store. Restore into an empty directory.")
        partial = target.with_suffix(".partial")
        partial.touch(0o600)
        shutil.copyfile(backup, partial)
        replace_durably(partial, target)
