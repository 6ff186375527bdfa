"""The loaded working sets: loading on first use, following the store, upkeep, and eviction. Owned by the event loop.

A working set that `get` returns holds every acknowledged write. One that cannot follow the store is dropped.
"""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

from hived import metrics, pacing
from hived.domain.memory import NEVER
from hived.jobs import log_failures
from hived.recall.loader import Loader
from hived.recall.working_set import WorkingSet

# Below this, building from the store takes some tens of milliseconds and a snapshot is not worth its file.
SNAPSHOT_ROWS = 2_000
_REBUILD_ROWS = 500
_REBUILD_SHARE = 0.3

# Set for a call that began before its replica heard from the store: what it must await before it reads a working set.
news: ContextVar[Callable[[], Awaitable[object]] | None] = ContextVar("news", default=None)


@dataclass
class _Resident:
    working_set: WorkingSet
    saved_change: int = 0
    saved_work: int = 0
    # Its removed rows may hold words that must never reach the disk again.
    tainted: bool = False
    size_bytes: int = 0
    rows: int = 0
    upkeep: asyncio.Task[None] | None = None

    @property
    def work(self) -> int:
        """A measure of what a snapshot made now would save a restart."""
        collection = self.working_set.collection
        return len(collection) + collection.vectors.linked

    @property
    def wasteful(self) -> bool:
        collection = self.working_set.collection
        return collection.removed > max(_REBUILD_ROWS, _REBUILD_SHARE * len(collection))

    @property
    def unsaved(self) -> bool:
        changed = (self.saved_change, self.saved_work) != (self.working_set.change, self.work)
        return changed and not self.tainted and len(self.working_set.collection) >= SNAPSHOT_ROWS

    def stop_upkeep(self) -> None:
        if self.upkeep:
            self.upkeep.cancel()
        self.upkeep = None


