"""Built graphs on disk. Blocking; used at start-up.

A graph's folder is named for the checksum of its files, so a truncated or garbled one is noticed and built again.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import structlog
import xxhash

from hived.domain.errors import StartupError
from hived.embedding.checkpoint import Checkpoint
from hived.embedding.hub import file_digest

Variant = Literal["fp32", "int8", "int7", "packed", "padded"]

log = structlog.get_logger()


def cached_graph(checkpoint: Checkpoint, variant: Variant, cache_dir: Path) -> Path:
    """Return the path of the checkpoint's graph, building it first unless a sound one is there."""
    stem = f"{checkpoint.fingerprint}-{variant}"
    for folder in cache_dir.glob(f"{stem}-*"):
        if folder.name == f"{stem}-{_checksum(folder)}":
            return folder / "graph.onnx"
        log.warning("discarding a damaged or outdated embedding graph", path=str(folder))
        shutil.rmtree(folder, ignore_errors=True)
    log.info("building the embedding graph", model=checkpoint.name, variant=variant)
    cache_dir.mkdir(parents=True, exist_ok=True)
    # Another daemon may share the directory, and must never see half a graph.
    with tempfile.TemporaryDirectory(dir=cache_dir) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        _build(checkpoint, variant, draft / "graph.onnx")
        folder = cache_dir / f"{stem}-{_checksum(draft)}"
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # If it is, the other daemon finished first.
                raise
    return folder / "graph.onnx"


def _checksum(folder: Path) -> str:
    """Cover the code that builds graphs too, so that an upgrade never runs its predecessor's."""
    sources = [Path(__file__).with_name(name) for name in ("graph.py", "graph_build.py", "probes.py")]
    return xxhash.xxh3_64_hexdigest("".join(map(file_digest, [*sources, *sorted(folder.glob("*"))])).encode())


def _build(checkpoint: Checkpoint, variant: Variant, path: Path) -> None:
    # Building holds several copies of the weights, and a process never gives all of that memory back.
    command = [sys.executable, "-P", "-m", "hived.embedding.graph_build", checkpoint.name, variant, str(path)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
        raise StartupError(f"building the graph failed ({cause})")
