"""The owner's features, wired together, and their background jobs. Owned by the event loop."""

import asyncio
from functools import partial

from hived.accounts.operations import Accounts
from hived.api.admin import AdminService
from hived.api.memories import MemoryService
from hived.api.recalls import HandoffService, RecallService
from hived.api.replies import make_record
from hived.api.sessions import SessionService
from hived.api.vaults import VaultService
from hived.api.workspaces import WorkspaceService
from hived.config import MIB, Settings
from hived.daemon.footprint import Footprint
from hived.domain.clock import Clock
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import Encoder
from hived.indexing.indexer import Indexer
from hived.indexing.loader import INDEX_FOLDER, Loader
from hived.jobs import log_failures, repeat
from hived.maintenance.maintenance import Maintenance
from hived.memories.operations import Memories
from hived.memories.retention import Pruner
from hived.memories.writer import Writer
from hived.payload.tokens import TokenCounter
from hived.recall.calibration import calibrate
from hived.recall.handoff import Handoffs
from hived.recall.recaller import Recaller
from hived.recall.usage import Usage, UsageRecorder
from hived.runs.operations import Sessions
from hived.store.database import Database
from hived.store.transactions import Store
from hived.vaults.operations import Vaults
from hived.workspaces.operations import Workspaces
from hived.workspaces.records import Sharing


class Owner:
    def __init__(
        self, settings: Settings, database: Database, encoder: Encoder, counter: TokenCounter, clock: Clock
    ) -> None:
        self.counter = counter
        self.calibration = calibration = calibrate(encoder)
        self.store = store = Store(database)
        self.embedder = embedder = Embedder(encoder, cache_bytes=settings.cache_mib * MIB, threads=settings.threads)
        loader = Loader(database, settings.data_dir / INDEX_FOLDER, encoder.fingerprint, counter, make_record, clock)
        self.indexer = indexer = Indexer(loader, settings.working_set_mib * MIB)
        self.writer = writer = Writer(store, clock, embedder.model, indexer.follow)
        self.accounts = Accounts(store, settings.data_dir, clock)
        self.memories = Memories(store, writer, embedder, indexer, calibration, clock)
        self.recent_usage = usage = Usage()
        self.usage = UsageRecorder(store, usage, clock)
        self.recaller = Recaller(embedder.questions, indexer.searchers, calibration, counter, usage, clock)
        self.pruner = Pruner(store, writer, clock, self.usage)
        self.maintenance = Maintenance(settings, store, writer, embedder, indexer, clock)
        self.sessions = Sessions(settings, store, self.memories, clock)
        self.vaults = Vaults(settings, store, embedder, counter, clock, Sharing)
        self.workspaces = Workspaces(store, self.vaults, clock)
        self.accounts.on_delete += [embedder.clear, self.workspaces.drop, self.vaults.drop, indexer.drop]
        self.services = (
            MemoryService(self.memories, clock),
            RecallService(self.recaller),
            HandoffService(Handoffs(store, counter, make_record, usage, clock)),
            AdminService(self.accounts, self.memories, self.pruner, self.maintenance, embedder, clock),
            SessionService(self.sessions),
            VaultService(self.vaults, self.recaller, calibration),
            WorkspaceService(self.workspaces),
        )
        self._jobs: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Returns when it can serve."""
        await self.indexer.delete_strays()
        await self.maintenance.reembed()
        self.indexer.opens_on_write = True
        await self.vaults.start()
        self.workspaces.start()
        self._jobs = [
            asyncio.create_task(repeat("record use", 30, self.usage.flush)),
            asyncio.create_task(repeat("shrink", 5, Footprint(self.store.database).shrink)),
            # Soon after the start, or a daemon that is restarted often would never do it.
            asyncio.create_task(repeat("tidy", 3_600, partial(self.maintenance.in_turn, self.tidy), first_s=60)),
        ]

    async def tidy(self) -> None:
        await self.pruner.prune_all()
        await self.maintenance.compact_if_due()

    async def close(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        with log_failures("record use"):
            await self.usage.flush()
        await self.sessions.close()
        await self.workspaces.close()
        await self.vaults.close()
        await self.maintenance.close()
        await self.writer.close()
        self.store.close()
        await self.indexer.close()
        self.embedder.close()
