"""Answers recalls and handoffs, and notes what they used. Owned by the event loop."""

import asyncio
import time
from collections.abc import Sequence
from itertools import chain

from hived import metrics
from hived.engine.core import Core
from hived.engine.recall import handoff
from hived.engine.recall.question import Question, windows
from hived.engine.recall.recollection import Recollection, recall
from hived.engine.retention import Usage

_STAGES = {stage: metrics.STAGE_SECONDS.labels(stage) for stage in ("embed", "search", "pack")}
_PLANS = {plan: metrics.PLANS.labels(plan) for plan in ("scan", "graph", "graph+scan")}


class Recaller:
    def __init__(self, core: Core, usage: Usage) -> None:
        self._core = core
        self._usage = usage

    async def recall(self, org: str, questions: Sequence[Question]) -> list[Recollection]:
        core, started = self._core, time.perf_counter()
        core.pacer.note_recall()
        texts: list[list[str]] = []
        for question in questions:
            if texts:
                await asyncio.sleep(0)
            texts.append(windows(question.text))
        vectors = await core.embedder.questions(org, list(chain.from_iterable(texts)))
        embed_seconds = time.perf_counter() - started

        results: list[Recollection] = []
        for question, its_texts in zip(questions, texts, strict=True):
            if results:
                await asyncio.sleep(0)  # Other callers take turns with a batch.
            working_set = await core.working_sets.get(org)
            working_set.expire(core.clock())
            result = recall(working_set, question, its_texts, vectors[: len(its_texts)], core.calibration, core.counter)
            vectors = vectors[len(its_texts) :]
            result.stage_seconds["embed"] = embed_seconds
            results.append(self._delivered(org, result))
        return results

    async def resume(self, org: str, source_ref: str, budget: int) -> Recollection:
        core, now = self._core, self._core.clock()
        result = await core.read(
            lambda sql: handoff.resume(sql, org, source_ref, budget, now, core.counter, core.make_record)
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
