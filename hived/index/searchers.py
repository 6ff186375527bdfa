"""One process's view of every open index. Owned by the event loop.

The owner applies each edit here, and sends it to the workers, before it acknowledges the write.
"""

import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from hived.index import files
from hived.index.manifest import Edit, Manifest
from hived.index.searcher import Searcher

# Linux allows a process 65,530 maps, and an index takes a few.
_MOST_MAPPED = 4_000
_FILES_CHECKED_EVERY_S = 0.05


@dataclass(slots=True)
class _Mapped:
    searcher: Searcher
    size_bytes: int
    check_time: float


class Searchers:
    def __init__(self, root: Path, limit_bytes: int, open_index: Callable[[str], Awaitable[None]]) -> None:
        """`open_index` has the owner open an organisation's index, or repair it, and publish it."""
        self.manifests: dict[str, Manifest] = {}
        self._root = root
        self._limit_bytes = limit_bytes
        self._open_index = open_index
        self._mapped: OrderedDict[str, _Mapped] = OrderedDict()
        self.mapped_bytes = 0

    async def get(self, org: str) -> Searcher:
        while (searcher := self.current(org)) is None:
            await self._open_index(org)
        return searcher

    def current(self, org: str) -> Searcher | None:
        """None if the index is not open, or its files have been replaced or damaged."""
        manifest, mapped, now = self.manifests.get(org), self._mapped.get(org), time.monotonic()
        if mapped and mapped.searcher.manifest is manifest and now < mapped.check_time:
            self._mapped.move_to_end(org)
            return mapped.searcher
        self._unmap(org)
        if manifest is None:
            return None
        folder, check_time = self._root / org, mapped.check_time if mapped else now
        if now >= check_time:
            if not files.are_untouched(folder, manifest):
                return None
            check_time = now + _FILES_CHECKED_EVERY_S
        searcher = mapped.searcher if mapped else None
        if searcher is None or searcher.manifest is not manifest:
            try:
                searcher = Searcher(manifest, folder, searcher)
            except FileNotFoundError:
                return None
        self._mapped[org] = _Mapped(searcher, searcher.size_bytes, check_time)
        self.mapped_bytes += self._mapped[org].size_bytes
        while len(self._mapped) > (1 if self.mapped_bytes > self._limit_bytes else _MOST_MAPPED):
            self._unmap(next(iter(self._mapped)))
        return searcher

    def apply(self, org: str, news: Manifest | Edit | None) -> None:
        """Takes a newly opened index, an edit to an open one, or None for one that has closed."""
        if isinstance(news, Edit):
            self.manifests[org] = self.manifests[org].edited(news)
            if news.dropped and org in self._mapped:
                self.current(org)  # Lets go of the dropped files now, so that deleting them frees the disk.
            return
        self._unmap(org)
        self.manifests.pop(org, None)
        if news is not None:
            self.manifests[org] = news

    def _unmap(self, org: str) -> None:
        if mapped := self._mapped.pop(org, None):
            self.mapped_bytes -= mapped.size_bytes
