"""What a daemon does because others share its store. Owned by the event loop.

No call is answered before PostgreSQL has confirmed its key and given its organisation's change numbers. So whatever
any replica acknowledged before the call began holds for it, and a replica that is cut off answers nothing.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from typing import Any

import structlog

from hived.accounts.operations import Accounts
from hived.config import Settings
from hived.domain.accounts import Key, hash_of, unknown_key
from hived.domain.clock import Clock
from hived.domain.errors import StartupError, Unavailable
from hived.embedding.embedder import Embedder
from hived.indexing.indexer import Indexer
from hived.jobs import log_failures, repeat
from hived.recall.recaller import Confirmation
from hived.store import accounts, memories, vectors
from hived.store.database import Sql
from hived.store.directory import write_private
from hived.store.key_checker import KeyChecker, KeyQuery, OrgChanges
from hived.store.postgres import Postgres, is_served
from hived.store.transactions import Store
from hived.vaults.operations import Vaults

HEARTBEAT_S = 1.0
SILENCE_S = 10.0
# In the data directory: the number of the last compaction whose forgotten text has left this replica's indexes.
_SCRUBBED_FILE = "scrubbed"
_log = structlog.get_logger()


@asynccontextmanager
async def _running(job: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(job)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


class Replica:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        embedder: Embedder,
        indexer: Indexer,
        account_operations: Accounts,
        vaults: Vaults,
        clock: Clock,
    ) -> None:
        assert isinstance(store.database, Postgres)
        self._settings = settings
        self._store = store
        self._database = store.database
        self._encoder = embedder.encoder
        self._indexer = indexer
        self._accounts = account_operations
        self._vaults = vaults
        self._clock = clock
        self._embedder = embedder
        self._keys: dict[str, Key] = {}  # By hash. A key never changes, but any of these may have been revoked.
        self._checker: KeyChecker

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """Refuses to join a store that is for another model."""
        if await self._store.read(vectors.fingerprint) != self._encoder.fingerprint:
            await self._store.transact(self._claim_model)
        self._checker = await self._connect()
        try:
            await self._follow()
            async with _running(repeat("follow", HEARTBEAT_S, self._follow)):
                yield
        finally:
            self._checker.close()

    async def identify(self, authorization: str | None, *, confirmed: bool) -> Key:
        secret_hash = hash_of(authorization)
        if confirmed or secret_hash not in self._keys:
            latest = await self._catch_up(self._checker.ask(secret_hash), secret_hash)
            await self._vaults.follow(latest.org, latest.vault_change)
        key = self._keys.get(secret_hash) or await self._store.read(lambda sql: accounts.live_key(sql, secret_hash))
        if key is None or key.has_expired(self._clock()):
            raise unknown_key()
        self._keys[secret_hash] = key
        return key

    def confirming(self, authorization: str | None) -> Confirmation:
        secret_hash = hash_of(authorization)
        return partial(self._catch_up, self._checker.ask(secret_hash), secret_hash)

    def watching(self, report: Callable[[bool], Awaitable[None]]) -> AbstractAsyncContextManager[None]:
        """Within this context, reconnects after each loss of PostgreSQL and reports whether it can serve."""

        async def watch() -> None:
            while True:
                await self._until_disconnected()
                _log.error("lost PostgreSQL")
                await report(False)
                await self._reconnect()
                _log.info("PostgreSQL is back")
                await report(True)

        return _running(watch())

    async def _follow(self) -> None:
        """Between calls, brings the open indexes up to date and removes what other replicas have erased."""
        vaults = self._vaults
        if self._checker.closed.is_set():
            return
        loaded = {*self._indexer.opened, *vaults.by_org}
        changes, compaction = await self._store.read(
            lambda sql: (accounts.changes(sql, loaded), memories.last_compaction(sql))
        )
        for org in loaded - changes.keys():
            await self._accounts.unload(org)
        await self._scrub(*compaction)
        for org, change in changes.items():
            await self._indexer.follow(org, up_to=change)

    async def _catch_up(self, query: KeyQuery, secret_hash: str) -> OrgChanges:
        if (latest := await query.result_for(secret_hash)) is None:
            self._keys.pop(secret_hash, None)
            raise unknown_key()
        if self._indexer.is_behind(latest.org, latest.change):
            # A caller that gives up must not leave the index half way.
            await asyncio.shield(self._indexer.follow(latest.org, up_to=latest.change))
        return latest

    async def _scrub(self, compaction: int, orgs: list[str]) -> None:
        """After any replica's compaction, erases forgotten text from this one's index files and embedding cache."""
        scrubbed = 0
        marker = self._settings.data_dir / _SCRUBBED_FILE
        with suppress(FileNotFoundError, ValueError):
            scrubbed = int(marker.read_text())
        if compaction == scrubbed:
            return
        if compaction != scrubbed + 1:  # It missed a compaction, and the store names only the last one's orgs.
            orgs = [org.id for org in await self._store.read(accounts.orgs)]
        for org in orgs:
            await self._embedder.clear(org)
            await self._indexer.purge(org)
        await self._indexer.delete_strays()
        await asyncio.to_thread(write_private, marker, str(compaction))

    async def _until_disconnected(self) -> None:
        """Returns once the connection fails, or a query for a key that nobody has goes unanswered for too long."""
        checker = self._checker
        with suppress(TimeoutError, Unavailable):
            while True:
                await asyncio.wait_for(checker.ask("0").result_for("0"), SILENCE_S)
                with suppress(TimeoutError):
                    await asyncio.wait_for(checker.closed.wait(), HEARTBEAT_S)
        checker.close()

    async def _reconnect(self) -> None:
        while True:
            with log_failures("reconnect"):
                async with asyncio.timeout(2 * SILENCE_S):
                    checker = await self._connect(again=True)
                if checker.server_start != self._checker.server_start:
                    # A standby or a restored server may lack commits, and will give their numbers to others.
                    await self._indexer.close_all()
                self._checker = checker
                return
            await asyncio.sleep(HEARTBEAT_S)

    async def _connect(self, *, again: bool = False) -> KeyChecker:
        checker = await KeyChecker.connect(self._database.conninfo)
        try:
            if again:
                await asyncio.to_thread(self._database.reconnect)
            # Checked after connecting: the checker holds the lock that keeps --change-model out.
            await self._store.read(self._check_model)
        except BaseException:
            checker.close()
            raise
        return checker

    def _claim_model(self, sql: Sql) -> None:
        if (held := vectors.fingerprint(sql)) == self._encoder.fingerprint:
            return
        if held and not self._settings.change_model:
            self._check_model(sql)
        if is_served(sql):
            raise StartupError("Replicas with the store's model are running. Stop them all before --change-model.")
        vectors.adopt_model(sql, self._encoder.name, self._encoder.fingerprint)

    def _check_model(self, sql: Sql) -> None:
        if vectors.fingerprint(sql) != self._encoder.fingerprint:
            raise StartupError(
                f"The store's vectors are from the model {vectors.model_name(sql)}, and this replica's model, "
                f"{self._encoder.name}, is another or another revision. Give it the same --model. To embed every "
                "memory again instead, stop all replicas and start one with --change-model."
            )
