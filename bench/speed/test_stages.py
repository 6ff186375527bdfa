"""The stages of a recall and of a write, one by one: `pytest bench/speed/test_stages.py`. The texts are generated."""

import asyncio
import itertools
import random

import numpy as np
import pytest

from bench.harness.indexes import rows_of, searcher_of
from bench.harness.statements import make_questions
from hived.config import Settings
from hived.domain.masking import mask
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import load_encoder
from hived.embedding.hub import fetch
from hived.index.manifest import Segment
from hived.index.postings import nominate
from hived.index.relevance import Calibration, Query
from hived.index.searcher import CANDIDATES
from hived.index.selection import RowFilter
from hived.index.windows import Windows
from hived.payload.packer import Packer
from hived.payload.tokens import TokenCounter

SETTINGS = Settings()
EVERYTHING = RowFilter(0)
_SERVICES = ["nginx", "postgres", "redis", "the kubelet", "the billing worker", "kafka", "the backup job", "haproxy"]
_FAULTS = ["ran out of memory", "timed out", "filled the disk", "refused connections", "lost its certificate"]
_FIXES = ["raising the limit", "rotating the logs", "restarting it", "rolling back the release", "clearing the cache"]


def statements(count):
    rng = random.Random(0)
    return [
        f"On web-{rng.randrange(500)}, {rng.choice(_SERVICES)} {rng.choice(_FAULTS)} with error E{rng.randrange(9999)};"
        f" fixed by {rng.choice(_FIXES)}."
        for _ in range(count)
    ]


TEXTS = statements(1000)
QUESTIONS = make_questions(TEXTS, 200)


def each_in_turn(call, items):
    items = itertools.cycle(items)
    return lambda: call(next(items))


def clustered_vectors(count):
    """Points near a few dimensions, as embeddings are. A graph of uniformly random points is far slower."""
    basis = np.random.default_rng(0).standard_normal((24, 384), np.float32)
    return np.random.default_rng(count).standard_normal((count, 24), np.float32) @ basis


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(SETTINGS.model, SETTINGS.device, SETTINGS.graph_dir)


@pytest.fixture(scope="module")
def counter():
    return TokenCounter(fetch(SETTINGS.tokenizer, "tokenizer.json"))


@pytest.fixture(scope="module", params=[1000, 30_000])
def searcher(request):
    return searcher_of(rows_of(statements(request.param), clustered_vectors(request.param)))


@pytest.fixture(scope="module")
def probes(searcher):
    vectors = clustered_vectors(len(QUESTIONS))
    return [
        Query.of(searcher, 0, Windows([q]), vectors[n : n + 1], Calibration()).whole for n, q in enumerate(QUESTIONS)
    ]


def test_embed_a_question(benchmark, encoder):
    assert len(benchmark(each_in_turn(lambda question: encoder.encode([question], "question"), QUESTIONS))) == 1


def test_embed_32_passages(benchmark, encoder):
    assert len(benchmark(encoder.encode, TEXTS[:32], "passage")) == 32


@pytest.mark.parametrize("cache_bytes", [0, 1 << 20], ids=["uncached", "cached"])
def test_embed_through_the_batcher(benchmark, encoder, cache_bytes):
    embedder = Embedder(encoder, cache_bytes=cache_bytes)
    with asyncio.Runner() as runner:
        runner.run(embedder.questions("bench", QUESTIONS))
        run = runner.get_loop().run_until_complete
        assert len(benchmark(each_in_turn(lambda question: run(embedder.questions("bench", [question])), QUESTIONS)))
    embedder.close()


def test_search_vectors(benchmark, searcher, probes):
    def search(probe):
        return searcher.nearest(probe.vector, probe.scale, EVERYTHING, searcher.select(EVERYTHING), CANDIDATES)[0]

    assert len(benchmark(each_in_turn(search, probes))) >= CANDIDATES


def test_search_words(benchmark, searcher, probes):
    def search(probe):
        return nominate(searcher.segments, EVERYTHING, searcher.select(EVERYTHING), probe.words, CANDIDATES)

    benchmark(each_in_turn(search, probes))
    assert len(search(probes[0]))


def test_pack_a_payload(benchmark, counter):
    costed = [(text, counter.count(text)) for text in TEXTS[:CANDIDATES]]

    def pack():
        packer = Packer(counter, 1500)
        packer.offer(costed)
        return packer.finish(list)[2]

    assert 0 < benchmark(pack) <= 1500


def test_mask_1000_writes(benchmark):
    assert benchmark(lambda: [mask(text)[0] for text in TEXTS]) == TEXTS


def test_count_tokens_of_1000_writes(benchmark, counter):
    assert benchmark(lambda: sum(map(counter.count, TEXTS))) > len(TEXTS)


def test_index_1000_writes(benchmark):
    vectors = clustered_vectors(len(TEXTS))
    assert benchmark(lambda: Segment.in_memory(rows_of(TEXTS, vectors))).size == len(TEXTS)