class WorkingSets:
    def __init__(self, loader: Loader, limit_bytes: int) -> None:
        self._loader = loader
        self._limit_bytes = limit_bytes
        self._resident: OrderedDict[str, _Resident] = OrderedDict()
        self._size_bytes = 0
        self._expected: dict[str, int] = {}
        self._doubts = 0  # Calls of `distrust`: a load that spans one is done again.
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._loading: dict[str, asyncio.Task[None]] = {}
        # One thread links, saves and deletes, so that those happen in the order asked.
        self._thread = ThreadPoolExecutor(1, "index")

    @property
    def loaded(self) -> list[str]:
        return list(self._resident)

    async def get(self, org: str) -> WorkingSet:
        """Use it before the next `await`, after which it may have been replaced."""
        if hear := news.get():
            await hear()
        expected, working_set = self._expected.get(org, 0), await self._loaded(org)
        if working_set.change < expected:
            # A caller that gives up must not take the working set with it.
            await asyncio.shield(self.follow(org, expected))
            return await self._loaded(org)
        return working_set

    def expect(self, org: str, change: int) -> None:
        """Has `get` wait for a change that the store has committed, perhaps for another replica."""
        self._expected[org] = max(change, self._expected.get(org, 0))

    async def follow(self, org: str, change: int = NEVER) -> None:
        """Applies what has been committed, if the organisation is loaded and short of that change. Never fails."""
        async with self._locks[org]:
            if (resident := self._resident.get(org)) and resident.working_set.change < change:
                with log_failures("follow"):
                    try:
                        await self._catch_up(org, resident.working_set)
                    except BaseException:
                        self._unload(org)
                        raise
                    self._changed(org, resident)

    async def scrub(self, org: str) -> None:
        """Deletes the snapshot, and makes the next from a working set that never held what has been forgotten."""
        async with self._locks[org]:
            if resident := self._resident.get(org):
                resident.stop_upkeep()
                resident.tainted = True
                self._changed(org, resident)
            await self._in_order(lambda: self._loader.delete_snapshot(org))

    async def delete_stray_snapshots(self) -> None:
        await self._in_order(self._loader.delete_stray_snapshots)

    def distrust(self) -> None:
        """Unloads every working set, so that its next use checks its snapshot against the store."""
        self._expected.clear()
        self._doubts += 1
        for org, resident in list(self._resident.items()):
            self._save(org, resident)
            self._unload(org)

    async def drop(self, org: str) -> None:
        async with self._locks[org]:
            self._unload(org)
            await self._in_order(lambda: self._loader.delete_snapshot(org))

    async def save_snapshots(self) -> None:
        """Saves those that have grown by a tenth, and are not still being linked."""
        for org, resident in list(self._resident.items()):
            grown = 10 * abs(resident.work - resident.saved_work) > resident.work
            if grown and resident.upkeep is None and self._resident.get(org) is resident:
                await self._save(org, resident)

    async def close(self) -> None:
        self._loader.closed = True
        for resident in self._resident.values():
            resident.stop_upkeep()
        await asyncio.gather(*self._loading.values(), return_exceptions=True)
        await asyncio.gather(*[self._save(org, resident) for org, resident in self._resident.items()])
        for org in list(self._resident):
            self._unload(org)
        self._thread.shutdown()

    async def _loaded(self, org: str) -> WorkingSet:
        while org not in self._resident:
            if org not in self._loading:
                self._loading[org] = asyncio.create_task(self._load(org))
            await asyncio.shield(self._loading[org])
        self._resident.move_to_end(org)
        return self._resident[org].working_set

    async def _load(self, org: str) -> None:
        try:
            async with self._locks[org]:
                doubts = self._doubts
                with metrics.STAGE_SECONDS.labels("load").time():
                    if restored := await asyncio.to_thread(self._loader.from_snapshot, org):
                        resident = _Resident(*restored)
                        resident.saved_work = resident.work if restored[1] == restored[0].change else 0
                    else:
                        resident = _Resident(await asyncio.to_thread(self._loader.from_store, org))
                if doubts == self._doubts:
                    self._resident[org] = resident
                    metrics.WORKING_SETS.inc()
                    self._changed(org, resident)
        finally:
            del self._loading[org]

    async def _catch_up(self, org: str, working_set: WorkingSet) -> None:
        with metrics.STAGE_SECONDS.labels("index").time():
            changes = await asyncio.to_thread(self._loader.changes, org, working_set.change)
            if changes.change != working_set.change:
                working_set.apply(*changes)

    def _changed(self, org: str, resident: _Resident) -> None:
        if self._resident.get(org) is not resident:
            return
        collection = resident.working_set.collection
        self._account(resident, resident.working_set.size_bytes(), len(collection) - collection.removed)
        needs_upkeep = resident.tainted or resident.wasteful or collection.vectors.unlinked
        if needs_upkeep and resident.upkeep is None and not self._loader.closed:
            resident.upkeep = asyncio.create_task(self._keep_up(org, resident))
        while self._size_bytes > self._limit_bytes and len(self._resident) > 1:
            oldest = next(other for other in self._resident if other != org)
            self._save(oldest, self._resident[oldest])
            self._unload(oldest)

    def _account(self, resident: _Resident, size_bytes: int, rows: int) -> None:
        self._size_bytes += size_bytes - resident.size_bytes
        metrics.INDEX_BYTES.inc(size_bytes - resident.size_bytes)
        metrics.INDEX_ROWS.inc(rows - resident.rows)
        resident.size_bytes, resident.rows = size_bytes, rows

    def _unload(self, org: str) -> None:
        if resident := self._resident.pop(org, None):
            resident.stop_upkeep()
            self._account(resident, 0, 0)
            metrics.WORKING_SETS.dec()

    async def _keep_up(self, org: str, resident: _Resident) -> None:
        with log_failures("index upkeep"):
            try:
                if resident.tainted or resident.wasteful:
                    await self._rebuild(org, resident)
                await self._link(resident.working_set)
            finally:
                if resident.upkeep is asyncio.current_task():
                    resident.upkeep = None
            self._changed(org, resident)

    async def _rebuild(self, org: str, resident: _Resident) -> None:
        """Neither USearch nor the postings give back a removed row's space, so both are made again and swapped in."""
        fresh = await asyncio.to_thread(self._loader.from_store, org)
        await self._link(fresh)
        await asyncio.to_thread(self._loader.catch_up, org, fresh)  # So that little is left for the loop to apply.
        async with self._locks[org]:
            await self._catch_up(org, fresh)
            resident.working_set, resident.tainted = fresh, False
            resident.saved_change = resident.saved_work = 0

    async def _link(self, working_set: WorkingSet) -> None:
        vectors = working_set.collection.vectors
        while vectors.unlinked:
            await self._in_order(partial(vectors.link, 4 if pacing.contested() else 32))
            if pacing.contested():
                await asyncio.sleep(0.001)

    def _save(self, org: str, resident: _Resident) -> asyncio.Future[None]:
        job = self._loader.saving(org, resident.working_set) if resident.unsaved else lambda: None
        resident.saved_change, resident.saved_work = resident.working_set.change, resident.work
        return self._in_order(log_failures("snapshot")(job))

    def _in_order(self, job: Callable[[], None]) -> asyncio.Future[None]:
        return asyncio.get_running_loop().run_in_executor(self._thread, job)
