"""The data directory, which one process uses at a time, and files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hived.domain.errors import StartupError

# DuckDB takes what follows it in a path for options, and would put its log somewhere else.
UNUSABLE_IN_PATHS = "?"
_BACKUP_PREFIX = ".hived-backup-"
# A link to the folder in which a backup is being written. A link, because a full disk still has room for one.
_BACKUP_LINK = "unfinished-backup"


@contextmanager
def claim(data_dir: Path) -> Iterator[None]:
    if UNUSABLE_IN_PATHS in str(data_dir.absolute()):
        raise StartupError(f"The store cannot be under a path with {UNUSABLE_IN_PATHS!r}. Give another --data-dir.")
    # DuckDB's own lock is dropped whenever the file is closed, as it is in a compaction.
    lock = FileLock(data_dir / "lock", blocking=False, thread_local=False)
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StartupError(f"Another hived is using {data_dir}. Stop it, or give another --data-dir.") from None
    except OSError as error:
        raise StartupError(f"Cannot use {data_dir} ({error.strerror}). Give another --data-dir.") from error
    try:
        _remove_unfinished_backup(data_dir)
        yield
    finally:
        lock.release()


@contextmanager
def backup_folder(data_dir: Path, parent: Path) -> Iterator[Path]:
    """A private folder in `parent`. If a crash leaves it behind, with its text, the next start removes it."""
    folder = parent / f"{_BACKUP_PREFIX}{os.urandom(6).hex()}.partial"
    _remove_unfinished_backup(data_dir)
    with suppress(OSError):  # A backup matters most when the data directory's disk is failing.
        (data_dir / _BACKUP_LINK).symlink_to(folder)
        sync(data_dir)
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _remove_unfinished_backup(data_dir)


def _remove_unfinished_backup(data_dir: Path) -> None:
    link = data_dir / _BACKUP_LINK
    with suppress(OSError):  # If the folder cannot be removed now, the link stays for the next try.
        folder = link.readlink()
        if folder.name.startswith(_BACKUP_PREFIX) and folder.exists():
            shutil.rmtree(folder)
        link.unlink()


def write_private(path: Path, text: str) -> None:
    """Only its owner can read the file."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)
    partial.write_text(text)
    replace_durably(partial, path)


def replace_durably(source: Path, target: Path) -> None:
    sync(source)
    source.replace(target)
    sync(target.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
