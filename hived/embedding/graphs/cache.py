"""Built graphs on disk. Blocking; used at start-up.

A graph's folder is named for its model, its variant, the code that built it and the checksum of its files. So a
truncated or garbled one is noticed and built again, and two versions of hived can share the directory.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import structlog
import xxhash

from hived.domain.errors import StartupError
from hived.embedding.checkpoint import Checkpoint
from hived.embedding.hub import file_digest

Variant = Literal["fp32", "int8", "int7", "vnni", "packed", "padded"]

log = structlog.get_logger()

_BUILDING_CODE = ("graphs/*.py", "vnni/*.py", "checks.py", "layout.py", "probes.py")
_KEEP_OTHER_VERSIONS_S = 7 * 86_400


def cached_graph(checkpoint: Checkpoint, variant: Variant, cache_dir: Path) -> Path:
    """Return the folder of the checkpoint's graph, building it first unless a sound one is there."""
    code = _checksum(file for pattern in _BUILDING_CODE for file in Path(__file__).parents[1].glob(pattern))
    stem = f"{checkpoint.fingerprint}.{variant}.{code}"
    for folder in cache_dir.glob(f"{stem}.*"):
        if folder.name == f"{stem}.{_checksum(folder.glob('*'))}":
            return folder
        log.warning("discarding a damaged embedding graph", path=str(folder))
        shutil.rmtree(folder, ignore_errors=True)
    log.info("building the embedding graph", model=checkpoint.name, variant=variant)
    cache_dir.mkdir(parents=True, exist_ok=True)
    _remove_old(cache_dir.glob(f"{checkpoint.fingerprint}?{variant}?*"))
    # Another daemon may share the directory, and must never see half a graph.
    with tempfile.TemporaryDirectory(dir=cache_dir) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        _build(checkpoint, variant, draft)
        folder = cache_dir / f"{stem}.{_checksum(draft.glob('*'))}"
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # If it is, the other daemon finished first.
                raise
    return folder


def _checksum(files: Iterable[Path]) -> str:
    return xxhash.xxh3_64_hexdigest("".join(map(file_digest, sorted(files))).encode())


def _remove_old(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEEP_OTHER_VERSIONS_S:
                shutil.rmtree(folder)


def _build(checkpoint: Checkpoint, variant: Variant, folder: Path) -> None:
    # Building holds several copies of the weights, and a process never gives all of that memory back.
    command = [sys.executable, "-P", "-m", "hived.embedding.graphs.build", checkpoint.name, variant, str(folder)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
        raise StartupError(f"building the graph failed ({cause})")
