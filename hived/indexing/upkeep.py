"""One open index's background work: merging, linking graphs, saving, and purging deleted rows. Owned by the event loop.

A job reads segments in a thread while writes go on, and its result is published as one edit. A long job runs beside the
short ones, so that the newest segments are still merged meanwhile.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hived.domain.errors import Unavailable
from hived.index import files, graph, merging
from hived.index.manifest import Edit, Manifest, Segment
from hived.index.merging import Merge
from hived.index.rows import Rows
from hived.index.searcher import Searcher
from hived.index.searchers import Searchers
from hived.jobs import log_failures

QUIET_S = 1.0  # Writes have paused once this long has passed without one.
_LONG_JOB_ROWS = 50_000
_IN_MEMORY_ROWS = 256  # While writes keep coming, a smaller segment is not worth a file.
_REST_AFTER_FAILURE_S = 30.0


class Threads(NamedTuple):
    short_jobs: Executor
    long_jobs: Executor


class Stopped(Unavailable):
    def __init__(self) -> None:
        super().__init__("The index is closing. Send the call again.", retry_after_s=1)


class Upkeep:
    def __init__(
        self,
        org: str,
        folder: Path,
        stamp: str,
        searchers: Searchers,
        publish: Callable[[Edit], None],
        threads: Threads,
    ) -> None:
        self._org = org
        self._folder = folder
        self._stamp = stamp
        self._searchers = searchers
        self._publish = publish
        self._threads = threads
        self._write_time = 0.0
        self._woken = asyncio.Event()
        self._stopping = False
        self._task: asyncio.Task[None] | None = None
        self._long_job: asyncio.Task[None] | None = None
        self._in_long_job: set[str] = set()
        self._saved: Manifest | None = None
        self._saving = asyncio.Lock()

    @property
    def _manifest(self) -> Manifest:
        return self._searchers.manifests[self._org]

    def note_write(self) -> None:
        self._write_time = time.monotonic()
        self.wake()

    def wake(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        elif len(self._manifest.segments) >= merging.BUSY_SEGMENTS:
            self._woken.set()

    def interrupt(self) -> None:
        """From now on it publishes nothing."""
        self._stopping = True
        self._woken.set()

    async def stop(self) -> None:
        """Returns when no thread is writing in the folder."""
        self.interrupt()
        await asyncio.gather(*filter(None, (self._task, self._long_job)), return_exceptions=True)

    async def start_purge(self) -> asyncio.Task[None]:
        """Returns a job that leaves no deleted row in any file. Follow no write until it has returned."""
        await self.stop()
        await asyncio.to_thread(files.delete_all_but, self._folder, {files.MANIFEST_FILE, *self._manifest.files})
        self._stopping = False
        tainted = [segment for segment in self._manifest.segments if segment.deleted_count]
        return self._start_long_job([Merge([segment], keeps_graph=False) for segment in tainted])

    async def save(self) -> None:
        async with self._saving:
            if (manifest := self._manifest) is not self._saved:
                await asyncio.to_thread(files.save_manifest, self._folder, manifest, self._stamp)
                self._saved = manifest

    async def _run(self) -> None:
        while not self._stopping:
            self._woken.clear()
            until_quiet, rest_s = self._write_time + QUIET_S - time.monotonic(), _REST_AFTER_FAILURE_S
            with log_failures("index upkeep"), suppress(Stopped):
                if await self._step(quiet=until_quiet <= 0):
                    continue
                if until_quiet <= 0:
                    await self.save()
                    if self._saved is self._manifest:
                        return
                rest_s = until_quiet
            with suppress(TimeoutError):
                async with asyncio.timeout(rest_s):
                    await self._woken.wait()

    async def _step(self, *, quiet: bool) -> bool:
        """Does or starts the next job, if there is one."""
        free = [segment for segment in self._manifest.segments if segment.name not in self._in_long_job]
        if self._in_long_job:
            free = [segment for segment in free if segment.size < _LONG_JOB_ROWS]
        if sources := merging.next_merge(free, quiet=quiet):
            merge = Merge.of(sources)
            if merge.size < _LONG_JOB_ROWS or self._in_long_job:
                is_small = merge.size < _IN_MEMORY_ROWS and not merge.files
                await self._merge(merge, in_memory=is_small and not quiet)
                return True
        elif not self._in_long_job and (unlinked := merging.next_to_link(free, quiet=quiet)):
            merge = Merge([unlinked], keeps_graph=True, only_links=True)
        else:
            return False
        self._start_long_job([merge]).add_done_callback(_log_failure)
        return True

    def _start_long_job(self, merges: Sequence[Merge]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                for merge in merges:
                    await self._merge(merge)
                await self.save()
            finally:
                self._in_long_job = set()
            self._woken.set()
            self.wake()

        self._in_long_job = {source.name for merge in merges for source in merge.sources}
        self._long_job = asyncio.create_task(run())
        return self._long_job

    async def _merge(self, merge: Merge, *, in_memory: bool = False) -> None:
        if (searcher := self._searchers.current(self._org)) is None:
            raise Stopped  # A file is damaged, and the next call will have the index opened again.
        threads = self._threads.long_jobs if merge.size >= _LONG_JOB_ROWS else self._threads.short_jobs
        made = await asyncio.get_running_loop().run_in_executor(threads, self._build, merge, searcher, in_memory)
        self._check_not_stopping()
        if made and len(deleted := merge.deleted(self._manifest.segments)):
            made = made.without(deleted)
        self._publish(Edit(self._manifest.change, [made] if made else [], [source.name for source in merge.sources]))
        if not in_memory:
            replaced = merge.files - self._manifest.files
            try:
                await self.save()
            finally:
                await asyncio.to_thread(files.delete, self._folder, replaced)

    def _build(self, merge: Merge, searcher: Searcher, in_memory: bool) -> Segment | None:
        self._check_not_stopping()
        first, rows = merge.sources[0], merge.rows(searcher)
        if not len(rows.rows):
            return None
        if in_memory:
            return Segment.in_memory(rows)
        linked = (first.graph, first.linked) if merge.keeps_graph else ("", 0)
        # A segment that had a graph is not replaced by one without, or its searches would slow down meanwhile.
        if merge.only_links or (first.graph and not merge.keeps_graph and len(rows.rows) >= merging.GRAPH_ROWS):
            linked = self._link(rows, linked[0]), len(rows.rows)
        made = first._replace(deleted=None) if merge.only_links else files.stored_segment(self._folder, rows)
        return made._replace(graph=linked[0], linked=linked[1])

    def _link(self, rows: Rows, earlier: str) -> str:
        extended = self._folder / earlier if earlier else None
        saved = graph.link(rows.vectors, rows.rows["scale"], extended, self._check_not_stopping)
        return files.write(self._folder, "graph", [memoryview(saved)])

    def _check_not_stopping(self) -> None:
        if self._stopping:
            raise Stopped


def _log_failure(job: asyncio.Task[None]) -> None:
    with log_failures("index upkeep"), suppress(Stopped, asyncio.CancelledError):
        job.result()
