"""One organisation's vaults as they stand in memory: the list, and each source's status. Owned by the event loop.

Memory only mirrors the store: each change ends by reading the list back, in the same transaction.
"""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import structlog

from hived import metrics
from hived.domain.clock import HOUR, SECOND, Clock
from hived.domain.errors import HivedError
from hived.embedding.embedder import Embedder
from hived.logs import describe
from hived.payload.tokens import TokenCounter
from hived.store import accounts
from hived.store.database import Sql
from hived.store.transactions import Store
from hived.vaults.access import Access
from hived.vaults.index import VaultIndex
from hived.vaults.records import Listing, Records, no_such_vault
from hived.vaults.source import FetchFailed, Source, Status
from hived.vaults.tables import Cached

T = TypeVar("T")

FIRST_RETRY = 60 * SECOND
MAX_FETCHES = 8

_log = structlog.get_logger()


class Section(NamedTuple):
    text: str = ""
    tokens: int = 0
    attached: int = 0
    omitted: int = 0


@dataclass(eq=False)
class Vault:
    """A source, with what is known of its text."""

    source: Source
    cached: Cached | None = None
    error: str = ""
    failures: int = 0
    retry_time: int = 0
    fetching: asyncio.Task[None] | None = None
    indexing: asyncio.Task[None] | None = None
    # As the last fetch's `Copy` gave them.
    skipped: Mapping[int, str] = field(default_factory=dict)
    unfinished: bool = False
    audit_time: int = 0  # When a fetch last asked whether unchanged files may still be read.

    @property
    def stale_since(self) -> int:
        """When the copy was fetched, if a later fetch has failed. Otherwise 0."""
        return self.cached.fetch_time if self.cached and self.error else 0

    def fail(self, error: str, now: int, retry_after_s: float | None) -> None:
        """Retries slow down, so that a wrong reference cannot use up a host's rate limit."""
        wait = max(FIRST_RETRY << self.failures, (retry_after_s or 0) * SECOND)
        self.error, self.retry_time = error, now + int(min(wait, HOUR))
        self.failures += 1

    def is_backing_off(self, now: int) -> bool:
        return bool(self.error) and now < self.retry_time


