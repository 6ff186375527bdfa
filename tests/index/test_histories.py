"""Seeded histories of writes, merges, purges and restarts, against a dictionary. The segments are tiny."""

import random
import time

import pytest

from hived.index import merging
from hived.indexing import loader, upkeep
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import files_holding, fill, metric


@pytest.fixture
def start(start_daemon, monkeypatch):
    sizes = {"QUIET_S": 0.02, "_IN_MEMORY_ROWS": 8, "_LONG_JOB_ROWS": 60}
    for name, value in sizes.items():
        monkeypatch.setattr(upkeep, name, value)
    monkeypatch.setattr(merging, "BUSY_SEGMENTS", 3)
    monkeypatch.setattr(loader, "_READ_AT_ONCE", 16)
    monkeypatch.setattr(loader, "_SEGMENT_ROWS", 32)
    return lambda: start_daemon(encoder=Quick())


def segments(served):
    return [each for manifest in served.owner.indexer.searchers.manifests.values() for each in manifest.segments]


@pytest.mark.parametrize("seed", range(3))
def test_a_recall_sees_exactly_what_was_acknowledged(start, monkeypatch, seed):
    monkeypatch.setattr(merging, "GRAPH_ROWS", 40)
    rng, served, model = random.Random(seed), start(), {}
    failures = metric(served, "hived_background_failures_total")
    for step in range(60):
        hive, action = served.operator.client, rng.random()
        if action < 0.6:
            new = {f"key-{rng.randrange(150)}": f"job {step}-{n} ran" for n in range(rng.choice((1, 1, 5, 40)))}
            hive.remember_batch({"content": text, "key": key, "importance": 10} for key, text in new.items())
            model |= new
        elif action < 0.85 and model:
            for key in rng.sample(sorted(model), min(len(model), rng.choice((1, 8)))):
                hive.forget_many(key=key)
                forgotten = model.pop(key)
            if action < 0.65:
                hive.compact()
                assert not files_holding(served.data_dir, forgotten)
        elif action < 0.9:
            served.stop()
            served = start()
        else:
            time.sleep(0.05)  # Writes pause, so the other policy runs.
        # Critical memories are all in every payload.
        shown = served.operator.client.recall("anything", budget=100_000).memories
        assert sorted((memory.key, memory.content) for memory in shown) == sorted(model.items())
    assert metric(served, "hived_background_failures_total") == failures
    wait_until(lambda: len(list(served.data_dir.glob("index/*/*"))) == 1 + sum(len(s.files) for s in segments(served)))


def test_a_large_segment_gets_a_graph_which_follows_merges_and_a_purge(start, monkeypatch):
    monkeypatch.setattr(merging, "GRAPH_ROWS", 1_200)
    served = start()
    hive = served.operator.client

    def linked_rows():
        return [(each.size, each.linked) for each in segments(served)]

    def first_for(question):
        reply = hive.recall(question, explain=True)
        assert reply.explanation.plan == "graph"
        return reply.explanation.candidates[0].entry, reply.explanation.candidates[0].similarity > 0.99

    ids = fill(hive, 1_300)
    wait_until(lambda: linked_rows() == [(1_300, 1_300)])
    hive.forget(ids[0])
    hive.remember_batch({"content": f"job {number} failed"} for number in range(200))
    wait_until(lambda: linked_rows() == [(1_500, 1_300)])
    answers = [first_for(question) for question in ("job 700 ran", "job 7 failed")]
    assert [entry.partition("] ")[2] for entry, is_same in answers if is_same] == ["job 700 ran", "job 7 failed"]
    hive.compact()
    assert linked_rows() == [(1_499, 1_499)] and len(list(served.data_dir.glob("index/*/*.graph"))) == 1
    assert [first_for(question) for question in ("job 700 ran", "job 7 failed")] == answers


def test_a_write_does_not_wait_for_a_large_index_to_be_built(start, monkeypatch):
    served = start()
    fill(served.operator.client, 100)
    served.stop()
    for path in served.data_dir.glob("index/*/*"):
        path.unlink()
    released, rows = [], loader.Loader._rows
    monkeypatch.setattr(loader.Loader, "_rows", lambda *given: wait_until(lambda: released) and rows(*given))
    hive = start().operator.client
    try:
        written = hive.with_options(timeout=30).remember("The wiki uses port 8000.").memory
    finally:
        released.append(True)
    assert hive.recall("wiki port").memory_ids == [written.id]
