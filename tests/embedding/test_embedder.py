"""Queueing and caching, against an encoder whose batches the test releases one by one."""

import asyncio
import queue
import threading
import zlib
from contextlib import closing

import numpy as np
import pytest

from hived.domain.errors import Overloaded, Unavailable
from hived.embedding import embedder as embedder_module
from hived.embedding.embedder import Embedder


def vectors_of(texts):
    return np.array([[zlib.crc32(text.encode()) % 9973, len(text)] for text in texts], np.float32).reshape(-1, 2)


class GatedEncoder:
    """Holds any batch with a text that starts with `hold`, until `gate` is released."""

    device, dimensions, fingerprint = "cpu", 2, "gated"

    def __init__(self):
        self.batches, self.gate, self.holding = [], threading.Semaphore(0), queue.SimpleQueue()

    def encode(self, texts, role, spread=False):
        self.batches.append(list(texts))
        self.thread, self.spread = threading.current_thread(), spread
        if any(text.startswith("hold") for text in texts):
            self.holding.put(None)
            assert self.gate.acquire(timeout=10)
        if "boom" in texts:
            raise MemoryError("out of memory")
        return vectors_of(texts)

    @property
    def seen(self):
        return [text for batch in self.batches for text in batch]


@pytest.fixture
def encoder():
    return GatedEncoder()


@pytest.fixture
def embedder(encoder, monkeypatch):
    monkeypatch.setattr(embedder_module, "MAX_WAITING_QUESTIONS", 400)
    embedder = Embedder(encoder, cache_bytes=3 * 358, threads=1)
    yield embedder
    encoder.gate.release(100)
    embedder.close()


async def start(call):
    task = asyncio.ensure_future(call)
    await asyncio.sleep(0)
    return task


async def hold(encoder, lane):
    """Occupy the lane's only thread."""
    task = await start(lane("holder", ["hold"]))
    await asyncio.to_thread(encoder.holding.get, timeout=10)
    return task


async def test_rows_follow_the_texts_with_the_real_model(minilm):
    embedder = Embedder(minilm, cache_bytes=1 << 20)
    texts = [f"disk {number % 40} is full" for number in range(100)]
    expected = minilm.encode(texts, "passage")
    for lane in (embedder.passages, embedder.questions, embedder.questions):
        np.testing.assert_allclose(await lane("acme", texts), expected, atol=1e-6)
        assert (await lane("acme", [])).shape == (0, 384)
    embedder.close()


async def test_the_cache_is_bounded_least_recently_used_and_per_organisation(embedder, encoder):
    for org, text in [("a", "1"), ("a", "2"), ("b", "1"), ("a", "1"), ("a", "3"), ("a", "1"), ("a", "2")]:
        vectors = await embedder.questions(org, [text])
        np.testing.assert_array_equal(vectors, vectors_of([text]))
        vectors[:] = 0
    assert encoder.seen == ["1", "2", "1", "3", "2"]
    assert (await embedder.cached("a"), await embedder.cached("b")) == (3, 0)
    await embedder.questions("b", ["1"])
    assert (await embedder.clear("a"), await embedder.cached("a"), await embedder.cached("b")) == (2, 0, 1)


async def test_passages_leave_the_cache_alone(embedder, encoder):
    await embedder.questions("a", ["q"])
    await embedder.passages("a", [str(number) for number in range(100)])
    await embedder.questions("a", ["q"])
    assert encoder.seen.count("q") == await embedder.cached("a") == 1


async def test_waiting_questions_go_together_and_equal_ones_once_an_organisation(embedder, encoder):
    await hold(encoder, embedder.questions)
    calls = [("a", ["x", "x"]), ("a", ["y", "x"]), ("b", ["x"])]
    tasks = [await start(embedder.questions(org, texts)) for org, texts in calls]
    encoder.gate.release()
    for (_, texts), task in zip(calls, tasks, strict=True):
        np.testing.assert_array_equal(await task, vectors_of(texts))
    assert encoder.batches[1:] == [["x", "x", "y"]]


async def test_the_loop_embeds_short_questions_only_while_they_come_one_at_a_time(embedder, encoder):
    async def is_inline(text):
        np.testing.assert_array_equal(await embedder.questions("a", [text]), vectors_of([text]))
        return encoder.thread is threading.current_thread()

    inline = [await is_inline(f"alone {number}") for number in range(70)]
    assert not any(inline[:32])
    assert inline[32:].count(False) == 1
    with pytest.raises(Unavailable):
        await embedder.questions("a", ["boom"])
    assert not await is_inline("long " * 100)
    await asyncio.gather(embedder.questions("a", ["one", "two"]), embedder.questions("b", ["three"]))
    assert not await is_inline("after a crowd")


