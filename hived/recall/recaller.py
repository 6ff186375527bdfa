"""Answers recalls and handoffs, and notes what they used. Owned by the event loop."""

import asyncio
import time
from collections.abc import Sequence
from itertools import chain

from hived import metrics, pacing
from hived.domain.clock import Clock
from hived.embedding.embedder import Embedder
from hived.index.relevance import Calibration
from hived.payload.tokens import TokenCounter
from hived.recall import handoff
from hived.recall.question import Question, windows
from hived.recall.recollection import Recollection, recall
from hived.recall.usage import Usage
from hived.recall.working_set import RecordMaker
from hived.recall.working_sets import WorkingSets
from hived.store.transactions import Store

_STAGES = {stage: metrics.STAGE_SECONDS.labels(stage) for stage in ("embed", "search", "pack")}
_PLANS = {plan: metrics.PLANS.labels(plan) for plan in ("scan", "graph", "graph+scan")}


class Recaller:
    def __init__(
        self,
        store: Store,
        embedder: Embedder,
        working_sets: WorkingSets,
        calibration: Calibration,
        counter: TokenCounter,
        make_record: RecordMaker,
        clock: Clock,
        usage: Usage,
    ) -> None:
        self._store = store
        self._embedder = embedder
        self._working_sets = working_sets
        self._calibration = calibration
        self._counter = counter
        self._make_record = make_record
        self._clock = clock
        self._usage = usage

    async def recall(self, org: str, questions: Sequence[Question]) -> list[Recollection]:
        started = time.perf_counter()
        pacing.note_recall()
        texts: list[list[str]] = []
        for question in questions:
            if texts:
                await asyncio.sleep(0)
            texts.append(windows(question.text))
        vectors = await self._embedder.questions(org, list(chain.from_iterable(texts)))
        embed_seconds = time.perf_counter() - started

        results: list[Recollection] = []
        for question, its_texts in zip(questions, texts, strict=True):
            if results:
                await asyncio.sleep(0)  # Other callers take turns with a batch.
            working_set = await self._working_sets.get(org)
            working_set.expire(self._clock())
            result = recall(
                working_set, question, its_texts, vectors[: len(its_texts)], self._calibration, self._counter
            )
            vectors = vectors[len(its_texts) :]
            result.stage_seconds["embed"] = embed_seconds
            results.append(self._delivered(org, result))
        return results

    async def resume(self, org: str, source_ref: str, budget: int) -> Recollection:
        now = self._clock()
        result = await self._store.read(
            lambda sql: handoff.resume(sql, org, source_ref, budget, now, self._counter, self._make_record)
        )
        return self._delivered(org, result)

    def _delivered(self, org: str, result: Recollection) -> Recollection:
        asyncio.get_running_loop().call_soon(self._record, org, result)  # After the reply has gone.
        return result

    def _record(self, org: str, result: Recollection) -> None:
        self._usage.note(org, result.serials)
        for stage, seconds in result.stage_seconds.items():
            _STAGES[stage].observe(seconds)
        if result.plan:
            _PLANS[result.plan].inc()
        metrics.PAYLOAD_TOKENS.observe(result.tokens)
        if result.empty_reason:
            metrics.EMPTY_RECALLS.labels(result.empty_reason).inc()
