"""Forgetting, by id and by filter. Owned by the event loop."""

from dataclasses import fields, replace
from functools import partial

from hived.domain.accounts import Key
from hived.domain.clock import Clock
from hived.domain.errors import InvalidArgument
from hived.domain.memory import Filter, digest
from hived.embedding.embedder import Embedder
from hived.memories import previews, versions
from hived.memories.ledger import Ledger
from hived.memories.writer import Writer
from hived.store import accounts, memories
from hived.store.conditions import EVERYTHING, all_of, having_id, matching, unchanged_since
from hived.store.database import Sql, Where
from hived.store.transactions import Store


class Forgetter:
    def __init__(self, store: Store, writer: Writer, embedder: Embedder, clock: Clock) -> None:
        self._store = store
        self._writer = writer
        self._embedder = embedder
        self._clock = clock

    async def forget(
        self,
        caller: Key,
        memory_id: str,
        request_id: str = "",
        *,
        expected_update_time: int | None = None,
        dry_run: bool = False,
    ) -> int:
        """Returns how many versions went. An expired memory is hidden, but can still be forgotten."""

        def doomed(ledger: Ledger) -> tuple[list[int], Where]:
            memory = versions.changeable(ledger, memory_id, caller, even_expired=True).memory
            versions.require_unchanged(memory, expected_update_time)
            history = ledger.sql.among("memories", caller.org, "history_id", [memory.history_id]) or EVERYTHING
            within = all_of(history, _bounds(caller))
            return memories.with_predecessors(ledger.sql, caller.org, having_id(memory_id), within), within

        def forget(ledger: Ledger) -> int:
            return _erase(ledger, *doomed(ledger), caller, target=memory_id)

        def act(ledger: Ledger) -> int:
            return int(ledger.once(request_id, partial(digest, "forget", memory_id), partial(forget, ledger)))

        if dry_run:
            now, model = self._clock(), self._embedder.model
            return len(await self._store.read(lambda sql: doomed(Ledger(sql, caller.org, now, model))[0]))
        return await self._writer.write(caller.org, act)

    async def preview(self, caller: Key, wanted: Filter) -> tuple[int, str]:
        """How many versions `forget_many` would take, and the token that holds it to those."""
        where = _selection(caller, wanted)

        def count(sql: Sql) -> tuple[int, str]:
            serials = memories.with_predecessors(sql, caller.org, where, _bounds(caller))
            return len(serials), previews.token(accounts.org(sql, caller.org).change, 0, where)

        return await self._store.read(count)

    async def forget_many(self, caller: Key, wanted: Filter, request_id: str, preview_token: str) -> int:
        where, within = _selection(caller, wanted), _bounds(caller)
        if preview_token:
            change, _ = previews.read(preview_token, where, "is from a dry run with other filters")
            within = all_of(within, unchanged_since(change))
        used = ", ".join(field.name for field in fields(Filter) if getattr(wanted, field.name) != field.default)

        def forget(ledger: Ledger) -> int:
            return _erase(
                ledger, memories.with_predecessors(ledger.sql, caller.org, where, within), within, caller, detail=used
            )

        def act(ledger: Ledger) -> int:
            return int(ledger.once(request_id, partial(digest, "forget", repr(where)), partial(forget, ledger)))

        forgotten = await self._writer.write(caller.org, act)
        if wanted.user or caller.user:
            # The cache does not know who asked each question.
            await self._embedder.clear(caller.org)
        return forgotten


def _selection(caller: Key, wanted: Filter) -> Where:
    if wanted == Filter():
        raise InvalidArgument("Give a filter, such as user or source_ref: without one, everything would be forgotten.")
    user, agent, source_ref = caller.names_to_write(wanted.user, wanted.agent, wanted.source_ref)
    highest = min(wanted.max_importance, caller.max_importance)
    return matching(replace(wanted, user=user, agent=agent, source_ref=source_ref, max_importance=highest))


def _bounds(caller: Key) -> Where:
    """A memory's earlier versions may have had other names or a higher importance, and a bound key leaves those."""
    return matching(Filter(caller.agent, caller.source_ref, user=caller.user, max_importance=caller.max_importance))


def _erase(
    ledger: Ledger, serials: list[int], within: Where, caller: Key, *, target: str = "", detail: str = ""
) -> int:
    if serials:
        memories.erase(ledger.sql, caller.org, serials, ledger.change, ledger.now, within)
        versions.log_event(ledger, "forget", caller.id, len(serials), target, detail)
    return len(serials)
