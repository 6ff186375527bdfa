"""No result crosses an organisation or a filter, and filters apply before the best are chosen."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hived.domain.memory import KINDS
from hived_client import InvalidArgument
from tests.recall.fixes import FIXES, contents

AGENTS, PROJECTS = ["", "ci_bot", "ci-bot", "CI_BOT", "%"], ["", "shop", "shop2"]
START = datetime(2026, 1, 1, tzinfo=UTC)
days = st.none() | st.integers(0, 30).map(lambda day: START + timedelta(days=day))


@pytest.fixture(scope="module")
def two_orgs(daemon):
    """Both hold the same statements, under different names, kinds, sessions and times."""
    rng, loaded = random.Random(1), []
    for _ in range(2):
        hive = daemon.new_org().client
        batch = [
            {
                "content": f"{content} Case {n}.",
                "kind": rng.choice(KINDS),
                "agent": rng.choice(AGENTS),
                "source_ref": rng.choice(PROJECTS),
                "session": rng.choice(["", "a", "b"]),
                "importance": rng.choice([5] * 20 + [10]),
                "create_time": START + timedelta(days=rng.randrange(30)),
            }
            for n, content in enumerate(list(FIXES.values()) * 8)
        ]
        loaded.append((hive, {result.memory.id for result in hive.remember_batch(batch).results}))
    return loaded


@given(
    which=st.integers(0, 1),
    question=st.sampled_from(list(FIXES.values())),
    scope=st.sampled_from(["org", "agent", "knowledge_base"]),
    agent=st.sampled_from(AGENTS[1:]),
    project=st.sampled_from(PROJECTS),
    kinds=st.lists(st.sampled_from(KINDS), max_size=3),
    times=st.tuples(days, days).filter(lambda pair: None in pair or pair[0] <= pair[1]),
)
def test_no_result_crosses_an_organisation_or_a_filter(two_orgs, which, question, scope, agent, project, kinds, times):
    (hive, own), (start, end) = two_orgs[which], times
    reply = hive.recall(
        question,
        scope=scope,
        agent=agent,
        source_ref=project,
        kinds=kinds,
        start_time=start,
        end_time=end,
        explain=True,
    )
    assert {*reply.memory_ids, *(candidate.id for candidate in reply.explanation.candidates)} <= own
    assert len(set(reply.memory_ids)) == len(reply.memory_ids)
    for memory in reply.memories:
        anyones = {""} if memory.importance == 10 else set()
        written = memory.write_time.ToDatetime(UTC)
        assert scope != "agent" or memory.agent in {agent, *anyones}
        assert scope != "knowledge_base" or memory.kind == "resolution"
        assert not project or memory.source_ref in {project, *anyones}
        assert not kinds or memory.kind in kinds
        assert (start or written) <= written and (end is None or written < end)


def test_another_organisations_words_move_no_score(daemon, fixes):
    def scores():
        return [(c.bm25, c.score) for c in fixes.recall("expired certificate", explain=True).explanation.candidates]

    scores()  # From here on the question comes from the cache.
    before = scores()
    daemon.new_org().client.remember_batch([{"content": f"expired certificate {n}"} for n in range(50)])
    assert scores() == before


def test_my_one_match_is_found_behind_500_closer_ones_of_other_agents(hive):
    mine = "Freed storage on the database volume by deleting old WAL segments."
    hive.remember_batch(
        [{"content": f"postgres disk is almost full on host {n}", "agent": "other"} for n in range(500)]
    )
    hive.remember_batch([{"content": f"Table {n} is by the window.", "agent": "me"} for n in range(200)])
    hive.remember(mine, agent="me")
    assert contents(hive.recall("postgres disk is almost full", scope="agent", agent="me")) == [mine]


@pytest.mark.parametrize(
    ("field", "options"),
    [
        ("q", {"q": " "}),
        ("q", {"q": "x" * 65_537}),
        ("budget", {"budget": -1}),
        ("scope", {"scope": "world"}),
        ("agent", {"scope": "agent"}),
        ("kinds", {"kinds": ["fix"]}),
        ("start_time", {"start_time": START + timedelta(days=1), "end_time": START}),
    ],
)
def test_a_bad_recall_is_refused_by_name(hive, field, options):
    with pytest.raises(InvalidArgument, match=f"^{field}: "):
        hive.call("Recall", {"q": "disk"} | options)
    with pytest.raises(InvalidArgument, match=rf"^requests\[1\]\.{field}: "):
        hive.call("RecallBatch", {"requests": [{"q": "disk"}, {"q": "disk"} | options]})


def test_a_batch_answers_as_its_recalls_would_alone(fixes):
    requests = [{"q": "expired certificate"}, {"q": "banana bread"}, {"q": "line\n" * 300 + "Kafka lag", "budget": 50}]
    alone = [fixes.call("Recall", request).payload for request in requests]
    assert [reply.payload for reply in fixes.call("RecallBatch", {"requests": requests}).results] == alone
    assert [bool(payload) for payload in alone] == [True, False, True]
