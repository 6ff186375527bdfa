"""The vectors of recent questions. Owned by the event loop.

It holds digests, never text, and no organisation sees another's entries. One cache serves one model.
"""

from collections import Counter, OrderedDict
from hashlib import blake2b

from hived import metrics
from hived.embedding.runtime import Vectors

Key = tuple[str, bytes]

# The key, the array's header and the dictionary's slot.
_ENTRY_OVERHEAD_BYTES = 350
_HITS, _MISSES = metrics.CACHE_LOOKUPS.labels("hit"), metrics.CACHE_LOOKUPS.labels("miss")


def cache_key(org: str, text: str) -> Key:
    return org, blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


class VectorCache:
    """Evicts the least recently used entries to stay within `max_bytes`."""

    def __init__(self, max_bytes: int, dimensions: int) -> None:
        self._entry_bytes = 4 * dimensions + _ENTRY_OVERHEAD_BYTES
        self._capacity = max_bytes // self._entry_bytes
        self._vectors: OrderedDict[Key, Vectors] = OrderedDict()
        self._counts: Counter[str] = Counter()
        metrics.CACHE_BYTES.set_function(lambda: len(self._vectors) * self._entry_bytes)

    def get(self, key: Key) -> Vectors | None:
        vector = self._vectors.get(key)
        if vector is None:
            _MISSES.inc()
        else:
            _HITS.inc()
            self._vectors.move_to_end(key)
        return vector

    def put(self, key: Key, vector: Vectors) -> None:
        if key in self._vectors:
            return
        self._vectors[key] = vector.copy()  # A view would keep its whole batch alive.
        self._counts[key[0]] += 1
        if len(self._vectors) > self._capacity:
            (org, _), _ = self._vectors.popitem(last=False)
            self._counts[org] -= 1

    def count(self, org: str) -> int:
        return self._counts[org]

    def clear(self, org: str) -> int:
        for key in [key for key in self._vectors if key[0] == org]:
            del self._vectors[key]
        return self._counts.pop(org, 0)
