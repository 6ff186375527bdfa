"""Answers recalls in one process: embeds their questions, and searches. Owned by the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain
from weakref import WeakValueDictionary

from hived import metrics, pacing
from hived.domain.clock import Clock
from hived.index.kernel import Floats
from hived.index.relevance import Calibration
from hived.index.searchers import Searchers
from hived.index.windows import Windows
from hived.payload.tokens import TokenCounter
from hived.recall.question import Question, windows
from hived.recall.recollection import MAX_REPLY_BYTES, Recollection, recall
from hived.recall.usage import Usage

# Takes an organisation and texts, and gives a unit vector for each.
EmbedQuestions = Callable[[str, Sequence[str]], Awaitable[Floats]]
# On a replica: waits until the store has confirmed the caller's key, and the index holds what the store did then.
Confirmation = Callable[[], Awaitable[object]] | None

_TURN_S = 0.001  # How long a batch keeps the loop from other callers.
_LONG_CHARS = 8_000  # A question that takes about that long to cut into windows.
_REST_S = 0.002  # grpcio needs several turns of the loop to accept a call, so one turn would let none in.
_STAGES = {stage: metrics.STAGE_SECONDS.labels(stage) for stage in ("embed", "search", "pack")}
_PLANS = {plan: metrics.PLANS.labels(plan) for plan in ("scan", "graph", "graph+scan")}


class Recaller:
    def __init__(
        self,
        embed: EmbedQuestions,
        searchers: Searchers,
        calibration: Calibration,
        counter: TokenCounter,
        usage: Usage,
        clock: Clock,
    ) -> None:
        self._embed = embed
        self._searchers = searchers
        self._calibration = calibration
        self._counter = counter
        self._usage = usage
        self._clock = clock
        self._long_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def recall(self, org: str, questions: Sequence[Question], confirm: Confirmation = None) -> list[Recollection]:
        started = time.perf_counter()
        pacing.note_recall()
        texts = [await self._windows(org, question.text) async for question in pacing.in_turns(questions, _TURN_S)]
        vectors = await self._embed(org, list(chain.from_iterable(texts)))
        embed_seconds = time.perf_counter() - started
        if confirm:
            await confirm()

        results: list[Recollection] = []
        searcher, first, room_bytes = await self._searchers.get(org), 0, MAX_REPLY_BYTES
        async for question, its_texts in pacing.in_turns(zip(questions, texts, strict=True), _TURN_S):
            its_vectors, first = vectors[first : first + len(its_texts)], first + len(its_texts)
            result = recall(
                searcher, question, its_texts, its_vectors, self._clock(), self._calibration, self._counter, room_bytes
            )
            room_bytes -= len(result.records)
            result.stage_seconds["embed"] = embed_seconds
            results.append(result)
        asyncio.get_running_loop().call_soon(record, self._usage, org, results)  # After the reply has gone.
        return results

    async def _windows(self, org: str, text: str) -> Windows:
        """An organisation's long questions are cut up one at a time, and other callers go between them."""
        if len(text) <= _LONG_CHARS:
            return windows(text)
        async with self._long_turns.setdefault(org, asyncio.Lock()):
            await asyncio.sleep(_REST_S)
            return windows(text)


def record(usage: Usage, org: str, results: Sequence[Recollection]) -> None:
    """Notes what the payloads used, and counts them."""
    for result in results:
        usage.note(org, result.serials)
        for stage, seconds in result.stage_seconds.items():
            _STAGES[stage].observe(seconds)
        if result.plan:
            _PLANS[result.plan].inc()
        metrics.PAYLOAD_TOKENS.observe(result.tokens)
        if not result.records:
            metrics.EMPTY_RECALLS.labels(result.empty_reason).inc()
