"""Learning from finished runs. Owned by the event loop.

A memory's `metadata.run` marks the versions of the run that it came from, the latest last. A longer version of a run
holds an earlier one's mark, and so replaces exactly that one's memories, even where many runs share a session name.
"""

import asyncio
import os
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import structlog

from hived import metrics, pacing
from hived.config import Settings
from hived.domain.clock import Clock
from hived.domain.errors import Overloaded
from hived.domain.memory import MAX_BATCH, Draft, Filter, Memory, draft
from hived.memories.operations import Memories
from hived.runs import reading, worker
from hived.runs.endpoint import Endpoint, EndpointFailed
from hived.runs.findings import IMPORTANCE, Finding, best
from hived.runs.reading import Reading
from hived.store import memories as stored
from hived.store.transactions import Store

RULES = "rules"
MAX_LARGE_RUNS = 16

# A smaller run is read sooner than a process starts.
_LARGE_BYTES = 256 * 1024
_MARKS_KEPT = 32
_PAGES_SEARCHED = 5

_log = structlog.get_logger()


class Origin(NamedTuple):
    session: str
    agent: str
    source_ref: str


class Learned(NamedTuple):
    memories: list[Memory]
    duplicates: int
    extractor: str
    fallback_reason: str
    masked: tuple[str, ...]
    omitted: int


