"""The engine's features and their background jobs. Owned by the event loop."""

import asyncio
from functools import partial

from hived.engine.accounts import Accounts
from hived.engine.core import Core
from hived.engine.footprint import Footprint
from hived.engine.jobs import log_failures, repeat
from hived.engine.maintenance import Maintenance
from hived.engine.memories import Memories
from hived.engine.recall.recaller import Recaller
from hived.engine.retention import Pruner, Usage
from hived.engine.sessions import Sessions
from hived.engine.vaults.operations import Vaults
from hived.engine.workspaces.operations import Workspaces


class Engine:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.accounts = Accounts(core)
        self.memories = Memories(core)
        self.usage = Usage(core)
        self.recaller = Recaller(core, self.usage)
        self.pruner = Pruner(core, self.usage, self.memories)
        self.maintenance = Maintenance(core)
        self.sessions = Sessions(core, self.memories)
        self.vaults = Vaults(core)
        self.workspaces = Workspaces(core, self.vaults)
        self.accounts.on_delete += [self.workspaces.drop, self.vaults.drop]
        self._jobs: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Returns when it can serve."""
        await self.maintenance.reembed()
        await self.vaults.start()
        self.workspaces.start()
        self._jobs = [
            asyncio.create_task(repeat("record use", 30, self.usage.flush)),
            asyncio.create_task(repeat("snapshot", 30, self.core.working_sets.save_snapshots)),
            asyncio.create_task(repeat("shrink", 5, Footprint(self.core.database).shrink)),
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
        await self.core.close()
