"""Reading memories from the store, as far as the caller's key may see them. Owned by the event loop."""

from dataclasses import replace

from hived.domain.accounts import Key
from hived.domain.clock import Clock
from hived.domain.errors import Unavailable
from hived.domain.memory import Filter, Memory
from hived.memories.versions import no_such_memory
from hived.store import accounts, exports, memories
from hived.store.census import Census, census
from hived.store.conditions import all_of, matching
from hived.store.database import Sql
from hived.store.exports import Moment
from hived.store.memories import Page
from hived.store.transactions import Store

# Where an export goes on from: its moment's two numbers, and the last position that it gave. Empty at either end.
ExportPosition = tuple[int, ...]


class Reader:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    async def get(self, caller: Key, memory_id: str) -> Memory:
        return await self._store.read(lambda sql: self._get(sql, caller, memory_id))

    async def listing(self, caller: Key, wanted: Filter, state: str, after: int | None, size: int) -> Page:
        where = matching(_seen_by(caller, wanted), state=state, now=self._clock())
        return await self._store.read(lambda sql: memories.page(sql, caller.org, where, "serial DESC", after, size))

    async def count(self, caller: Key, wanted: Filter, state: str) -> int:
        where = matching(_seen_by(caller, wanted), state=state, now=self._clock())
        return await self._store.read(lambda sql: memories.count(sql, caller.org, where))

    async def history(self, caller: Key, memory_id: str, after: int | None, size: int) -> Page:
        def read(sql: Sql) -> Page:
            return memories.history(sql, caller.org, self._get(sql, caller, memory_id), self._clock(), after, size)

        return await self._store.read(read)

    async def export(
        self, caller: Key, wanted: Filter, position: ExportPosition, size: int
    ) -> tuple[list[Memory], ExportPosition]:
        org, now = caller.org, self._clock()
        where = matching(_seen_by(caller, wanted), now=now)
        if not position:
            # An export of one page needs nothing kept for it.
            found, after = await self._store.read(lambda sql: memories.page(sql, org, where, "written", None, size))
            if after is None:
                return found, ()
            moment, after = await self._begin_export(org, now), None
        else:
            moment, after = Moment(*position[:2]), position[2]
        if caller.user:
            where = all_of(where, exports.not_moved_away(org, caller.user, moment))
        found, last = await self._store.read(lambda sql: exports.page(sql, org, where, moment, now, after, size))
        return found, () if last is None else (*moment, last)

    async def census(self, caller: Key) -> Census:
        where, now = matching(_seen_by(caller, Filter())), self._clock()
        return await self._store.read(lambda sql: census(sql, caller.org, where, now))

    def _get(self, sql: Sql, caller: Key, memory_id: str) -> Memory:
        memory = memories.get(sql, caller.org, memory_id, self._clock())
        if memory is None or not caller.sees(memory.user):
            raise no_such_memory()
        return memory

    async def _begin_export(self, org: str, now: int) -> Moment:
        try:
            return await self._store.transact(lambda sql: exports.begin(sql, org, now), org)
        except Unavailable:
            # A store on a full disk must still be exported, and nothing can change in it meanwhile.
            return Moment((await self._store.read(lambda sql: accounts.org(sql, org))).change, 0)


def _seen_by(caller: Key, wanted: Filter) -> Filter:
    """A key that is bound to a user, and names none, reads that user's memories and the shared ones."""
    user = caller.user_to_read(wanted.user)
    return replace(wanted, user=user, as_recalled=wanted.as_recalled or user != wanted.user)
