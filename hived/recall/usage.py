"""The record of use that pruning depends on. Owned by the event loop."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from hived.domain.clock import Clock
from hived.store import retention
from hived.store.transactions import Store

_MARKED_AT_ONCE = 1_000


class Usage:
    """Which memories have been recalled since the store was last told. A recall only adds to a set."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._serials: defaultdict[str, set[int]] = defaultdict(set)
        self._times: dict[str, int] = {}
        self._flushing = asyncio.Lock()

    def note(self, org: str, serials: Sequence[int]) -> None:
        if serials:
            self._serials[org].update(serials)
            self._times[org] = self._clock()

    async def flush(self) -> None:
        async with self._flushing:
            for org in list(self._serials):
                serials, time = sorted(self._serials.pop(org)), self._times.pop(org)
                try:
                    for start in range(0, len(serials), _MARKED_AT_ONCE):
                        some = serials[start : start + _MARKED_AT_ONCE]
                        await self._store.transact(partial(retention.mark_used, org=org, serials=some, time=time), org)
                except BaseException:
                    self.note(org, serials)
                    raise
