"""The open indexes: opening each at its first use, and following the store. Owned by the owner's event loop.

An index that has been published holds every acknowledged write. One that cannot follow the store is closed.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from hived import metrics, pacing
from hived.domain.commit import Commit
from hived.domain.memory import NEVER
from hived.index import files
from hived.index.manifest import Edit, Manifest
from hived.index.searcher import Searcher
from hived.index.searchers import Searchers
from hived.indexing.loader import Loader
from hived.indexing.upkeep import Stopped, Threads, Upkeep
from hived.jobs import log_failures

_INDEX_SECONDS = metrics.STAGE_SECONDS.labels("index")
_ON_THE_LOOP_CHARS = 2_000  # So much text is indexed sooner than a thread wakes twice.


@dataclass
class _Opening:
    task: asyncio.Task[None] = field(init=False)
    is_slow: asyncio.Event = field(default_factory=asyncio.Event)  # It has many rows to index.
    is_following: bool = False  # It has nearly caught up, and writes wait for it.
    is_stopping: bool = False


class Indexer:
    def __init__(self, loader: Loader, limit_bytes: int) -> None:
        self.searchers = Searchers(loader.root, limit_bytes, self.open)
        # Told of each index that opens, of each edit, and with None of each that closes.
        self.on_publish: list[Callable[[str, Manifest | Edit | None], None]] = [self.searchers.apply]
        # Off until every vector in the store is this model's.
        self.opens_on_write = False
        self._loader = loader
        self._upkeep: dict[str, Upkeep] = {}
        self._openings: dict[str, _Opening] = {}
        # `_following` orders an index's writes, and `_lifecycle` its opening, purging and closing.
        self._following: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._lifecycle: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._threads = Threads(
            ThreadPoolExecutor(2, "merge"),
            ThreadPoolExecutor(1, "link", initializer=partial(pacing.lower_priority, 15)),
        )
        manifests = self.searchers.manifests
        metrics.OPEN_INDEXES.set_function(lambda: len(manifests))
        metrics.INDEX_ROWS.set_function(lambda: sum(manifest.live_rows for manifest in list(manifests.values())))
        metrics.INDEX_BYTES.set_function(lambda: self.searchers.mapped_bytes)

    @property
    def opened(self) -> list[str]:
        return list(self._upkeep)

    async def open(self, org: str) -> None:
        """Returns once the index is published. If its files have been touched since, it is opened again."""
        if self.searchers.current(org) is None:
            await asyncio.shield(self._opening(org).task)

    async def searcher_unless_slow(self, org: str) -> Searcher | None:
        """None if the index is not open, and has many rows to take in first."""
        if self.searchers.current(org) is None:
            opening = self._opening(org)
            slow = asyncio.create_task(opening.is_slow.wait())
            try:
                await asyncio.wait([opening.task, slow], return_when=asyncio.FIRST_COMPLETED)
            finally:
                slow.cancel()
        return self.searchers.current(org)

    def is_behind(self, org: str, change: int) -> bool:
        """Whether the index is in use, and has yet to take in that change."""
        manifest = self.searchers.manifests.get(org)
        return manifest.change < change if manifest else org in self._openings

    async def follow(self, org: str, commit: Commit | None = None, *, up_to: int = NEVER) -> None:
        """Takes in a commit, or else what the store holds, unless the index has reached `up_to`. Never fails."""
        manifests, opening = self.searchers.manifests, self._openings.get(org)
        if org not in manifests and not (opening and opening.is_following):
            if commit and self.opens_on_write:
                self._opening(org)
            return
        async with self._following[org]:
            if org in manifests and manifests[org].change < (commit.change if commit else up_to):
                with log_failures("follow"):
                    try:
                        with _INDEX_SECONDS.time():
                            await self._follow(org, commit)
                    except BaseException:
                        self._withdraw(org)
                        raise

    async def purge(self, org: str) -> None:
        """Leaves nothing that has been forgotten in the index's files. Recalls and writes go on meanwhile."""
        if not (org in self._upkeep or org in self._openings or (self._loader.root / org).exists()):
            return
        try:
            await self.open(org)
            await self.follow(org)
            async with self._lifecycle[org]:
                async with self._following[org]:
                    job = await self._upkeep[org].start_purge()
                await job
        except Exception:  # noqa: BLE001 - whatever went wrong, deleting the files keeps the promise.
            await self.drop(org)

    async def drop(self, org: str) -> None:
        self._interrupt(org)
        async with self._lifecycle[org]:
            await self._close(org, save=False)
            await asyncio.to_thread(self._loader.delete, org)

    async def delete_strays(self) -> None:
        await asyncio.to_thread(self._loader.delete_strays)

    async def close_all(self) -> None:
        """Each index is checked against the store when it is next used."""
        for org in {*self._upkeep, *self._openings}:
            self._interrupt(org)
            async with self._lifecycle[org]:
                await self._close(org, save=True)

    async def close(self) -> None:
        self.opens_on_write = False
        await self.close_all()
        for threads in self._threads:
            threads.shutdown()

    def _opening(self, org: str) -> _Opening:
        if org not in self._openings:
            opening = self._openings[org] = _Opening()
            opening.task = asyncio.create_task(self._open(org, opening))
            # Whoever waits for it is told of a failure, and the next call tries again.
            opening.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._openings[org]

    async def _open(self, org: str, opening: _Opening) -> None:
        loop, folder = asyncio.get_running_loop(), self._loader.root / org

        def progress() -> None:
            loop.call_soon_threadsafe(opening.is_slow.set)
            if opening.is_stopping:
                raise Stopped

        try:
            async with self._lifecycle[org]:
                await self._close(org, save=False)
                with metrics.STAGE_SECONDS.labels("load").time():
                    manifest = await asyncio.to_thread(self._loader.open, org, progress)
                opening.is_following = True
                async with self._following[org]:
                    changes = await asyncio.to_thread(self._loader.changes, org, manifest.change, progress)
                    if changes.change != manifest.change:
                        manifest = manifest.edited(changes.as_edit(Searcher(manifest, folder)))
                    publish = partial(self._publish, org)
                    self._upkeep[org] = Upkeep(org, folder, self._loader.stamp, self.searchers, publish, self._threads)
                    publish(manifest)
                    self._upkeep[org].note_write()
        finally:
            del self._openings[org]

    async def _follow(self, org: str, commit: Commit | None) -> None:
        since = self.searchers.manifests[org].change
        if commit is None or commit.change != since + 1:
            changes = await asyncio.to_thread(self._loader.changes, org, since, lambda: None)
        elif len(commit.rows) <= 2 and sum(len(row.memory.content) for row in commit.rows) <= _ON_THE_LOOP_CHARS:
            changes = self._loader.committed(commit)
        else:
            changes = await asyncio.to_thread(self._loader.committed, commit)
        if changes.change != since:
            if (searcher := self.searchers.current(org)) is None:
                raise files.Damaged("an index's file has been changed or deleted")
            self._publish(org, changes.as_edit(searcher))
            self._upkeep[org].note_write()

    def _interrupt(self, org: str) -> None:
        """Has whatever holds the organisation's `_lifecycle` lock end soon."""
        if opening := self._openings.get(org):
            opening.is_stopping = True
        if upkeep := self._upkeep.get(org):
            upkeep.interrupt()

    def _withdraw(self, org: str) -> None:
        if org in self.searchers.manifests:
            self._upkeep[org].interrupt()
            self._publish(org, None)

    async def _close(self, org: str, *, save: bool) -> None:
        if upkeep := self._upkeep.get(org):
            await upkeep.stop()
            async with self._following[org]:
                if save and org in self.searchers.manifests:
                    with log_failures("index upkeep"):
                        await upkeep.save()
                self._withdraw(org)
                del self._upkeep[org]

    def _publish(self, org: str, news: Manifest | Edit | None) -> None:
        for tell in self.on_publish:
            tell(org, news)
