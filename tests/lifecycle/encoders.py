"""Stand-ins for the embedding model, for tests that need thousands of memories or a model that misbehaves."""

import threading
import zlib

import numpy as np

from hived.config import Settings
from tests.daemons import _encoder


class Wrapped:
    """The real model, but for texts that hold "poison", which fail, and "stall", which wait for `release`."""

    def __init__(self):
        settings = Settings()
        self._real = _encoder(settings.model, settings.device, settings.graph_dir)
        self.stalled, self.release = threading.Event(), threading.Event()

    def __getattr__(self, name):
        return getattr(self._real, name)

    def encode(self, texts, role, spread=False):
        if any("poison" in text for text in texts):
            raise RuntimeError("CUDA failure 2: out of memory")
        if any("stall" in text for text in texts):
            self.stalled.set()
            assert self.release.wait(60)
        return self._encode(texts, role)

    def _encode(self, texts, role):
        return self._real.encode(texts, role)


class Quick(Wrapped):
    """The same, but the filler that `support.fill` stores gets a random vector, in a hundredth of the time."""

    def _encode(self, texts, role):
        return np.stack([self._vector(text, role) for text in texts])

    def _vector(self, text, role):
        if not text.startswith("job "):
            return self._real.encode([text], role)[0]
        vector = np.random.default_rng(zlib.crc32(text.encode())).standard_normal(self.dimensions, np.float32)
        return vector / np.linalg.norm(vector)