class Sessions:
    def __init__(self, settings: Settings, store: Store, memories: Memories, clock: Clock) -> None:
        self._store, self._memories, self._clock = store, memories, clock
        url = settings.extractor_url
        self._endpoint = Endpoint(url, settings) if url else None
        self._workers = asyncio.Semaphore(max(1, (os.cpu_count() or 1) // 2))
        self._large_runs = 0
        self._locks: WeakValueDictionary[tuple[str, Origin], asyncio.Lock] = WeakValueDictionary()

    async def ingest(self, org: str, origin: Origin, messages: Sequence[bytes], *, dry_run: bool) -> Learned:
        """`messages` are serialised Structs."""
        run = await self._read(messages)
        origin = origin._replace(session=origin.session or run.name)
        async with self._locks.setdefault((org, origin), asyncio.Lock()):
            earlier = [memory for memory in await self._stored(org, origin) if _is_from(run, memory)]
            if self._is_known(run, earlier):
                return Learned(earlier, len(earlier), earlier[0].metadata.get("extractor", RULES), "", run.masked, 0)
            findings, extractor, fallback_reason = await self._extract(run)
            drafts, withdrawn = await self._drafts(origin, run, findings, extractor, earlier)
            if dry_run:
                memories, duplicates = [new.memory for new in drafts], await self._count_duplicates(org, drafts)
            else:
                written = await self._memories.remember(org, drafts)
                memories, duplicates = [one.memory for one in written], sum(one.duplicate for one in written)
                for memory in withdrawn:
                    await self._memories.erase(org, stored.having("id", memory.id))
            return Learned(memories, duplicates, extractor, fallback_reason, run.masked, run.omitted)

    async def close(self) -> None:
        if self._endpoint:
            await self._endpoint.close()

    async def _read(self, messages: Sequence[bytes]) -> Reading:
        for_model = self._endpoint is not None
        if sum(map(len, messages)) + 100 * len(messages) < _LARGE_BYTES:
            decoded = map(reading.decode, pacing.in_thread(messages))
            return await asyncio.to_thread(reading.read, decoded, for_model=for_model)
        if self._large_runs >= MAX_LARGE_RUNS:
            raise Overloaded("Too many large runs are waiting. Send this one again shortly.", retry_after_s=5)
        self._large_runs += 1
        try:
            async with self._workers:
                child = worker.start()
                try:
                    return await asyncio.to_thread(worker.read, child, messages, for_model)
                finally:
                    child.kill()  # The caller may have gone.
        finally:
            self._large_runs -= 1

    async def _stored(self, org: str, origin: Origin) -> list[Memory]:
        """The session's latest current memories, in the order stored."""
        found: list[Memory] = []
        after = None
        for _ in range(_PAGES_SEARCHED):
            page, after = await self._memories.listing(org, Filter(**origin._asdict()), "current", after, MAX_BATCH)
            found += page
            if after is None:
                break
        return [
            memory for memory in reversed(found) if Origin(memory.session, memory.agent, memory.source_ref) == origin
        ]

    def _is_known(self, run: Reading, earlier: list[Memory]) -> bool:
        """Whether a longer version is there, or this one by the model, which would word it differently each time."""
        mark = _mark(run)
        outgrown = any(mark in _marks(memory)[:-1] for memory in earlier)
        by_model = any(mark in _marks(memory) and memory.metadata.get("extractor") != RULES for memory in earlier)
        return outgrown or (by_model and self._endpoint is not None)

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

    async def _drafts(
        self, origin: Origin, run: Reading, findings: list[Finding], extractor: str, earlier: list[Memory]
    ) -> tuple[list[Draft], list[Memory]]:
        """What to store, each in place of its earlier wording, and the fixes that this version no longer bears out."""
        now = self._clock()
        history = dict.fromkeys(mark for memory in earlier for mark in _marks(memory) if mark != _mark(run))
        marks = " ".join([*sorted(history, key=_length)[1 - _MARKS_KEPT :], _mark(run)])
        drafts = []
        async for found in pacing.on_loop(findings):
            metadata = {"messages": ",".join(map(str, found.messages)), "extractor": extractor, "run": marks}
            metadata |= {"verification": found.verification} if found.verification else {}
            memory = Memory(found.content, found.kind, IMPORTANCE[found.kind], metadata=metadata, **origin._asdict())
            drafts.append(draft(memory, now))
        old, new = {memory.statement for memory in earlier}, {one.memory.statement for one in drafts}
        stale = [memory for memory in earlier if memory.statement not in new]
        async for index, one in pacing.on_loop(enumerate(drafts)):
            if one.memory.statement not in old and (replaced := _earlier_wording(one.memory, stale)):
                stale.remove(replaced)
                drafts[index] = one._replace(supersedes=replaced.id)
        # Past the limit on findings, a missing one is no sign of anything.
        return drafts, [] if run.omitted else [memory for memory in stale if _is_withdrawn(memory, extractor)]

    async def _count_duplicates(self, org: str, drafts: list[Draft]) -> int:
        slots, now = {one.memory.slot for one in drafts}, self._clock()
        rows = await self._store.read(lambda sql: stored.in_slots(sql, org, slots))
        return len(slots & {row.memory.slot for row in rows if row.memory.is_recallable(now)})


def _mark(run: Reading, length: int = 0) -> str:
    length = length or len(run.marks)
    return f"{length}:{run.marks[length - 1]:016x}"


def _marks(memory: Memory) -> list[str]:
    return memory.metadata.get("run", "").split()


def _length(mark: str) -> int:
    """Anyone may write metadata, so a mark may be anything."""
    count = mark.partition(":")[0]
    return int(count) if count.isdecimal() and len(count) < 10 else 0


def _is_from(run: Reading, memory: Memory) -> bool:
    """Whether it came from this run, from its start, or from a longer version that has taken this one's place."""
    marks = _marks(memory)
    if not marks:
        return False
    return _mark(run) in marks or (_length(marks[-1]) <= len(run.marks) and marks[-1] == _mark(run, _length(marks[-1])))


def _earlier_wording(memory: Memory, stale: list[Memory]) -> Memory | None:
    """The memory of the same kind that came from most of the same messages."""

    def shared(other: Memory) -> int:
        return len(sources.intersection(other.metadata.get("messages", "").split(",")))

    sources = set(memory.metadata["messages"].split(","))
    return max((other for other in stale if other.kind == memory.kind and shared(other)), key=shared, default=None)


def _is_withdrawn(memory: Memory, extractor: str) -> bool:
    """A claim that the run has since overturned. Facts and lessons stay, and so does what a model only left out."""
    by_rules = extractor == memory.metadata.get("extractor") == RULES
    return memory.kind == "resolution" or (by_rules and memory.kind in ("command", "error"))
