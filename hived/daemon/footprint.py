"""Gives back the memory that bulk work leaves behind: the store's cached blocks, and the allocator's free pages."""

import asyncio
import ctypes
import resource
import sys

from hived.store.database import Database

# Steady recalls touch no new pages, so they are never held up for this.
_NEW_PAGES = 4_096


class Footprint:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._pages = _pages_touched()

    async def shrink(self) -> None:
        if _pages_touched() - self._pages > _NEW_PAGES:
            await asyncio.to_thread(self._shrink)

    def _shrink(self) -> None:
        if self._database.drop_cache():
            self._pages = _pages_touched()
            if sys.platform == "linux":
                ctypes.CDLL(None).malloc_trim(0)


def _pages_touched() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
