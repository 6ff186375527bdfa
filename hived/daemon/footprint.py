"""Gives back the memory that start-up and bulk work leave behind."""

import asyncio
import ctypes
import gc
import mmap
import re
import resource
import sys
from pathlib import Path

from hived.store.database import Database

# Steady recalls touch no new pages, so they are never held up for this.
_NEW_PAGES = 4_096
_LARGE_LIBRARIES = re.compile(
    r"^(\w+)-(\w+) r-.p [^\n]*/(?:libllvmlite|_duckdb|onnxruntime_pybind)[^\n]*\n(.*?)VmFlags", re.MULTILINE | re.DOTALL
)


class Footprint:
    """Frees the store's cached blocks, and the allocator's free pages."""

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


def release_start_up_memory() -> None:
    """Unmaps the pages of libraries that starting touched, 70 MB of LLVM among them. Those in use come back by need."""
    gc.freeze()  # Or each full collection would walk every module's objects, for tens of milliseconds.
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        for start, end, mapping in _LARGE_LIBRARIES.findall(Path("/proc/self/smaps").read_text(errors="replace")):
            # A read-only mapping that the loader has written addresses into must stay.
            if re.search(r"^Anonymous: +0 kB", mapping, re.MULTILINE):
                size = ctypes.c_size_t(int(end, 16) - int(start, 16))
                libc.madvise(ctypes.c_void_p(int(start, 16)), size, mmap.MADV_DONTNEED)


def _pages_touched() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
