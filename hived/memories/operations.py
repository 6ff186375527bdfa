"""Writing and changing memories. Owned by the event loop. Every method is bound to one organisation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from hived import pacing
from hived.domain.accounts import Key
from hived.domain.clock import Clock
from hived.domain.memory import NEVER, Draft, Filter, Memory, Passages, digest, draft
from hived.embedding.embedder import Embedder
from hived.index.relevance import Calibration
from hived.indexing.indexer import Indexer
from hived.memories import imports, versions
from hived.memories.forgetting import Forgetter
from hived.memories.ledger import Ledger
from hived.memories.passages import embed_passages
from hived.memories.reading import Reader
from hived.memories.similar import Similar, find_similar
from hived.memories.writer import Writer
from hived.recall.follow_ups import Link, links_of
from hived.store import memories
from hived.store.conditions import matching
from hived.store.database import Sql
from hived.store.transactions import Store

_MOVED_AT_ONCE = 500


class Written(NamedTuple):
    memory: Memory
    duplicate: bool
    superseded_ids: Sequence[str]
    masked: tuple[str, ...]
    similar: Sequence[Similar]


class Memories:
    def __init__(
        self,
        store: Store,
        writer: Writer,
        embedder: Embedder,
        indexer: Indexer,
        calibration: Calibration,
        clock: Clock,
    ) -> None:
        self._store = store
        self._writer = writer
        self._embedder = embedder
        self._indexer = indexer
        self._calibration = calibration
        self._clock = clock
        self.reader = Reader(store, clock)
        self.forgetter = Forgetter(store, writer, embedder, clock)

    async def remember(self, org: str, drafts: Sequence[Draft], request_id: str = "") -> list[Written]:
        """All or nothing. Returns when they are durable and recallable."""
        if not drafts:
            return []
        passages = await embed_passages(self._embedder, org, [new.memory.content for new in drafts])

        def store_one(ledger: Ledger, new: Draft, its_passages: Passages) -> Sequence[Any]:
            ledger.spend(1)
            return versions.remember(ledger, new, its_passages)

        def store_all(ledger: Ledger) -> list[Sequence[Any]]:
            return [
                ledger.once(new.request_id, partial(_body, [new]), partial(store_one, ledger, new, its_passages))
                for new, its_passages in pacing.in_thread(zip(drafts, passages, strict=True))
            ]

        def act(ledger: Ledger) -> list[tuple[Memory, bool, Sequence[str]]]:
            outcome = ledger.once(request_id, partial(_body, drafts, "batch"), partial(store_all, ledger))
            # A receipt of format 1 has no list of what was replaced.
            return [
                (_answer(ledger, memory_id, drafts[0].author), duplicate, replaced[0] if replaced else ())
                for memory_id, duplicate, *replaced in outcome
            ]

        stored = await self._writer.write(org, act, drafts, request_id)
        similar = await find_similar(
            self._indexer, self._calibration, self._clock, org, [memory for memory, *_ in stored]
        )
        return [Written(*one, new.masked, close) for one, new, close in zip(stored, drafts, similar, strict=True)]

    async def adopt(self, org: str, drafts: Sequence[Draft], request_id: str, *, dry_run: bool = False) -> int:
        """Imports, all or nothing, and returns how many were not there already. Only those count as writes."""
        if not drafts:
            return 0
        passages = [Passages()] * len(drafts)

        def store_all(ledger: Ledger) -> int:
            pairs = pacing.in_thread(zip(drafts, passages, strict=True))
            imported = sum(imports.adopt(ledger, new, its_passages) for new, its_passages in pairs)
            ledger.spend(imported)
            versions.log_event(ledger, "import", drafts[0].author.id if drafts[0].author else "", imported)
            return imported

        def rehearse(sql: Sql) -> int:
            ledger = Ledger(sql, org, self._clock(), self._embedder.model)
            ledger.prefetch_for(drafts)
            return store_all(ledger)

        def act(ledger: Ledger) -> int:
            return int(ledger.once(request_id, partial(_body, drafts, "import"), partial(store_all, ledger)))

        if dry_run:
            return await self._store.read(rehearse)
        searchable = [number for number, new in enumerate(drafts) if new.memory.state != "superseded"]
        embedded = await embed_passages(self._embedder, org, [drafts[number].memory.content for number in searchable])
        for number, its_passages in zip(searchable, embedded, strict=True):
            passages[number] = its_passages
        return await self._writer.write(org, act, drafts, request_id)

    async def update(
        self, caller: Key, memory_id: str, changes: Mapping[str, Any], request_id: str, expected_update_time: int | None
    ) -> tuple[Memory, tuple[str, ...]]:
        """Returns the memory, and the kinds of credential that were masked."""
        checked = draft(Memory("-", importance=1)._replace(**changes), self._clock(), author=caller)
        changes = {field: getattr(checked.memory, field) for field in changes}
        passages = None
        if "content" in changes:
            [passages] = await embed_passages(self._embedder, caller.org, [changes["content"]])

        def revise(ledger: Ledger) -> None:
            before = versions.changeable(ledger, memory_id, caller)
            versions.require_unchanged(before.memory, expected_update_time)
            ledger.spend(1)
            versions.revise(ledger, before, {**changes, "written_by": caller.id}, passages)
            versions.log_event(ledger, "update", caller.id, 1, memory_id, ", ".join(sorted(changes)))

        def act(ledger: Ledger) -> Memory:
            ledger.once(request_id, partial(_body, [checked], memory_id, *sorted(changes)), partial(revise, ledger))
            return _answer(ledger, memory_id, caller)

        return await self._writer.write(caller.org, act), checked.masked

    async def links(self, caller: Key, memory_id: str) -> tuple[list[Link], list[Link]]:
        """The memories that this one may update, and those that may update it."""
        memory = await self.reader.get(caller, memory_id)
        searcher = await self._indexer.searchers.get(caller.org)
        return links_of(searcher, memory.serial, memory.user or caller.user, self._clock(), self._calibration)

    async def supersede(self, caller: Key, memory_id: str, older_id: str) -> Memory:
        def act(ledger: Ledger) -> Memory:
            for replaced_id in versions.confirm(ledger, memory_id, older_id, caller):
                versions.log_event(ledger, "update", caller.id, 1, replaced_id, "superseded_by")
            return ledger.answer(memory_id)

        return await self._writer.write(caller.org, act)

    async def restore(self, caller: Key, memory_id: str) -> Memory:
        def act(ledger: Ledger) -> Memory:
            if versions.restore(ledger, memory_id, caller):
                versions.log_event(ledger, "restore", caller.id, 1, memory_id)
            return ledger.answer(memory_id)

        return await self._writer.write(caller.org, act)

    async def assign_user(self, caller: Key, source_ref: str, user: str) -> int:
        """Returns how many versions moved. Each batch commits, so a call that fails can be made again."""
        where = matching(Filter(source_ref=source_ref, as_recalled=True))

        def move(ids: list[str], ledger: Ledger) -> int:
            ledger.prefetch(ids=ids)
            if moved := sum(imports.assign_user(ledger, memory_id, source_ref, user) for memory_id in ids):
                versions.log_event(ledger, "update", caller.id, moved, "", "source_ref, user")
            return moved

        def next_ids(sql: Sql) -> list[str]:
            found, _ = memories.page(sql, caller.org, where, "written", None, _MOVED_AT_ONCE)
            return [memory.id for memory in found]

        moved = 0
        while ids := await self._store.read(next_ids):
            moved += await self._writer.write(caller.org, partial(move, ids))
        return moved


def _answer(ledger: Ledger, memory_id: str, caller: Key | None) -> Memory:
    """By the time of a retry, the memory may have been given to another user."""
    memory = ledger.answer(memory_id)
    return Memory("", id=memory_id, state="forgotten") if caller and not caller.sees(memory.user) else memory


def _body(drafts: Sequence[Draft], *context: str) -> int:
    """Stands for a request. It leaves out the time of expiry, which a retry with a ttl moves."""
    stated = Memory._fields.index("write_time")
    fields = [(*new.memory[:stated], new.memory.expire_time == NEVER, new.supersedes) for new in drafts]
    # Without users it is what format 1 stored, so that a retry outlasts the upgrade.
    users = [new.memory.user for new in drafts]
    return digest(repr(fields), *context, *(users if any(users) else ()))
