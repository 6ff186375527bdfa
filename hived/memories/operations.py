"""Writing, reading and forgetting memories. Owned by the event loop. Every method is bound to one organisation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from hived import pacing
from hived.domain.clock import Clock
from hived.domain.errors import InvalidArgument
from hived.domain.memory import NEVER, Draft, Filter, Memory, Passages, digest, draft
from hived.embedding.embedder import Embedder
from hived.index.relevance import Calibration
from hived.memories import versions
from hived.memories.ledger import Ledger
from hived.memories.passages import embed_passages
from hived.memories.similar import Similar, find_similar
from hived.memories.writer import Writer
from hived.recall.working_sets import WorkingSets
from hived.store import memories
from hived.store.database import Sql
from hived.store.memories import Where
from hived.store.transactions import Store

Page = tuple[list[Memory], int | None]


class Written(NamedTuple):
    memory: Memory
    duplicate: bool
    masked: tuple[str, ...]
    similar: Sequence[Similar]


class Memories:
    def __init__(
        self,
        store: Store,
        writer: Writer,
        embedder: Embedder,
        working_sets: WorkingSets,
        calibration: Calibration,
        clock: Clock,
    ) -> None:
        self._store = store
        self._writer = writer
        self._embedder = embedder
        self._working_sets = working_sets
        self._calibration = calibration
        self._clock = clock

    async def remember(self, org: str, drafts: Sequence[Draft], request_id: str = "") -> list[Written]:
        """All or nothing. Returns when they are durable and recallable."""
        if not drafts:
            return []
        passages = await embed_passages(self._embedder, org, [new.memory.content for new in drafts])

        def store_one(ledger: Ledger, new: Draft, its_passages: Passages) -> tuple[str, bool]:
            ledger.spend(1)
            return versions.remember(ledger, new, its_passages)

        def store_all(ledger: Ledger) -> list[tuple[str, bool]]:
            return [
                ledger.once(new.request_id, partial(_body, [new]), partial(store_one, ledger, new, its_passages))
                for new, its_passages in pacing.in_thread(zip(drafts, passages, strict=True))
            ]

        def act(ledger: Ledger) -> list[tuple[Memory, bool]]:
            outcome = ledger.once(request_id, partial(_body, drafts, "batch"), partial(store_all, ledger))
            return [(ledger.answer(memory_id), duplicate) for memory_id, duplicate in outcome]

        stored = await self._writer.write(org, act, drafts, request_id)
        similar = await find_similar(
            self._working_sets, self._calibration, self._clock, org, [memory for memory, _ in stored]
        )
        return [Written(*one, new.masked, close) for one, new, close in zip(stored, drafts, similar, strict=True)]

    async def adopt(self, org: str, drafts: Sequence[Draft], request_id: str, *, dry_run: bool = False) -> int:
        """Imports, all or nothing, and returns how many were not there already. Only those count as writes."""
        if not drafts:
            return 0
        passages = [Passages()] * len(drafts)

        def store_all(ledger: Ledger) -> int:
            pairs = pacing.in_thread(zip(drafts, passages, strict=True))
            imported = sum(versions.adopt(ledger, new.memory, its_passages) for new, its_passages in pairs)
            ledger.spend(imported)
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
        self, org: str, memory_id: str, changes: Mapping[str, Any], request_id: str
    ) -> tuple[Memory, tuple[str, ...]]:
        """Returns the memory, and the kinds of credential that were masked."""
        checked = draft(Memory("-")._replace(**changes), self._clock())
        changes = {field: getattr(checked.memory, field) for field in changes}
        passages = (
            (await embed_passages(self._embedder, org, [changes["content"]]))[0] if "content" in changes else None
        )

        def revise(ledger: Ledger) -> None:
            ledger.spend(1)
            versions.revise(ledger, memory_id, changes, passages)

        def act(ledger: Ledger) -> Memory:
            ledger.once(request_id, partial(_body, [checked], memory_id, *sorted(changes)), partial(revise, ledger))
            return ledger.answer(memory_id)

        return await self._writer.write(org, act), checked.masked

    async def restore(self, org: str, memory_id: str) -> Memory:
        def act(ledger: Ledger) -> Memory:
            versions.restore(ledger, memory_id)
            return ledger.answer(memory_id)

        return await self._writer.write(org, act)

    async def forget(self, org: str, memory_id: str, request_id: str) -> int:
        # An expired memory is hidden, but forgetting it must still erase it.
        if forgotten := await self.erase(org, memories.having("id", memory_id), request_id):
            return forgotten
        raise versions.no_such_memory()

    async def forget_many(self, org: str, wanted: Filter, request_id: str, *, dry_run: bool) -> int:
        if wanted == Filter():
            raise InvalidArgument(
                "Give a filter, such as agent or source_ref: without one, everything would be forgotten."
            )
        where = memories.matching(wanted)
        if dry_run:
            return len(await self._store.read(lambda sql: memories.with_predecessors(sql, org, where)))
        return await self.erase(org, where, request_id)

    async def erase(self, org: str, where: Where, request_id: str = "") -> int:
        def erase(ledger: Ledger) -> int:
            if serials := memories.with_predecessors(ledger.sql, org, where):
                memories.erase(ledger.sql, org, serials, ledger.change, ledger.now)
            return len(serials)

        def act(ledger: Ledger) -> int:
            return int(ledger.once(request_id, partial(digest, "forget", repr(where)), partial(erase, ledger)))

        return await self._writer.write(org, act)

    async def get(self, org: str, memory_id: str) -> Memory:
        now = self._clock()
        if memory := await self._store.read(lambda sql: memories.get(sql, org, memory_id, now)):
            return memory
        raise versions.no_such_memory()

    async def listing(self, org: str, wanted: Filter, state: str, after: int | None, size: int) -> Page:
        where = memories.matching(wanted, state=state, now=self._clock())
        return await self._page(org, where, "serial DESC", after, size)

    async def history(self, org: str, memory_id: str, after: int | None, size: int) -> Page:
        where = memories.having("history_id", (await self.get(org, memory_id)).history_id, self._clock())
        return await self._page(org, where, "written DESC", after, size)

    async def export(self, org: str, after: int | None, size: int) -> Page:
        return await self._page(org, memories.matching(Filter(), now=self._clock()), "written", after, size)

    async def census(self, org: str) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """Memories by state, and current ones by kind and by agent."""
        now = self._clock()
        return await self._store.read(lambda sql: memories.census(sql, org, now))

    async def _page(
        self,
        org: str,
        where: Where,
        order: Literal["serial DESC", "written DESC", "written"],
        after: int | None,
        size: int,
    ) -> Page:
        return await self._store.read(lambda sql: memories.page(sql, org, where, order, after, size))


def _body(drafts: Sequence[Draft], *context: str) -> int:
    """Stands for a request. It leaves out the time of expiry, which a retry with a ttl moves."""
    stated = Memory._fields.index("write_time")
    fields = [(*new.memory[:stated], new.memory.expire_time == NEVER, new.supersedes) for new in drafts]
    return digest(repr(fields), *context)