async def test_only_a_lone_question_takes_a_second_core(embedder, encoder):
    async def is_spread(*calls):
        await asyncio.gather(*calls)
        return encoder.spread

    for number in range(5):
        await embedder.questions("a", [f"alone {number}"])
    assert await is_spread(embedder.questions("a", ["long " * 100, "its second window"]))
    assert not await is_spread(embedder.passages("a", ["a write"]))
    write = await hold(encoder, embedder.passages)
    assert not await is_spread(embedder.questions("a", ["beside a write"]))
    encoder.gate.release()
    await write
    assert not await is_spread(embedder.questions("a", [f"batched {number}" for number in range(20)]))
    await asyncio.gather(embedder.questions("a", ["one"]), embedder.questions("b", ["two"]))
    assert not await is_spread(embedder.questions("a", ["after a crowd"]))


async def test_the_last_thread_joins_in_only_for_a_backlog(encoder):
    with closing(Embedder(encoder, cache_bytes=0, threads=2)) as embedder:
        while len(embedder._questions._idle) < 2:  # noqa: ASYNC110 - a starting thread looks at the queue unbidden.
            await asyncio.sleep(0)
        held = await hold(encoder, embedder.questions)
        try:
            lone = await start(embedder.questions("a", ["lone"]))
            assert len(embedder._questions._idle) == 1
            assert len(encoder.batches) == 1
            await asyncio.gather(lone, embedder.questions("a", [f"one of many {number}" for number in range(8)]))
            assert not held.done()
        finally:
            encoder.gate.release()
        await held


async def test_a_question_does_not_wait_for_writes(embedder, encoder):
    write = await hold(encoder, embedder.passages)
    await embedder.questions("holder", ["q"])
    assert not write.done()


async def test_a_single_write_and_another_organisation_overtake_an_import(embedder, encoder):
    await hold(encoder, embedder.passages)
    calls = [("a", [f"bulk {number}" for number in range(5000)]), ("a", ["single"]), ("b", ["other"])]
    tasks = [await start(embedder.passages(org, texts)) for org, texts in calls]
    encoder.gate.release()
    await asyncio.gather(*tasks)
    assert encoder.batches[1][:3] == ["bulk 0", "other", "single"]
    assert len(encoder.batches[1]) < 100


async def test_abandoned_texts_are_skipped_unless_someone_else_wants_them(embedder, encoder):
    await hold(encoder, embedder.questions)
    await hold(encoder, embedder.passages)
    calls = [embedder.questions("a", ["gone"]), embedder.passages("a", ["gone"]), embedder.questions("a", ["shared"])]
    abandoned = [await start(call) for call in calls]
    wanted = await start(embedder.questions("a", ["shared"]))
    for task in abandoned:
        task.cancel()
    await asyncio.wait(abandoned)
    encoder.gate.release(2)
    np.testing.assert_array_equal(await wanted, vectors_of(["shared"]))
    await embedder.passages("a", ["last"])
    assert "gone" not in encoder.seen
    np.testing.assert_array_equal(await embedder.questions("a", ["gone"]), vectors_of(["gone"]))


async def test_a_full_queue_refuses_only_the_organisation_that_filled_it(embedder, encoder):
    await hold(encoder, embedder.questions)
    flood = await start(embedder.questions("a", [str(number) for number in range(100)]))
    with pytest.raises(Overloaded) as refusal:
        await embedder.questions("a", ["one more"])
    assert refusal.value.retry_after_s > 0
    other = await start(embedder.questions("b", ["mine"]))
    encoder.gate.release()
    await asyncio.gather(flood, other)
    await embedder.questions("a", ["one more"])


async def test_a_failure_fails_only_its_batch_and_is_not_cached(embedder, encoder):
    await hold(encoder, embedder.questions)
    doomed = await start(embedder.questions("a", ["boom", "long " * 100, "never reached"]))
    encoder.gate.release()
    with pytest.raises(Unavailable):
        await doomed
    np.testing.assert_array_equal(await embedder.questions("a", ["fine"]), vectors_of(["fine"]))
    assert "never reached" not in encoder.seen
    assert await embedder.cached("a") == 1


async def test_closing_fails_what_waits(embedder, encoder):
    running = await hold(encoder, embedder.questions)
    waiting = await start(embedder.questions("a", ["late"]))
    closing = await start(asyncio.to_thread(embedder.close))
    with pytest.raises(Unavailable, match="stopping"):
        await waiting
    encoder.gate.release()
    await asyncio.gather(running, closing)
    with pytest.raises(Unavailable, match="stopping"):
        await embedder.passages("a", ["later"])
