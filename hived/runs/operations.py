"""Stores what a run teaches, in place of what its shorter versions taught. Owned by the event loop."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

import structlog

from hived import child, metrics, pacing
from hived.config import Settings
from hived.domain.accounts import Key
from hived.domain.clock import Clock
from hived.domain.errors import NotFound, Overloaded
from hived.domain.masking import mask
from hived.domain.memory import MAX_BATCH, Draft, Filter, Memory, digest, draft
from hived.memories.operations import Memories
from hived.runs import reading, revisions
from hived.runs.endpoint import Endpoint, EndpointFailed
from hived.runs.findings import IMPORTANCE, Finding, best
from hived.runs.provenance import Provenance
from hived.runs.reading import Reading
from hived.store import memories as stored
from hived.store import runs
from hived.store.runs import RunVersion
from hived.store.transactions import Store

RULES = "rules"
MAX_LARGE_RUNS = 16

# A smaller run is read sooner than a process starts.
_LARGE_BYTES = 256 * 1024
_MAX_SECONDS = 120
_PAGES_SEARCHED = 5

_log = structlog.get_logger()


class Origin(NamedTuple):
    user: str
    agent: str
    source_ref: str
    session: str
    speaker: str  # Whose its preferences are. It is `user`, if there is one.

    def names(self, kind: str) -> tuple[str, str, str]:
        """The user, agent and source_ref of a memory of that kind."""
        return self.speaker if kind == "preference" else self.user, self.agent, self.source_ref


class Learned(NamedTuple):
    run: Reading
    memories: list[Memory]
    duplicates: int
    extractor: str
    fallback_reason: str = ""
    withdrawn: int = 0


class Sessions:
    def __init__(self, settings: Settings, store: Store, memories: Memories, clock: Clock) -> None:
        self._store, self._memories, self._clock = store, memories, clock
        url = settings.extractor_url
        self._endpoint = Endpoint(url, settings) if url else None
        self._workers = asyncio.Semaphore(max(1, (os.cpu_count() or 1) // 2))
        self._large_runs = 0
        self._withdrawing = asyncio.Lock()
        self._locks: WeakValueDictionary[tuple[str, Origin], asyncio.Lock] = WeakValueDictionary()

    async def ingest(
        self, caller: Key, origin: Origin, messages: Sequence[bytes], directory: str, *, dry_run: bool
    ) -> Learned:
        """`messages` are serialised Structs. It reads and changes only memories that have all of `origin`'s names."""
        run = await self._read(messages, directory)
        origin = origin._replace(session=origin.session or run.name)
        provenance = Provenance(origin.session, run.marks)
        async with self._locks.setdefault((caller.org, origin), asyncio.Lock()):
            earlier = [memory for memory in await self._stored(caller, origin) if provenance.gave(memory)]
            if self._is_known(provenance, earlier):
                return Learned(run, earlier, len(earlier), earlier[0].metadata.get("extractor", RULES))
            findings, extractor, fallback_reason = await self._extract(run)
            history = provenance.history(earlier)
            drafts = [
                self._draft(caller, origin, found, extractor, run, provenance, history)
                async for found in pacing.on_loop(findings)
            ]
            taught = frozenset(revisions.name(new.memory) for new in drafts)
            stale = revisions.replace_earlier_wordings(drafts, earlier, provenance)
            versions = await self._store.read(lambda sql: runs.of_origin(sql, caller.org, digest(*origin)))
            versions = [version for version in versions if provenance.continues(version.mark)]
            drafts, removed = revisions.without_removed(drafts, earlier, versions, provenance.latest)
            # Past the limit on findings, a missing one is no sign of anything.
            withdrawn = [] if run.omitted else [memory for memory in stale if _is_overturned(memory, extractor)]
            if dry_run:
                memories = [new.memory for new in drafts]
                duplicates = await self._count_duplicates(caller.org, drafts)
            else:
                # A duplicate keeps the stronger claim, so a fix that is no longer verified gives that up first.
                assumed = {new.memory.statement for new in drafts if new.memory.verification == "assumed"}
                weaker = [one for one in earlier if one.verification == "verified" and one.statement in assumed]
                for memory in weaker:
                    await self._release(caller, memory, provenance)
                written = await self._memories.remember(caller.org, drafts)
                memories, duplicates = [one.memory for one in written], sum(one.duplicate for one in written)
                for memory in withdrawn:
                    await self._withdraw(caller, memory, provenance)
                if [version := RunVersion(provenance.latest, taught, removed)] != versions and (taught or versions):
                    await self._record(caller.org, origin, version, [one.mark for one in versions])
            return Learned(run, memories, duplicates, extractor, fallback_reason, len(withdrawn))

    async def close(self) -> None:
        if self._endpoint:
            await self._endpoint.close()

    async def _read(self, messages: Sequence[bytes], directory: str) -> Reading:
        for_model = self._endpoint is not None
        if sum(map(len, messages)) + 100 * len(messages) < _LARGE_BYTES:
            return await asyncio.to_thread(reading.read_serialised, pacing.in_thread(messages), directory, for_model)
        if self._large_runs >= MAX_LARGE_RUNS:
            raise Overloaded("Too many large runs are waiting. Send this one again shortly.", retry_after_s=5)
        self._large_runs += 1
        try:
            async with self._workers:
                return await child.run(
                    reading.read_serialised, messages, directory, for_model, seconds=_MAX_SECONDS, niceness=10
                )
        finally:
            self._large_runs -= 1

    async def _stored(self, caller: Key, origin: Origin) -> list[Memory]:
        """The latest current memories that the session stated or restated, in the order stored."""
        found: list[Memory] = []
        after = None
        wanted = Filter(origin.agent, origin.source_ref, origin.session, user=origin.speaker, as_recalled=True)
        for _ in range(_PAGES_SEARCHED):
            page, after = await self._memories.reader.listing(caller, wanted, "current", after, MAX_BATCH)
            found += page
            if after is None:
                break
        return [one for one in reversed(found) if (one.user, one.agent, one.source_ref) == origin.names(one.kind)]

    def _is_known(self, provenance: Provenance, earlier: list[Memory]) -> bool:
        """Whether a longer version is there, or this one by the model, which would word it differently each time."""
        by_model = [memory for memory in earlier if self._endpoint and memory.metadata.get("extractor") != RULES]
        return any(map(provenance.is_outgrown, earlier)) or any(map(provenance.is_latest, by_model))

    async def _extract(self, run: Reading) -> tuple[list[Finding], str, str]:
        if self._endpoint is None:
            return run.findings, RULES, ""
        try:
            findings = await self._endpoint.extract(run.briefs)
        except EndpointFailed as failure:
            metrics.BACKGROUND_FAILURES.labels("extractor").inc()
            _log.warning("the extractor's model failed, so the rules ran", reason=str(failure))
            return run.findings, RULES, str(failure)
        return best(findings + run.unbriefed, MAX_BATCH), self._endpoint.name, ""

    def _draft(
        self,
        caller: Key,
        origin: Origin,
        found: Finding,
        extractor: str,
        run: Reading,
        provenance: Provenance,
        history: list[str],
    ) -> Draft:
        content = mask(found.content)[0]  # As `draft` will leave it.
        metadata = {"messages": ",".join(map(str, found.messages)), "extractor": extractor}
        metadata |= provenance.pair(found, content, history)
        metadata |= {"verification": found.verification} if found.verification else {}
        now, importance = self._clock(), min(IMPORTANCE[found.kind], caller.max_importance)
        said = min(now, run.times[max(found.messages, default=0) - 1])
        user, agent, source_ref = origin.names(found.kind)
        memory = Memory(content, found.kind, importance, agent, source_ref, origin.session, metadata=metadata)
        return draft(memory._replace(user=user, write_time=said), now, author=caller)

    async def _record(self, org: str, origin: Origin, version: RunVersion, replaced: list[str]) -> None:
        now = self._clock()
        await self._store.transact(lambda sql: runs.save(sql, org, digest(*origin), version, replaced, now), org)

    async def _withdraw(self, caller: Key, memory: Memory, provenance: Provenance) -> None:
        """A memory stays for as long as any run that gave it bears it out."""
        with suppress(NotFound):
            # Another run may have withdrawn it meanwhile, so it is read again, and one withdrawal goes at a time.
            async with self._withdrawing:
                memory = await self._memories.reader.get(caller, memory.id)
                if provenance.is_shared(memory):
                    await self._release(caller, memory, provenance)
                else:
                    await self._memories.forgetter.forget(caller, memory.id)

    async def _release(self, caller: Key, memory: Memory, provenance: Provenance) -> None:
        await self._memories.update(caller, memory.id, {"metadata": provenance.metadata_without(memory)}, "", None)

    async def _count_duplicates(self, org: str, drafts: list[Draft]) -> int:
        slots, now = {one.memory.slot for one in drafts}, self._clock()
        rows = await self._store.read(lambda sql: stored.in_slots(sql, org, slots))
        return len(slots & {row.memory.slot for row in rows if row.memory.is_recallable(now)})


def _is_overturned(memory: Memory, extractor: str) -> bool:
    """For one that the run no longer gives. A model may only have left out a fact or a lesson, so those stay."""
    return memory.kind == "resolution" or extractor == memory.metadata.get("extractor") == RULES
