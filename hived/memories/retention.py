"""Pruning. Owned by the event loop."""

import asyncio
from collections import Counter

from hived import pacing
from hived.domain.clock import Clock
from hived.domain.memory import Memory
from hived.jobs import log_failures
from hived.memories.ledger import Ledger
from hived.memories.operations import Memories
from hived.memories.writer import Writer
from hived.recall.usage import Usage
from hived.store import accounts, memories, retention
from hived.store.database import Sql
from hived.store.transactions import Store

_SAMPLE = 20
# Small enough that the working set follows each commit within a fraction of a recall.
_PRUNED_AT_ONCE = 500


class Pruner:
    def __init__(self, store: Store, writer: Writer, clock: Clock, usage: Usage, its_memories: Memories) -> None:
        self._store = store
        self._writer = writer
        self._clock = clock
        self._usage = usage
        self._memories = its_memories

    async def prune(self, org: str, *, dry_run: bool = False) -> tuple[dict[str, int], list[Memory]]:
        """Returns how many were pruned for each reason, and the first few."""
        await self._usage.flush()

        def survey(sql: Sql) -> tuple[dict[str, int], list[Memory], bool]:
            now = self._clock()
            lapsed, _ = memories.page(sql, org, retention.past_restoring(now), "written", None, 1)
            return *retention.survey(sql, org, accounts.retention(sql, org), now, _SAMPLE), bool(lapsed)

        def prune_some(ledger: Ledger) -> list[str]:
            rules = accounts.retention(ledger.sql, org)
            return retention.prune(ledger.sql, org, rules, ledger.now, ledger.change, _PRUNED_AT_ONCE)

        due, sample, any_lapsed = await self._store.read(survey)
        if dry_run:
            return due, sample
        pruned: Counter[str] = Counter()
        while due and (reasons := await self._writer.write(org, prune_some)):
            pruned.update(reasons)
            if pacing.contested():
                await asyncio.sleep(0.02)
        if any_lapsed:
            await self._memories.erase(org, retention.past_restoring(self._clock()))
        return dict(pruned), sample

    async def prune_all(self) -> None:
        for org in await self._store.read(accounts.orgs):
            with log_failures("prune"):
                await self.prune(org.id)
        await self._store.transact(lambda sql: retention.drop_old_bookkeeping(sql, self._clock()))
