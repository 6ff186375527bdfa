"""Work on the store as a whole: backups, compaction, and embedding again for a new model. Owned by the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import structlog

from hived.config import Settings
from hived.domain.clock import DAY, HOUR, Clock
from hived.domain.memory import Passages, Stored
from hived.embedding.embedder import Embedder
from hived.indexing.indexer import Indexer
from hived.memories.ledger import Ledger
from hived.memories.passages import embed_passages
from hived.memories.writer import Writer
from hived.store import backup, memories, vectors
from hived.store.database import Sql
from hived.store.transactions import Store

_REEMBEDDED_AT_ONCE = 500
_log = structlog.get_logger()


class Maintenance:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        writer: Writer,
        embedder: Embedder,
        indexer: Indexer,
        clock: Clock,
    ) -> None:
        self._settings = settings
        self._store = store
        self._writer = writer
        self._embedder = embedder
        self._indexer = indexer
        self._clock = clock
        self._copying = asyncio.Lock()
        self.progress = ""

    async def back_up(self, target: Path) -> int:
        return await asyncio.shield(self._back_up(target))

    async def _back_up(self, target: Path) -> int:
        async with self._copying:
            return await asyncio.to_thread(backup.back_up, self._store.database, self._settings.data_dir, target)

    async def compact(self) -> tuple[int, int]:
        """Returns the store's size before and after."""
        return await asyncio.shield(self._compact())

    async def _compact(self) -> tuple[int, int]:
        async with self._copying:
            started, before = self._clock(), await asyncio.to_thread(self._store.database.size_bytes)
            # On the writer's thread, so that it sees every forget that is dated before `started`.
            for org in await self._store.transact(memories.orgs_with_erasures):
                await self._indexer.purge(org)
            await asyncio.to_thread(self._store.database.compact, partial(memories.note_compaction, started=started))
            after = await asyncio.to_thread(self._store.database.size_bytes)
        _log.info("compacted", bytes_before=before, bytes_after=after)
        return before, after

    async def compact_if_due(self) -> None:
        """Called hourly, it erases forgotten text within a day."""
        if (
            self._settings.compact_daily
            and self._clock() - await self._store.read(memories.erasure_pending_since) >= DAY - HOUR
        ):
            await self.compact()

    async def in_turn(self, hourly: Callable[[], Awaitable[None]]) -> None:
        """Does the hourly work, unless another replica has begun it within the hour."""

        def take_turn(sql: Sql) -> bool:
            now = self._clock()
            if is_due := abs(now - int(sql.fact("tidy_time") or 0)) > HOUR * 9 // 10:
                sql.set_fact("tidy_time", str(now))
            return is_due

        if not self._store.database.shared or await self._store.transact(take_turn):
            await hourly()

    async def reembed(self) -> None:
        """Gives every memory this model's vectors. Run it before serving. Each batch commits, so it can be stopped."""
        encoder = self._embedder.encoder
        # It writes only when there is news, so that a daemon can start on a full disk.
        if await self._store.read(vectors.fingerprint) != encoder.fingerprint:
            await self._store.transact(lambda sql: vectors.adopt_model(sql, encoder.name, encoder.fingerprint))
        elif await self._store.read(vectors.model_name) != encoder.name:  # The same model, in another place.
            await self._store.transact(lambda sql: vectors.rename_model(sql, encoder.name))
        if not await self._store.read(vectors.may_be_stale):
            return
        stale = await self._store.read(lambda sql: vectors.count_stale(sql, self._embedder.model))
        total, done, log_due = sum(stale.values()), 0, 0.0
        for org in stale:
            await self._indexer.drop(org)
            while rows := await self._store.read(
                partial(vectors.stale, org=org, model=self._embedder.model, limit=_REEMBEDDED_AT_ONCE)
            ):
                self.progress = f"embedding the memories again for a new model ({100 * done // total}% done)"
                if time.monotonic() > log_due:
                    _log.info("embedding again for a new model", model=encoder.name, done=done, total=total)
                    log_due = time.monotonic() + 5
                passages = await embed_passages(self._embedder, org, [row.memory.content for row in rows])
                await self._writer.write(org, partial(_replace_passages, rows, passages))
                done += len(rows)
        if total:
            _log.info("embedded again for a new model", done=done, total=total)
        self.progress = ""
        await self._store.transact(vectors.note_none_stale)

    async def close(self) -> None:
        async with self._copying:
            pass


def _replace_passages(rows: list[Stored], passages: list[Passages], ledger: Ledger) -> None:
    ledger.prefetch(ids=[row.memory.id for row in rows])
    for row, its_passages in zip(rows, passages, strict=True):
        # A replica that finished first is serving, and may have changed or forgotten it.
        if ledger.get(row.memory.id) == row:
            ledger.put(Stored(row.memory, its_passages))
