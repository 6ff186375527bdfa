"""Embedding as the features see it: a cached lane for questions and a slower one for writes. Owned by the event loop.

Each lane has its own threads, so a question never queues behind a write; the writers' threads yield the CPU to it.
While questions come one at a time, each is spread over two cores, and a short one is embedded on the loop itself, which
saves waking two threads.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future

import numpy as np

from hived.cpus import cores
from hived.domain.memory import digest
from hived.embedding.batcher import Batcher, Job, Lane
from hived.embedding.cache import Key, VectorCache, cache_key
from hived.embedding.encoder import Encoder
from hived.embedding.runtime import GPU_BATCH_TOKENS, Vectors

MAX_WAITING_QUESTIONS = 16_384
MAX_WAITING_PASSAGES = 65_536

# The loop embeds only what takes it a few milliseconds at most,
_INLINE_CHARS = 200
_INLINE_SECONDS = 0.005
# and only after this many questions in a row have met no other. A busy loop cannot see a second caller arrive, so one
# question in this many still goes to a thread.
_SOLITARY_RUN = 32
# A wrong guess that a core is spare holds nobody up, so a shorter run will do for that.
_QUIET_RUN = 4
_LONE_TEXTS = 4  # More keep every thread busy as it is.


class Embedder:
    def __init__(self, encoder: Encoder, *, cache_bytes: int, threads: int | None = None) -> None:
        """`threads` is the number in each lane."""
        self.encoder = encoder
        self.model = digest(encoder.fingerprint)  # What stored vectors are marked with.
        # Set by a daemon that has workers: counts an organisation's questions in each, and clears them if asked.
        self.in_workers: Callable[[str, bool], Awaitable[list[int]]] | None = None
        # Ends, with the cause, once the device fails whatever it is given.
        self.device_lost: Future[str] = Future()
        if encoder.device == "cuda":
            # While the GPU runs one thread's batch, the other tokenises the next.
            threads, backlog = threads or 2, 0
            question_chars = passage_chars = 3 * GPU_BATCH_TOKENS
        else:
            # A CPU gains little from a batch but fewer trips through Python, and its first text waits for its last.
            question_chars, passage_chars = 256, 1024
            # The rest of a recall runs on the loop, which keeps a core until questions pile up.
            threads, backlog = threads or min(cores(), 16), 8
        self._questions = Batcher(
            encoder,
            Lane("question", threads, question_chars, MAX_WAITING_QUESTIONS, niceness=5, backlog=backlog),
            self.device_lost,
        )
        self._passages = Batcher(
            encoder, Lane("passage", threads, passage_chars, MAX_WAITING_PASSAGES, niceness=15), self.device_lost
        )
        self._cache = VectorCache(cache_bytes, encoder.dimensions)
        self._in_flight: dict[Key, tuple[Job, int]] = {}
        self._callers: Counter[Job] = Counter()
        self._solitary = 0
        self._writes = 0

    async def questions(self, org: str, texts: Sequence[str]) -> Vectors:
        """Return a unit row for each text, embedding only those that are neither cached nor on their way."""
        vectors = np.empty((len(texts), self.encoder.dimensions), np.float32)
        missing: dict[int, Key] = {}
        for row, text in enumerate(texts):
            key = cache_key(org, text)
            if (vector := self._cache.get(key)) is None:
                missing[row] = key
            else:
                vectors[row] = vector
        if not missing:
            return vectors
        self._solitary = 0 if self._callers else self._solitary + 1
        self._questions.spread = self._solitary > _QUIET_RUN and len(missing) <= _LONE_TEXTS and not self._writes
        if len(texts) == 1 and self._goes_inline(texts[0]):
            vectors = self._questions.encode(texts)
            self._cache.put(missing[0], vectors[0])
            return vectors
        if new := {key: texts[row] for row, key in missing.items() if not self._is_coming(key)}:
            job = self._questions.submit(org, list(new.values()))
            self._in_flight.update({key: (job, index) for index, key in enumerate(new)})
        sources = {row: self._in_flight[key] for row, key in missing.items()}
        jobs = {job for job, _ in sources.values()}
        self._callers.update(jobs)
        try:
            for row, (job, index) in sources.items():
                vectors[row] = (await job.result())[index]
                self._cache.put(missing[row], vectors[row])
        finally:
            for job in jobs:
                self._leave(job)
        return vectors

    async def passages(self, org: str, texts: Sequence[str]) -> Vectors:
        """Return a unit row for each text to be stored. These bypass the cache."""
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        if not distinct:
            return np.empty((0, self.encoder.dimensions), np.float32)
        job = self._passages.submit(org, list(distinct))
        self._writes += 1
        try:
            vectors = await job.result()
        finally:
            self._writes -= 1
            self._passages.withdraw(job)
        return vectors if len(distinct) == len(texts) else vectors[[distinct[text] for text in texts]]

    async def cached(self, org: str) -> int:
        """How many of the organisation's questions are cached, here and in the workers."""
        return self._cache.count(org) + (sum(await self.in_workers(org, False)) if self.in_workers else 0)

    async def clear(self, org: str) -> int:
        """Drop them, and return how many there were."""
        return self._cache.clear(org) + (sum(await self.in_workers(org, True)) if self.in_workers else 0)

    def close(self) -> None:
        self._questions.close()
        self._passages.close()

    def _goes_inline(self, text: str) -> bool:
        is_quick = (
            self.encoder.device == "cpu"
            and len(text) <= _INLINE_CHARS
            and self._questions.usual_seconds < _INLINE_SECONDS
        )
        return is_quick and self._solitary > _SOLITARY_RUN and self._solitary % _SOLITARY_RUN > 0

    def _is_coming(self, key: Key) -> bool:
        return key in self._in_flight and not self._in_flight[key][0].failure

    def _leave(self, job: Job) -> None:
        """The last caller to leave a job takes it off the queue."""
        self._callers[job] -= 1
        if self._callers[job]:
            return
        del self._callers[job]
        self._questions.withdraw(job)
        for index, text in enumerate(job.texts):
            key = cache_key(job.org, text)
            if self._in_flight.get(key) == (job, index):
                del self._in_flight[key]
