"""`hived`, made to die at a named point: `python -m bench.robustness.crash_points FOLDER MODEL serve ...`.

It sends itself SIGKILL on reaching a point whose name is a file in FOLDER. MODEL is a number, and each gives the model
other vectors. Segments, checkpoints and batches are small here, so that a short run passes through many.
"""

import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# A function, and whether the point is before or after its call.
POINTS = {
    "before-commit": ("hived.memories.ledger:Ledger.flush", "after"),
    "after-commit": ("hived.memories.writer:Writer._commit", "after"),
    "journal-flushed": ("hived.store.journal:Journal.acknowledge", "before"),
    "journal-taken-in": ("hived.store.journal:Journal.clear", "before"),
    "published": ("hived.indexing.indexer:Indexer._publish", "after"),
    "index-file-written-aside": ("hived.index.files:_write", "after"),
    "merge-built": ("hived.indexing.upkeep:Upkeep._build", "after"),
    "manifest-saved": ("hived.index.files:save_manifest", "after"),
    "purge-started": ("hived.index.files:delete_all_but", "after"),
    "compaction-table-rewritten": ("hived.store.postgres:_rewrite", "after"),
    "compaction-copied": ("hived.store.duckdb_connections:Connections.alone", "before"),
    "compaction-before-exchange": ("hived.store.duckdb_file:replace_durably", "before"),
    "compaction-after-exchange": ("hived.store.duckdb_file:replace_durably", "after"),
    "backup-written-aside": ("hived.store.backup:replace_durably", "before"),
    "backup-in-place": ("hived.store.backup:replace_durably", "after"),
    "re-embedding": ("hived.memories.writer:Writer._commit", "after"),
}
POSTGRES_ONLY = {"compaction-table-rewritten"}
DUCKDB_ONLY = {point for point in POINTS if point.startswith(("compaction", "journal"))} - POSTGRES_ONLY
_SMALL = {
    "hived.indexing.upkeep:QUIET_S": 0.05,
    "hived.indexing.upkeep:_IN_MEMORY_ROWS": 20,
    "hived.index.merging:BUSY_SEGMENTS": 4,
    "hived.maintenance.maintenance:_REEMBEDDED_AT_ONCE": 20,
    "hived.store.duckdb_connections:_CHECKPOINT_MIB": 1,
}


def _replace(name: str, change: Callable[[Any], object]) -> None:
    module, _, path = name.partition(":")
    parents, _, attribute = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{parents}")
    setattr(owner, attribute, change(getattr(owner, attribute)))


def _fatal(trigger: Path, when: str) -> Callable[[Any], object]:
    def reach(moment: str) -> None:
        if moment == when and trigger.exists():
            trigger.unlink()
            os.kill(os.getpid(), signal.SIGKILL)

    def wrap(function: Callable[..., object]) -> object:
        def wrapped(*arguments: object, **options: object) -> object:
            reach("before")
            result = function(*arguments, **options)
            reach("after")
            return result

        return wrapped

    return wrap


def _other_model(number: int) -> Callable[[Any], object]:
    def wrap(load: Callable[..., Any]) -> object:
        def load_other(*arguments: object) -> object:
            encoder = load(*arguments)
            encode, order = encoder.encode, [(n + number) % encoder.dimensions for n in range(encoder.dimensions)]
            encoder.encode = lambda texts, role, spread=False: encode(texts, role).take(order, axis=1)
            encoder.fingerprint += f"+{number}" if number else ""
            return encoder

        return load_other

    return wrap


def main() -> None:
    from hived.cli import main as hived

    folder, model = Path(sys.argv.pop(1)), int(sys.argv.pop(1))
    _replace("hived.daemon.daemon:load_encoder", _other_model(model))
    for name, value in _SMALL.items():
        _replace(name, lambda _, value=value: value)  # type: ignore[misc]
    for point, (name, when) in POINTS.items():
        _replace(name, _fatal(folder / point, when))
    hived()


if __name__ == "__main__":
    main()
