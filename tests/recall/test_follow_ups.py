"""A later memory that may update a best match comes with it. The memories are model-written."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.recall.fixes import contents

OLD = "Invoices are archived on the file server nas-04 under the finance share."
NEW = "nas-04 was switched off; everything it held is in the Ledgerbox bucket."
NEWEST = "The Ledgerbox bucket was renamed to acct-archive."
QUESTION = "where are invoices archived?"


def dated(content, days_ago, **fields):
    return {"content": content, "create_time": datetime.now(UTC) - timedelta(days=days_ago), **fields}


def labels(reply):
    return [line[1 : line.index("]")].split() for line in reply.payload.splitlines() if line[0] == "["]


def test_a_chain_of_updates_follows_its_match_to_the_end(fixes):
    fixes.remember_batch([dated(OLD, 90), dated(NEW, 60), dated(NEWEST, 30)])
    reply = fixes.recall(QUESTION, explain=True)
    assert contents(reply)[:3] == [OLD, NEW, NEWEST]
    assert ["later" in label for label in labels(reply)[:3]] == [False, True, True]
    assert [memory.follows for memory in reply.memories[:3]] == ["", *reply.memory_ids[:2]]
    candidate = next(c for c in reply.explanation.candidates if c.id == reply.memory_ids[1])
    assert (candidate.reason, candidate.follows, candidate.kept) == ("later", reply.memory_ids[0], True)


def test_an_update_is_followed_though_the_question_finds_hundreds_of_nearer_memories(hive):
    places = [f"{town} {room}" for town in ["Oslo", "Lima", "Pune", "Cork", "Graz", "Kobe"] for room in range(40)]
    hive.remember_batch([dated(f"Paper invoices of the {place} office are archived yearly.", 200) for place in places])
    hive.remember_batch([dated(OLD, 90), dated(NEW, 60), dated(NEWEST, 30)])
    assert contents(hive.recall("on which file server are invoices archived?"))[:3] == [OLD, NEW, NEWEST]


def test_links_hold_after_a_backfill_an_edit_and_a_forget(hive):
    new, old = (result.memory.id for result in hive.remember_batch([dated(NEW, 60), dated(OLD, 90)]).results)
    assert list(hive.recall(QUESTION).memory_ids) == [old, new]
    hive.update(new, importance=7)
    assert hive.recall(QUESTION).memories[1].follows == old
    hive.forget(new)
    assert contents(hive.recall(QUESTION)) == [OLD]


def test_a_match_is_not_shown_without_its_follow_up_at_any_budget(hive):
    hive.remember_batch([dated(OLD, 90), dated(NEW, 60), dated(NEWEST, 30)])
    replies = [hive.recall(QUESTION, budget=budget) for budget in range(20, 120, 3)]
    assert all(reply.tokens <= budget for reply, budget in zip(replies, range(20, 120, 3), strict=True))
    with_old = {tuple(contents(reply)) for reply in replies if OLD in contents(reply)}
    assert with_old == {(OLD, NEWEST), (OLD, NEW, NEWEST)}


def test_a_limit_gives_the_first_entries(hive):
    hive.remember_batch([dated(OLD, 90), dated(NEW, 60)])
    assert contents(hive.recall(QUESTION, limit=1)) == [OLD]


def test_a_critical_match_has_its_follow_up_too(hive):
    hive.remember_batch(
        [dated(OLD, 90, importance=10), dated(NEW, 60), dated("Never work on Sundays.", 1, importance=10)]
    )
    assert contents(hive.recall(QUESTION))[:2] == [OLD, NEW]


@pytest.mark.parametrize(
    ("fields", "hidden_from", "shown_to"),
    [
        ({"user": "ana"}, {"user": "bo"}, {"user": "ana"}),
        ({"user": "ana"}, {}, {"user": "ana"}),
        ({"kind": "error"}, {"kinds": ["learning"]}, {}),
        ({"source_ref": "shop"}, {"source_ref": "blog", "include_shared": True}, {}),
    ],
)
def test_a_follow_up_passes_the_recalls_filters(hive, fields, hidden_from, shown_to):
    hive.remember_batch([dated(OLD, 90), dated(NEW, 60, **fields)])
    assert contents(hive.recall(QUESTION, **hidden_from)) == [OLD]
    assert contents(hive.recall(QUESTION, **shown_to)) == [OLD, NEW]


def test_one_projects_memory_does_not_update_anothers(hive):
    hive.remember_batch([dated(OLD, 90, source_ref="shop"), dated(NEW, 60, source_ref="blog")])
    assert not any(memory.follows for memory in hive.recall(QUESTION).memories)


def test_of_a_series_the_one_that_is_named_has_no_follow_ups(hive):
    hive.remember_batch([dated(f"The disk on host web-{n:02} is nearly full again.", 50 - n) for n in range(30)])
    reply = hive.recall("disk nearly full on web-03")
    assert "web-03" in reply.memories[0].content
    assert not reply.memories[1].follows


def test_a_script_that_the_model_cannot_read_links_nothing_by_its_looks(hive):
    hive.remember_batch([dated("网站的证书过期了，重新签发以后要重启网关。", 9), dated("我们周末去公园散步。", 3)])
    assert len(hive.recall("证书过期了怎么办").memories) == 1
