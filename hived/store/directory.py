"""The data directory, which one process uses at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hived.errors import StartupError
from hived.store.database import replace_durably


@contextmanager
def claim(data_dir: Path) -> Iterator[None]:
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
    """The file appears whole or not at all, and only its owner can read it."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)
    partial.write_text(text)
    replace_durably(partial, path)
