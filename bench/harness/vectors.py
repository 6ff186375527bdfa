"""The statements' vectors, embedded once and kept for later runs."""

import asyncio
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from rich.progress import track

from bench.harness.load import in_batches
from hived.config import Settings
from hived.embedding.checkpoint import Role
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import Encoder, load_encoder
from hived.index.kernel import Array


@cache
def default_encoder() -> Encoder:
    settings = Settings()
    return load_encoder(settings.model, settings.device, settings.graph_dir)


class GivenVectors:
    """The default encoder, but for the texts whose vectors it has been given."""

    def __init__(self) -> None:
        self._encoder = default_encoder()
        self.given: dict[str, Array] = {}

    def __getattr__(self, name: str) -> object:
        return getattr(self._encoder, name)

    def encode(self, texts: Sequence[str], role: Role, spread: bool = False) -> Array:
        return np.array([self.given[t] if t in self.given else self._encoder.encode([t], role)[0] for t in texts])


def vectors_file(statements: Sequence[str], work_dir: Path) -> Path:
    return work_dir / f"vectors-{default_encoder().fingerprint}-{len(statements)}.npy"


def embedded(statements: Sequence[str], work_dir: Path | None) -> Array:
    encoder = default_encoder()
    kept = work_dir and vectors_file(statements, work_dir)
    if kept and kept.exists():
        return np.load(kept)
    embedder = Embedder(encoder, cache_bytes=0)
    batches = track(in_batches(statements, 1000), "Embedding")
    vectors = np.concatenate([asyncio.run(embedder.passages("bench", batch)) for batch in batches])
    embedder.close()
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, vectors)
    return vectors
