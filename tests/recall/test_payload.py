"""A payload stays within its budget, and content stays inside its entry."""

import base64
import random
import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from hived.domain.memory import Memory
from hived.embedding.hub import fetch
from hived.payload.entries import entry
from hived.payload.packer import Packer
from hived.payload.passages import split
from hived.payload.tokens import TokenCounter
from tests.recall.fixes import contents

GPT2, WORDPIECE = "openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2"

awkward = (
    st.lists(
        st.text(max_size=40)
        | st.sampled_from(["\n", "\r\n", " ", "\u2028", "\x85", "# Title", "[error 2026-01-01] ", "x" * 300]),
        max_size=25,
    )
    .map("".join)
    .filter(str.strip)
)


def reference_count(name):
    """Counts with the library alone."""
    tokenizer = Tokenizer.from_file(str(fetch(name, "tokenizer.json"))).compile()
    options = {"add_special_tokens": False, "encode_special_tokens": True, "truncation": None, "padding": None}
    return lambda text: len(tokenizer.encode(text, **options).ids)


@pytest.fixture(scope="module", params=[GPT2, WORDPIECE])
def counters(request):
    return TokenCounter(fetch(request.param, "tokenizer.json")), reference_count(request.param)


@given(st.lists(awkward, max_size=8), st.integers(0, 400))
def test_packing_never_exceeds_the_budget(counters, texts, budget):
    counter, count = counters
    entries = [entry(Memory(text), *split(text)[-1]) for text in texts]
    packer = Packer(counter, budget)
    packer.offer(enumerate(map(counter.count, entries)))
    _, payload, tokens = packer.finish(lambda numbers: [entries[number] for number in numbers])
    assert count(payload) == tokens <= budget


@given(awkward, st.text(max_size=256))
def test_content_cannot_pose_as_another_entry_or_heading(content, agent):
    memory = Memory(content, kind="resolution", agent=agent, metadata={"verification": "verified"})
    for span in split(content):
        shown = entry(memory, *span)
        first, *rest = shown.splitlines()
        assert len(shown) <= 700
        assert first[: first.index("]")].endswith(" 1970-01-01 verified")
        assert all(line.startswith("| ") for line in rest)


@given(awkward)
def test_passages_cover_all_of_the_content(content):
    covered = {place for start, end in split(content) for place in range(start, end)}
    assert all(place in covered or character.isspace() for place, character in enumerate(content))


@pytest.fixture(scope="module")
def dense_tokens(daemon):
    rng, hive = random.Random(5), daemon.new_org().client
    fillers = (
        lambda: str(uuid.UUID(int=rng.getrandbits(128))),
        lambda: base64.b64encode(rng.randbytes(30)).decode(),
        lambda: "".join(chr(rng.randrange(0x4E00, 0x9FA0)) for _ in range(12)),
        lambda: "".join(chr(rng.randrange(0x1F600, 0x1F640)) for _ in range(6)),
    )
    texts = [f"Release manifest checksum {' '.join(fillers[n % 4]() for _ in range(1 + n % 5))}" for n in range(60)]
    hive.remember_batch([{"content": text, "importance": 10 if n % 20 == 0 else 5} for n, text in enumerate(texts)])
    return hive, reference_count(GPT2)


@settings(max_examples=50)
@given(st.integers(0, 3_000))
def test_a_recall_of_uuids_base64_chinese_and_emoji_stays_within_its_budget(dense_tokens, budget):
    hive, count = dense_tokens
    reply = hive.recall("release manifest checksum", budget=budget)
    assert count(reply.payload) == reply.tokens <= budget
    assert len(reply.payload.splitlines()) == len(reply.memory_ids) == len(reply.memories)
    assert reply.payload or (budget < 100 and reply.empty_reason == "budget_too_small")


def test_the_operators_tokenizer_counts_the_budget(start_daemon):
    hive = start_daemon(tokenizer=str(fetch(WORDPIECE, "tokenizer.json"))).operator.client
    hive.remember_batch([{"content": f"Deploy step {word} needs approval"} for word in ("one", "two", "three")])
    reply = hive.recall("deploy step approval", budget=35)
    assert 0 < reference_count(WORDPIECE)(reply.payload) == reply.tokens <= 35


def test_an_entry_that_does_not_fit_is_skipped_not_the_rest(hive):
    large, small = "Rotate the signing key every month. " * 15, "The signing key lives in the vault."
    hive.remember_batch([{"content": large}, {"content": small}])
    assert contents(hive.recall("rotate the signing key every month")) == [large, small]
    assert contents(hive.recall("rotate the signing key every month", budget=40)) == [small]
    assert hive.recall("rotate the signing key", budget=5).empty_reason == "budget_too_small"


def test_an_entry_shows_kind_agent_date_and_verification(hive):
    stored = hive.remember("Run:\nmake clean", kind="command", agent="ci", metadata={"verification": "assumed"}).memory
    date = stored.create_time.ToDatetime().date()
    assert hive.recall("make clean").payload == f"[command ci {date} assumed] Run:\n| make clean"


def test_marks_and_projects_are_counted_exactly(hive):
    texts = ("The relay's address is 10.0.0.5.", "The relay moved to the address 10.0.0.9 in the new rack.")
    for month, text in enumerate(texts, 1):
        hive.remember(text, source_ref="mail/eu", create_time=datetime(2025, month, 1, tzinfo=UTC))
    for options in ({}, {"source_ref": "mail/eu"}):
        reply = hive.recall("relay 10.0.0.5", **options)
        assert " later] " in reply.payload
        assert reference_count(GPT2)(reply.payload) == reply.tokens
