"""The record of use that pruning depends on. Owned by the event loop."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import partial

from hived.domain.clock import Clock
from hived.store import retention
from hived.store.transactions import Store

_MARKED_AT_ONCE = 1_000

Used = Mapping[str, Collection[int]]  # Serials, by organisation.


class Usage:
    """Which memories one process has recalled lately. A recall only adds to a set."""

    def __init__(self) -> None:
        self._serials: defaultdict[str, set[int]] = defaultdict(set)

    def note(self, org: str, serials: Collection[int]) -> None:
        if serials:
            self._serials[org].update(serials)

    def add(self, used: Used) -> None:
        for org, serials in used.items():
            self.note(org, serials)

    def take(self) -> Used:
        taken, self._serials = self._serials, defaultdict(set)
        return taken


class UsageRecorder:
    """Tells the store what the owner and its workers have recalled."""

    def __init__(self, store: Store, usage: Usage, clock: Clock):
        self._store = store
        self._usage = usage
        self.from_workers: Callable[[], Awaitable[list[Used]]] | None = None  # Set by a daemon that has workers.
        self._clock = clock
        self._flushing = asyncio.Lock()

    async def flush(self) -> None:
        async with self._flushing:
            for used in await self.from_workers() if self.from_workers else ():
                self._usage.add(used)
            unrecorded, now = dict(self._usage.take()), self._clock()
            try:
                for org in list(unrecorded):
                    serials = sorted(unrecorded[org])
                    for start in range(0, len(serials), _MARKED_AT_ONCE):
                        some = serials[start : start + _MARKED_AT_ONCE]
                        await self._store.transact(partial(retention.mark_used, org=org, serials=some, time=now), org)
                    del unrecorded[org]
            finally:
                self._usage.add(unrecorded)
