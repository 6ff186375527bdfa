"""Group commit. Writes that wait together share one transaction, on the one thread that changes memories.

There is no timer: a write that finds the writer idle goes at once. A write is acknowledged once it is durable and its
organisation's index has followed, and both happen even if its caller has gone. Organisations take turns, and none can
fill the queue.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from hived import metrics
from hived.domain.clock import Clock
from hived.domain.commit import Commit
from hived.domain.errors import HivedError, Overloaded
from hived.domain.memory import MAX_BATCH, Draft
from hived.memories.ledger import Ledger
from hived.store.database import Sql
from hived.store.transactions import Store

Result = TypeVar("Result")
# Told of each transaction, in commit order. With None in place of the commit, it must read the store itself.
Follow = Callable[[str, Commit | None], Awaitable[None]]

MAX_WAITING_MEMORIES = 20_000


@dataclass
class _Write:
    org: str
    act: Callable[[Ledger], Any]
    drafts: Sequence[Draft]
    request_id: str
    done: asyncio.Future[Any]

    @property
    def size(self) -> int:
        return len(self.drafts) or 1


class _Applied(NamedTuple):
    """One organisation's part of a transaction."""

    outcomes: list[Any]  # For each write, its result or its exception.
    commit: Commit | None = None


class Writer:
    def __init__(self, store: Store, clock: Clock, model: int, follow: Follow) -> None:
        self._store = store
        self._clock = clock
        self._model = model
        self._follow = follow
        self._queues: dict[str, deque[_Write]] = {}  # By organisation, in the order of their turns.
        self._waiting: Counter[str] = Counter()  # Memories, by organisation.
        self._committing = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def write(
        self, org: str, act: Callable[[Ledger], Result], drafts: Sequence[Draft] = (), request_id: str = ""
    ) -> Result:
        """Runs `act` in a transaction.

        An act that names the `drafts` that it stores may share its transaction, and must change things only through the
        ledger. Any other has a transaction to itself, and may run SQL.
        """
        write = _Write(org, act, drafts, request_id, asyncio.get_running_loop().create_future())
        # An organisation may hold only as much as is still free. So one gets half, two a third each, and so on.
        if self._waiting[org] + write.size > MAX_WAITING_MEMORIES - self._waiting.total():
            raise Overloaded("Too many writes are waiting. Send this one again shortly.", retry_after_s=0.5)
        self._queues.setdefault(org, deque()).append(write)
        self._count(org, write.size)
        if not self._committing:
            self._committing = True
            self._spawn(self._commit_all())
        result: Result = await write.done
        return result

    async def close(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _commit_all(self) -> None:
        while self._queues:
            group = self._next_group()
            metrics.BATCH_SIZE.labels("writes").observe(sum(map(len, group.values())))
            try:
                applied = await self._store.on_writer_thread(partial(self._commit, group))
            except Exception as error:  # noqa: BLE001
                # The index still follows: a commit can be durable and then fail, in the checkpoint after it.
                applied = {org: _Applied([error] * len(writes)) for org, writes in group.items()}
            # Each organisation follows by itself, so that one that is loading holds up no other.
            for org, writes in group.items():
                self._spawn(self._acknowledge(org, writes, applied[org]))
        self._committing = False

    def _next_group(self) -> dict[str, list[_Write]]:
        """Takes from each organisation in turn the writes that fit. One that gets nothing goes first next time."""
        group: dict[str, list[_Write]] = {}
        room = MAX_BATCH
        for org, queue in list(self._queues.items()):
            while queue and (not group or (queue[0].drafts and queue[0].size <= room)):
                write = queue.popleft()
                group.setdefault(org, []).append(write)
                room = room - write.size if write.drafts else 0
                self._count(org, -write.size)
            if org in group:
                del self._queues[org]
                if queue:
                    self._queues[org] = queue
        return group

    def _commit(self, group: dict[str, list[_Write]]) -> dict[str, _Applied]:
        with metrics.STAGE_SECONDS.labels("commit").time(), self._store.database.writing(group, journaled=True) as sql:
            now = self._clock()
            return {org: self._apply(sql, org, writes, now) for org, writes in group.items()}

    def _apply(self, sql: Sql, org: str, writes: list[_Write], now: int) -> _Applied:
        try:
            ledger = Ledger(sql, org, now, self._model)
        except HivedError as error:  # The organisation has just been deleted.
            return _Applied([error] * len(writes))
        ledger.prefetch_for([new for write in writes for new in write.drafts], [write.request_id for write in writes])
        outcomes = []
        for write in writes:
            try:
                with ledger.all_or_nothing():
                    outcomes.append(write.act(ledger))
            except HivedError as error:
                outcomes.append(error)
        all_refused = all(isinstance(outcome, HivedError) for outcome in outcomes)
        return _Applied(outcomes, None if all_refused else ledger.flush())

    async def _acknowledge(self, org: str, writes: list[_Write], applied: _Applied) -> None:
        await self._follow(org, applied.commit)
        for write, outcome in zip(writes, applied.outcomes, strict=True):
            if write.done.cancelled():
                continue
            if isinstance(outcome, Exception):
                write.done.set_exception(outcome)
            else:
                write.done.set_result(outcome)

    def _count(self, org: str, memories: int) -> None:
        self._waiting[org] += memories
        if not self._waiting[org]:
            del self._waiting[org]
        metrics.QUEUE_DEPTH.labels("writes").set(self._waiting.total())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
