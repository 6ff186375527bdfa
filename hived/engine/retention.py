"""Pruning, and the record of use that it depends on. Owned by the event loop."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from hived.engine.core import Core
from hived.engine.jobs import log_failures
from hived.engine.ledger import Ledger
from hived.engine.memories import Memories
from hived.memory import Memory
from hived.store import accounts, memories, retention
from hived.store.database import Sql

_SAMPLE = 20
# Small enough that the working set follows each commit within a fraction of a recall.
_PRUNED_AT_ONCE = 500
_MARKED_AT_ONCE = 1_000


class Usage:
    """Which memories have been recalled since the store was last told. A recall only adds to a set."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._serials: defaultdict[str, set[int]] = defaultdict(set)
        self._times: dict[str, int] = {}
        self._flushing = asyncio.Lock()

    def note(self, org: str, serials: Sequence[int]) -> None:
        if serials:
            self._serials[org].update(serials)
            self._times[org] = self._core.clock()

    async def flush(self) -> None:
        async with self._flushing:
            for org in list(self._serials):
                serials, time = sorted(self._serials.pop(org)), self._times.pop(org)
                try:
                    for start in range(0, len(serials), _MARKED_AT_ONCE):
                        some = serials[start : start + _MARKED_AT_ONCE]
                        await self._core.transact(partial(retention.mark_used, org=org, serials=some, time=time), org)
                except BaseException:
                    self.note(org, serials)
                    raise


class Pruner:
    def __init__(self, core: Core, usage: Usage, its_memories: Memories) -> None:
        self._core = core
        self._usage = usage
        self._memories = its_memories

    async def prune(self, org: str, *, dry_run: bool = False) -> tuple[dict[str, int], list[Memory]]:
        """Returns how many were pruned for each reason, and the first few."""
        core = self._core
        await self._usage.flush()

        def survey(sql: Sql) -> tuple[dict[str, int], list[Memory], bool]:
            now = core.clock()
            lapsed, _ = memories.page(sql, org, retention.past_restoring(now), "written", None, 1)
            return *retention.survey(sql, org, accounts.retention(sql, org), now, _SAMPLE), bool(lapsed)

        def prune_some(ledger: Ledger) -> list[str]:
            rules = accounts.retention(ledger.sql, org)
            return retention.prune(ledger.sql, org, rules, ledger.now, ledger.change, _PRUNED_AT_ONCE)

        due, sample, any_lapsed = await core.read(survey)
        if dry_run:
            return due, sample
        pruned: Counter[str] = Counter()
        while due and (reasons := await core.writer.write(org, prune_some)):
            pruned.update(reasons)
            if core.pacer.contested:
                await asyncio.sleep(0.02)
        if any_lapsed:
            await self._memories.erase(org, retention.past_restoring(core.clock()))
        return dict(pruned), sample

    async def prune_all(self) -> None:
        for org in await self._core.read(accounts.orgs):
            with log_failures("prune"):
                await self.prune(org.id)
        await self._core.transact(lambda sql: retention.drop_old_bookkeeping(sql, self._core.clock()))