class OrgVaults:
    def __init__(
        self,
        org: str,
        access: Access,
        store: Store,
        embedder: Embedder,
        counter: TokenCounter,
        clock: Clock,
        indexing_slots: asyncio.Semaphore,
    ) -> None:
        self.org, self.access = org, access
        self.store, self.embedder, self.counter, self.clock = store, embedder, counter, clock
        self.indexing_slots = indexing_slots  # Limits splitting and indexing at once, across every organisation.
        self.by_id: dict[str, Vault] = {}  # In the order added.
        self.index: VaultIndex | None = None
        self.searched = False  # Since the last hourly pass.
        self.sections: dict[tuple[tuple[Vault, int], ...], Section] = {}  # By their vaults, and how stale each is.
        self.fetch_slots = asyncio.Semaphore(MAX_FETCHES)
        self._change = 0
        self._changing = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()

    def vault(self, source_id: str) -> Vault:
        if source_id not in self.by_id:
            raise no_such_vault()
        return self.by_id[source_id]

    def entitled(self, agent: str) -> list[Vault]:
        """The agent's vaults, in the order added. A place that was added twice, for different agents, counts once."""
        found: dict[object, Vault] = {}
        for vault in self.by_id.values():
            if vault.source.reaches(agent):
                found.setdefault(vault.source.pointer, vault)
        return list(found.values())

    def is_embedded(self, vault: Vault) -> bool:
        return vault.cached is not None and vault.cached.model == self.embedder.model

    def status(self, vault: Vault) -> Status:
        if vault.error:
            return "stale" if vault.cached else "unavailable"
        return "ready" if self.is_embedded(vault) and not vault.unfinished else "pending"

    async def change(self, work: Callable[[Records], T]) -> T:
        """Commits `work` and updates the list in memory, even if the caller gives up in between."""

        def run(sql: Sql) -> tuple[T, Listing, int]:
            records = Records(sql, self.org, self.clock())
            before, result, after = records.listing(), work(records), records.listing()
            if after != before:
                accounts.note_vault_change(sql, self.org)
            return result, after, accounts.vault_change(sql, self.org)

        async def commit_and_mirror() -> T:
            async with self._changing:
                result, listing, self._change = await self.store.transact(run, self.org)
                self._mirror(listing)
            return result

        return await asyncio.shield(self._start(commit_and_mirror()))

    async def catch_up(self, change: int) -> None:
        """Reloads the list if another replica has changed it. `change` is the number of its latest change."""

        def read(sql: Sql) -> tuple[Listing, int]:
            return Records(sql, self.org, self.clock()).listing(), accounts.vault_change(sql, self.org)

        if change != self._change:
            async with self._changing:
                if change != self._change:
                    listing, self._change = await self.store.read(read)
                    self._mirror(listing)

    async def due(self) -> list[Vault]:
        """The vaults for the hourly pass: all but those that another replica's pass has just brought up to date."""
        if not self.store.database.shared:
            return list(self.by_id.values())
        with suppress(HivedError):  # The fetches will meet the same failure, and show it.
            await self.catch_up(await self.store.read(lambda sql: accounts.vault_change(sql, self.org)))
        recently = self.clock() - HOUR * 9 // 10
        return [
            vault
            for vault in self.by_id.values()
            if not (vault.cached and vault.cached.fetch_time > recently and self.is_embedded(vault))
        ]

    def background(self, job: str, work: Callable[[], Coroutine[Any, Any, None]], vault: Vault) -> asyncio.Task[None]:
        """Starts work whose failure becomes the vault's error."""

        async def guarded() -> None:
            try:
                await work()
            except Exception as error:  # noqa: BLE001 - nobody awaits this, and the vault shows the failure.
                # Another library's message could quote the URL or the text.
                known = error if isinstance(error, HivedError) else HivedError("It could not be read as text.")
                vault.fail(str(known), self.clock(), known.retry_after_s)
                if isinstance(error, FetchFailed):
                    # A source that is down is the organisation's to fix, so it stays out of the operator's alerts.
                    _log.info("vault failed", vault=vault.source.id)
                else:
                    metrics.BACKGROUND_FAILURES.labels(job).inc()
                    _log.error("background job failed", job=job, vault=vault.source.id, **describe(error))

        return self._start(guarded())

    def loaded_index(self) -> VaultIndex:
        self.index = self.index or VaultIndex()
        return self.index

    def unload_if(self, wanted: bool) -> None:
        """Frees the index, unless it is being built. The next search loads it from the store."""
        if wanted and not any(is_running(vault.indexing) for vault in self.by_id.values()):
            self.index = None

    def close(self) -> list[asyncio.Task[Any]]:
        """Returns the cancelled tasks."""
        self.by_id, self.sections, self.index = {}, {}, None
        return [task for task in self._tasks if task.cancel()]

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _mirror(self, listing: Listing) -> None:
        gone, self.by_id = self.by_id, {}
        for source in listing.sources:
            vault = self.by_id[source.id] = gone.pop(source.id, Vault(source))
            cached = listing.copies.get(source.id)
            cached = cached if cached and self.access.still_grants(cached.grants) else None
            if (cached and cached.digest) != (vault.cached and vault.cached.digest):
                self.sections = {}
            if cached and cached.fetch_time > (vault.cached.fetch_time if vault.cached else 0):
                vault.error = ""  # Another replica's fetch counts too.
            if vault.cached and not cached:
                self._drop_text(vault)
            vault.source, vault.cached = source, cached
        for vault in gone.values():
            if vault.fetching:
                vault.fetching.cancel()
            self._drop_text(vault)
        self.unload_if(self.index is not None and self.index.is_mostly_removed)

    def _drop_text(self, vault: Vault) -> None:
        self.sections = {}
        if vault.indexing:
            vault.indexing.cancel()
            vault.indexing = None
        if self.index:
            self.index.remove(vault.source.id, self.index.passages(vault.source.id))


def is_running(task: asyncio.Task[None] | None) -> bool:
    return task is not None and not task.done()
