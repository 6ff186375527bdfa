"""A bounded queue of texts, and the threads that embed them.

There is no timer: an idle thread takes a text at once, and a batch is whatever waited, up to a budget. Organisations
take turns. Within one, the oldest job takes turns with the smallest: a single write does not wait for an import, and
an import's batches end one by one, so that each is stored while the next is embedded. The event loop calls every public
method and is told when a job ends; the threads go from batch to batch without it.
"""

import asyncio
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from queue import SimpleQueue

import numpy as np
import structlog

from hived import metrics, pacing
from hived.domain.errors import Overloaded, Unavailable
from hived.embedding.checkpoint import Role
from hived.embedding.encoder import Encoder
from hived.embedding.runtime import Vectors

log = structlog.get_logger()

_STOPPING = "The daemon is stopping. Send the call again."
# So that one organisation cannot fill the queue, it may hold only this fraction of it.
_ORG_SHARE = 1 / 4


@dataclass(frozen=True)
class Lane:
    role: Role
    threads: int
    batch_chars: int  # Characters stand in for tokens, which are not known until the batch is taken.
    max_waiting: int
    niceness: int = 0
    backlog: int = 0  # The last of several threads joins in for a lone text only when this many wait.


class Job:
    """One call's texts, and their vectors as they arrive."""

    def __init__(self, org: str, texts: Sequence[str], dimensions: int) -> None:
        self.org, self.texts = org, texts
        self.vectors: Vectors = np.empty((len(texts), dimensions), np.float32)
        self.taken = 0
        self.embedded = 0
        self.failure: str | None = None
        self.ended = asyncio.Event()
        self.loop = asyncio.get_running_loop()

    @property
    def untaken(self) -> int:
        return len(self.texts) - self.taken

    async def result(self) -> Vectors:
        await self.ended.wait()
        if self.failure:
            raise Unavailable(self.failure)
        return self.vectors

    def end(self, failure: str | None = None) -> None:
        self.failure = self.failure or failure
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            self.loop.call_soon_threadsafe(self.ended.set)


class Batcher:
    def __init__(self, encoder: Encoder, lane: Lane, device_lost: Future[str]) -> None:
        self._device_lost = device_lost
        self._encoder, self._lane = encoder, lane
        self._lock = threading.Lock()
        self._turns: OrderedDict[str, list[Job]] = OrderedDict()
        self._waiting: Counter[str] = Counter()
        self._served: Counter[str] = Counter()
        self._depth = 0
        self._idle: list[SimpleQueue[None]] = []
        self._closed = False
        self.usual_seconds = 0.0  # A moving mean of a batch's time.
        self.spread = False  # Whether there is a core to spare for each batch.
        metrics.QUEUE_DEPTH.labels(f"{lane.role}s").set_function(lambda: self._depth)
        self._batch_sizes = metrics.BATCH_SIZE.labels(f"{lane.role}s")
        self._seconds = metrics.STAGE_SECONDS.labels(f"encode_{lane.role}s")
        self._threads = [
            threading.Thread(target=self._work, name=f"hived-{lane.role}s", daemon=True) for _ in range(lane.threads)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, org: str, texts: Sequence[str]) -> Job:
        """Queue one or more texts. A queue with any room takes a job of any size."""
        job = Job(org, texts, self._encoder.dimensions)
        with self._lock:
            if self._closed:
                raise Unavailable(_STOPPING)
            if self._depth >= self._lane.max_waiting or self._waiting[org] >= self._lane.max_waiting * _ORG_SHARE:
                raise Overloaded(
                    f"Too many {self._lane.role}s are waiting to be embedded. Send fewer at once.", retry_after_s=1
                )
            self._turns.setdefault(org, []).append(job)
            self._count(org, len(texts))
            held_back = self._lane.threads > 1 and len(texts) == 1 and self._depth < self._lane.backlog
            self._wake(min(len(texts), len(self._idle) - held_back))
        return job

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Embed on the calling thread, past the queue."""
        started = time.perf_counter()
        try:
            vectors = self._encoder.encode(texts, self._lane.role, self.spread)
        except Exception as error:  # noqa: BLE001 - the callers get the failure, and the thread lives on.
            # A Unicode error's text quotes the input.
            detail = "" if isinstance(error, UnicodeError) else str(error)
            log.error("embedding failed", texts=len(texts), error=type(error).__name__, detail=detail)
            if self._encoder.device == "cuda" and (cause := self._encoder.device_failure()):
                with suppress(InvalidStateError):  # Another thread was first.
                    self._device_lost.set_result(cause)
            raise Unavailable("The embedding model failed. Send the call again.") from None
        seconds = time.perf_counter() - started
        self.usual_seconds += (seconds - self.usual_seconds) / 16
        self._seconds.observe(seconds)
        self._batch_sizes.observe(len(texts))
        return vectors

    def withdraw(self, job: Job) -> None:
        """Skip whatever part of the job no thread has taken yet."""
        with self._lock:
            if job.untaken:
                self._count(job.org, -job.untaken)
                job.taken = len(job.texts)
                self._turns[job.org].remove(job)
                if not self._turns[job.org]:
                    del self._turns[job.org]

    def close(self) -> None:
        """Fail the waiting jobs, and wait for the batches that are running."""
        with self._lock:
            self._closed = True
            jobs = [job for jobs in self._turns.values() for job in jobs]
            self._wake(len(self._threads))
        self._fail(jobs, _STOPPING)
        for thread in self._threads:
            thread.join()

    def _count(self, org: str, change: int) -> None:
        self._waiting[org] += change
        self._depth += change

    def _wake(self, threads: int) -> None:
        # The thread that worked last has the warmest caches.
        for _ in range(min(threads, len(self._idle))):
            self._idle.pop().put(None)

    def _fail(self, jobs: Sequence[Job], failure: str) -> None:
        for job in jobs:
            self.withdraw(job)
            job.end(failure)

    def _work(self) -> None:
        pacing.lower_priority(self._lane.niceness)
        bell: SimpleQueue[None] = SimpleQueue()
        while True:
            with self._lock:
                if self._closed:
                    return
                batch = self._take()
                if not batch:
                    self._idle.append(bell)
            if batch:
                self._embed(batch)
            else:
                bell.get()

    def _take(self) -> list[tuple[Job, int]]:
        """Take one text from each organisation in turn, and leave the other threads their share."""
        batch: list[tuple[Job, int]] = []
        share, chars = self._depth / self._lane.threads, 0
        while len(batch) < share and chars < self._lane.batch_chars:
            org, jobs = self._turns.popitem(last=False)
            self._served[org] += 1
            job = jobs[0] if self._served[org] % 2 or jobs[0].untaken == 1 else min(jobs, key=attrgetter("untaken"))
            batch.append((job, job.taken))
            chars += len(job.texts[job.taken]) + 8  # Even an empty text has its marker tokens.
            job.taken += 1
            self._count(org, -1)
            if not job.untaken:
                jobs.remove(job)
            if jobs:
                self._turns[org] = jobs
        return batch

    def _embed(self, batch: list[tuple[Job, int]]) -> None:
        try:
            vectors = self.encode([job.texts[row] for job, row in batch])
        except Unavailable as error:
            self._fail(list({job for job, _ in batch}), str(error))
            return
        finished = []
        with self._lock:
            for (job, row), vector in zip(batch, vectors, strict=True):
                job.vectors[row] = vector
                job.embedded += 1
                if job.embedded == len(job.texts):
                    finished.append(job)
        for job in finished:
            job.end()
