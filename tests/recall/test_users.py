"""Whose memories a recall sees, and the other fields that narrow it."""

import pytest

from hived_client import InvalidArgument, PermissionDenied
from tests.lifecycle.support import contents, recalled

POLICY = "Refunds for cancelled flights take five days."
ANNS, BOBS = "Refund 4411 for the cancelled flight to Oslo is due.", "Refund 9902 for the cancelled flight is due."
QUESTION = "refund for a cancelled flight"


@pytest.fixture
def desk(hive):
    hive.remember(POLICY)
    hive.remember(ANNS, user="ann")
    hive.remember(BOBS, user="bob", importance=10)
    return hive


def test_a_recall_sees_its_users_memories_and_those_of_no_user(desk):
    assert recalled(desk, QUESTION) == [POLICY]
    assert set(recalled(desk, QUESTION, user="ann")) == {POLICY, ANNS}
    assert recalled(desk, "banana bread", user="bob") == [BOBS]
    assert recalled(desk, "banana bread", user="ann") == []
    with pytest.raises(InvalidArgument, match="user"):
        desk.recall(QUESTION, user=" ")


def test_a_bound_key_recalls_as_its_user_and_as_no_other(desk):
    ann = desk.with_options(api_key=desk.create_key("viewer", user="ann").api_key)
    assert set(recalled(ann, QUESTION)) == {POLICY, ANNS}
    with pytest.raises(PermissionDenied):
        ann.recall(QUESTION, user="bob")


def test_other_users_memories_move_nothing_in_an_explanation(desk):
    def explained():
        explanation = desk.recall("refund 9902 zanzibar flight", user="ann", explain=True).explanation
        return explanation.searched, {c.id: (c.bm25, c.coverage, round(c.score, 4)) for c in explanation.candidates}

    before = explained()
    desk.remember_batch([{"content": f"Flight {n} to Zanzibar got a refund.", "user": "bob"} for n in range(30)])
    assert explained() == before and before[0] == 2


def test_similar_lists_no_other_users_memory(desk):
    def similar(**names):
        written = desk.remember(BOBS.replace("9902", "9903"), **names)
        desk.forget(written.memory.id)
        return contents(written.similar)

    assert BOBS in similar(user="bob")
    assert BOBS not in similar(user="ann") + similar()


def test_a_batch_lists_the_same_similar_memories_as_writes_one_by_one(daemon):
    texts = [f"The bastion's SSH port is {2200 + n}." for n in range(12)]
    one_by_one, together = daemon.new_org().client, daemon.new_org().client
    for hive in (one_by_one, together):
        hive.remember("SSH on the bastion listens on port 22.")
    expected = [contents(one_by_one.remember(text).similar) for text in texts]
    assert [
        contents(each.similar) for each in together.remember_batch([{"content": t} for t in texts]).results
    ] == expected
    assert expected[0] == ["SSH on the bastion listens on port 22."]


def test_include_shared_also_admits_memories_without_the_name(hive):
    for project in ("shop", "blog", ""):
        hive.remember(f"Deploys of {project or 'anything'} need a green build.", source_ref=project, agent=project)
    for names in ({"source_ref": "shop"}, {"scope": "agent", "agent": "shop"}):
        for include_shared, expected in ((False, {"shop"}), (True, {"shop", ""})):
            reply = hive.recall("what does a deploy need?", include_shared=include_shared, **names)
            assert {memory.source_ref for memory in reply.memories} == expected


def test_a_memory_must_have_every_pair_of_metadata(hive):
    pairs = [{"team": "a", "tier": "1"}, {"team": "a"}, {"team": "a1"}, {"tier": "1"}]
    hive.remember_batch([{"content": f"Deploy rule {n}: build first.", "metadata": m} for n, m in enumerate(pairs)])
    for wanted, expected in (({"team": "a"}, 2), ({"team": "a", "tier": "1"}, 1), ({"team": ""}, 0)):
        assert len(hive.recall("deploy rule", metadata=wanted).memories) == expected


def test_a_limit_keeps_the_best(fixes):
    question = "the certificate expired, the disk is full and name resolution broke"
    whole = recalled(fixes, question)
    assert len(whole) > 1 and recalled(fixes, question, limit=1) == whole[:1]
    with pytest.raises(InvalidArgument, match="limit"):
        fixes.recall(question, limit=0)


def test_a_profile_is_the_users_most_important_then_latest_memories_within_its_budget(desk):
    desk.remember("Allergic to peanuts.", user="ann", importance=9)
    desk.remember("Prefers a window seat.", user="ann")
    profile = ["Allergic to peanuts.", "Prefers a window seat.", ANNS]
    assert recalled(desk, "quantum chromodynamics", user="ann", profile_budget=500) == profile
    reply = desk.recall("quantum chromodynamics", user="ann", profile_budget=20)
    assert contents(reply.memories) == profile[:1] and reply.tokens <= 20
    assert recalled(desk, QUESTION, user="ann", profile_budget=500) == [*profile, POLICY]


def test_a_reply_has_a_limit(hive, monkeypatch):
    monkeypatch.setattr("hived.recall.recaller.MAX_REPLY_BYTES", 20_000)
    hive.remember("word " * 1_500, importance=10)
    assert len(hive.recall_batch([{"q": "anything"}] * 2).results) == 2
    with pytest.raises(InvalidArgument, match="limit of 16 MiB"):
        hive.recall_batch([{"q": "anything"}] * 3)
