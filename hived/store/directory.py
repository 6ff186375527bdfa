"""The data directory, which one process uses at a time, and files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hived.domain.errors import StartupError

# DuckDB takes what follows it in a path for options, and would put its log somewhere else.
UNUSABLE_IN_PATHS = "?"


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
        yield
    finally:
        lock.release()


def write_private(path: Path, text: str) -> None:
    """Only its owner can read the file."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)
    partial.write_text(text)
    replace_durably(partial, path)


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
