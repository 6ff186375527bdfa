"""A LangGraph store whose items are memories: durable, shared between processes, and searched by the daemon's model."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    validate_op_namespace,
)

from hived_client.adapters import langgraph_items as items
from hived_client.adapters.memory import blocking, name_of
from hived_client.client import Client
from hived_client.errors import Conflict, NotFound
from hived_client.v1.memory_pb2 import Memory

# Items of no user would show in every recall of the organisation, whoever their namespace says they are about.
DEFAULT_USER = "langgraph-store"

_NO_BUDGET = 1_000_000


class HivedStore(BaseStore):
    """Safe across threads. Unlike the other adapters it raises when the daemon fails: a graph relies on its store."""

    supports_ttl = True

    def __init__(
        self,
        client: Client | None = None,
        *,
        user: str | Callable[[], str | None] = DEFAULT_USER,
        fields: list[str] | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        """
        user: whose items these are, or a function that says so at each call. No other user's can be read or changed.
        fields: the paths whose text a query searches, where `put` names none. By default the whole value.
        ttl: LangGraph's `default_ttl`, in minutes, and `refresh_on_read`.
        """
        self._hive = blocking(client).with_options(fail_soft=False)
        self._user, self._fields, self.ttl_config = user or "", fields, ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads do not see its writes, and an item's last write counts."""
        user, ops = name_of(self._user), list(ops)
        for op in ops:
            validate_op_namespace(op)
        results = [self._read(user, op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._put(user, put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _read(self, user: str | None, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(user, op)
        if isinstance(op, SearchOp):
            return self._search(user, op)
        return self._namespaces(user, op) if isinstance(op, ListNamespacesOp) else None

    def _put(self, user: str | None, put: PutOp) -> None:
        key = items.key_of(put.namespace, put.key)
        if put.value is None:
            self._hive.forget_many(user=user, key=key)
            return
        fields = items.to_memory(put, self._fields)
        current = next(self._hive.list(user=user, key=key), None)
        if current is None:
            reply = self._hive.remember(kind="context", user=user, key=key, **fields)
            if not reply.duplicate:
                return
            # Another writer was first, and a duplicate would keep their metadata and expiry.
            current = reply.memory
        try:
            self._hive.update(current.id, **fields)
        except (NotFound, Conflict):  # It has expired, or been deleted or replaced, since it was read.
            self._hive.remember(kind="context", user=user, key=key, **fields)

    def _get(self, user: str | None, get: GetOp) -> Item | None:
        for memory in self._hive.list(user=user, key=items.key_of(get.namespace, get.key)):
            if get.refresh_ttl:
                self._refresh(memory)
            found = items.to_item(memory)
            times = {"created_at": found.created_at, "updated_at": found.updated_at}
            return Item(value=found.value, key=get.key, namespace=get.namespace, **times)
        return None

    def _search(self, user: str | None, search: SearchOp) -> list[SearchItem]:
        """The query's matches come first, with scores. The other items follow without one."""
        pairs, end = items.under(search.namespace_prefix), search.offset + search.limit
        found: dict[str, tuple[Memory, SearchItem]] = {}

        def admit(memories: Iterable[Memory]) -> None:
            for memory in takewhile(lambda _: len(found) < end, memories):
                item = items.to_item(memory)
                if all(items.passes(item.value.get(name), each) for name, each in (search.filter or {}).items()):
                    found.setdefault(memory.id, (memory, item))

        if search.query and search.query.strip():
            limit = None if search.filter else max(end, 1)
            reply = self._hive.recall(
                search.query, user=user, metadata=pairs | items.INDEXED, budget=_NO_BUDGET, limit=limit
            )
            # A recall also sees memories of no user.
            admit(sorted((each for each in reply.memories if each.user), key=lambda each: -each.score))
        if len(found) < end:
            admit(items.oldest_first(self._hive.list(user=user, metadata=pairs)))
        page = list(found.values())[search.offset :]
        for memory, _ in page if search.refresh_ttl else ():
            self._refresh(memory)
        return [item for _, item in page]

    def _namespaces(self, user: str | None, listing: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = listing.match_conditions or ()
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        memories = self._hive.list(user=user, metadata=items.under(tuple(takewhile("*".__ne__, prefix))))
        namespaces = set(map(items.namespace_of, memories))
        kept = {each[: listing.max_depth] for each in namespaces if all(items.matches(each, c) for c in conditions)}
        return sorted(kept)[listing.offset : listing.offset + listing.limit]

    def _refresh(self, memory: Memory) -> None:
        if minutes := memory.metadata.get("ttl_minutes"):
            # If the item has been written since it was read, that write has set its expiry.
            with suppress(NotFound, Conflict):
                self._hive.update(memory.id, ttl=float(minutes) * 60, expected_update_time=memory.update_time)
