"""Built graphs on disk, each with the fp32 vectors that it must reproduce. Blocking; used at start-up.

A file's name ends in the checksum of its content, so a truncated or garbled one is noticed and built again.
"""

import json
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import structlog
import xxhash

from hived.embedding import probes
from hived.embedding.checkpoint import Checkpoint, file_digest
from hived.embedding.runtime import Vectors, end_to_end, open_session

Variant = Literal["fp32", "int8", "int7", "packed", "padded"]

log = structlog.get_logger()


def cached_graph(checkpoint: Checkpoint, variant: Variant, cache_dir: Path) -> Path:
    stem, recipe = f"{checkpoint.fingerprint}-{variant}", _recipe()
    for path in cache_dir.glob(f"{stem}-*.onnx"):
        if path.name == f"{stem}-{recipe}-{file_digest(path)}.onnx":
            return path
        log.warning("discarding a damaged or outdated embedding graph", path=str(path))
        path.unlink(missing_ok=True)
    log.info("building the embedding graph", model=checkpoint.name, variant=variant)
    content = _build(checkpoint, variant)
    path = cache_dir / f"{stem}-{recipe}-{xxhash.xxh3_128_hexdigest(content)}.onnx"
    cache_dir.mkdir(parents=True, exist_ok=True)
    # Another daemon may share the directory, and must never see half a file.
    with tempfile.TemporaryDirectory(dir=cache_dir) as scratch:
        draft = Path(scratch) / path.name
        draft.write_bytes(content)
        draft.replace(path)
    return path


def reference_vectors(session: Any) -> Vectors:
    """Return the fp32 graph's vectors for `probes.CHECK`, which were stored with the session's graph."""
    return np.array(json.loads(session.get_modelmeta().description), np.float32)


def _recipe() -> str:
    """Name the code that builds graphs, so that an upgrade never runs its predecessor's."""
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("graph.py", "graph_cache.py", "probes.py"))
    return xxhash.xxh32_hexdigest(b"".join(sources))


def _build(checkpoint: Checkpoint, variant: Variant) -> bytes:
    from hived.embedding import graph  # A warm start is spared the time and memory of importing onnx.

    weights = graph.read_weights(checkpoint)
    fp32 = open_session(graph.CpuBert(checkpoint, weights).model(with_peaks=True).SerializeToString(), "cpu")
    reference = fp32.run(None, end_to_end(checkpoint.tokenize(probes.CHECK, "passage")))[0]
    if variant == "fp32":
        model = graph.CpuBert(checkpoint, weights).model()
    elif variant in ("packed", "padded"):
        model = graph.CudaBert(checkpoint, weights, packed=variant == "packed").model()
    else:
        _, *peaks = fp32.run(None, end_to_end(checkpoint.tokenize(probes.CALIBRATION, "passage")))
        bits = 8 if variant == "int8" else 7
        model = graph.QuantizedBert(checkpoint, weights, [peak.max(axis=0) for peak in peaks], bits).model()
    model.doc_string = json.dumps(reference.tolist())
    return model.SerializeToString()
