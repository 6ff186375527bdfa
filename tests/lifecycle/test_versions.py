"""Duplicates, supersession, edits and history."""

from datetime import UTC, datetime

import pytest

from hived_client import Conflict, InvalidArgument, NotFound
from tests.lifecycle.support import at_once, contents, recalled

A, B, C = (f"The cache runs on port {port}." for port in (6379, 6380, 6381))


def test_a_duplicate_is_the_same_memory_and_counts_as_written_now(hive, clock):
    first = hive.remember("Restart the café's router.").memory
    clock.advance(days=3)
    again = hive.remember(" Restart the cafe\u0301's router.\n", session="another")
    assert (again.duplicate, again.memory.id, again.memory.create_time) == (True, first.id, first.create_time)
    assert (again.memory.write_time.ToDatetime() - first.write_time.ToDatetime()).days == 3
    assert hive.recall("restart the router").memories[0].write_time == again.memory.write_time


@pytest.mark.parametrize("field", [{"kind": "error"}, {"agent": "a"}, {"source_ref": "p"}, {"key": "k"}, {"user": "u"}])
def test_the_same_words_about_something_else_are_no_duplicate(hive, field):
    hive.remember(A)
    assert not hive.remember(A, **field).duplicate
    assert len(list(hive.list())) == 2


def test_a_duplicate_keeps_the_stronger_claims_and_the_later_expiry(hive):
    first = hive.remember(A, importance=8, ttl=7_200, metadata={"verification": "verified", "a": "1"}).memory
    weaker = hive.remember(A, importance=2, ttl=60, metadata={"verification": "assumed", "b": "2"}).memory
    assert (weaker.importance, weaker.expire_time) == (8, first.expire_time)
    assert weaker.metadata == {"verification": "verified", "a": "1", "b": "2"}
    stronger = hive.remember(A, importance=10).memory
    assert (stronger.importance, stronger.HasField("expire_time")) == (10, False)
    assert not hive.remember(A, ttl=60).memory.HasField("expire_time")


def test_merged_metadata_stays_within_the_limit(hive):
    hive.remember(A, metadata={"verification": "verified"})
    memory = hive.remember(A, metadata=dict.fromkeys(map(str, range(32)), "")).memory
    assert hive.update(memory.id, importance=6).metadata["verification"] == "verified"


def test_one_statement_from_twenty_writers_is_one_memory(hive):
    replies = at_once(lambda _: hive.remember(A), range(20))
    assert len({reply.memory.id for reply in replies}) == 1
    assert sum(not reply.duplicate for reply in replies) == 1
    assert recalled(hive, "cache port") == [A]


def test_a_batch_sees_its_own_earlier_memories(hive):
    batch = [{"content": A}, {"content": A}, {"content": B, "key": "k"}, {"content": C, "key": "k"}]
    assert [result.duplicate for result in hive.remember_batch(batch).results] == [False, True, False, False]
    assert contents(hive.list()) == [C, A]


@pytest.mark.parametrize("by", ["key", "supersedes"])
def test_writers_that_supersede_at_once_leave_one_current_version(hive, by):
    first = hive.remember(A, key="port" if by == "key" else None).memory
    at_once(lambda port: hive.remember(f"The cache runs on port {port}.", **{by: first.key or first.id}), range(10))
    [current] = hive.list()
    assert hive.recall("cache port").memory_ids == [current.id]
    assert [version.state for version in hive.history(first.id)] == ["current"] + ["superseded"] * 10


def test_statements_one_digit_apart_are_both_kept_and_the_older_is_pointed_out(hive):
    older = hive.remember("The gateway of the office network is 10.0.7.1").memory
    hive.remember("Invoices are sent on Fridays.")
    reply = hive.remember("The gateway of the office network is 10.0.9.1")
    assert not reply.duplicate
    assert [similar.id for similar in reply.similar] == [older.id]
    assert set(hive.recall("office gateway address").memory_ids) == {older.id, reply.memory.id}


def test_going_back_to_an_earlier_value_makes_it_current(hive):
    ids = [hive.remember(content, key="port").memory.id for content in (A, B, A)]
    assert hive.recall("cache port").memory_ids == ids[2:]
    assert [(version.id, version.superseded_by) for version in hive.history(ids[0], page_size=1)] == [
        (ids[2], ""),
        (ids[1], ids[2]),
        (ids[0], ids[1]),
    ]
    assert contents(hive.list(state="superseded")) == [B, A]


def test_a_backdated_write_under_a_key_goes_into_the_history_once(hive):
    hive.remember(A, key="port", create_time=datetime(2024, 1, 1, tzinfo=UTC))
    current = hive.remember(C, key="port").memory
    first, again = (hive.remember(B, key="port", create_time=datetime(2024, 6, 1, tzinfo=UTC)) for _ in range(2))
    assert (first.memory.state, first.memory.superseded_by, first.superseded_ids) == ("superseded", current.id, [])
    assert (again.duplicate, again.memory) == (True, first.memory)
    assert recalled(hive, "cache port") == [C]
    assert contents(hive.history(current.id, page_size=1)) == [C, B, A]
    assert hive.forget(current.id).forgotten == 3


def test_one_stored_memory_is_made_to_replace_another(hive):
    old, new = hive.remember(A).memory, hive.remember(B).memory
    assert hive.supersede(new.id, old.id) == hive.supersede(new.id, old.id) == new
    assert recalled(hive, "cache port") == [B]
    assert contents(hive.history(new.id)) == [B, A]
    with pytest.raises(Conflict, match="superseded"):
        hive.supersede(old.id, new.id)


def test_a_key_is_per_agent_and_project(hive):
    for fields in ({}, {"agent": "a"}, {"source_ref": "a"}):
        hive.remember(A, key="port", **fields)
    assert len(list(hive.list())) == 3


def test_a_duplicate_still_supersedes_and_the_histories_join(hive):
    hive.remember(A, key="port")
    old = hive.remember(B, key="port").memory
    new = hive.remember(C).memory
    assert hive.remember(C, supersedes=old.id).duplicate
    assert recalled(hive, "cache port") == [C]
    assert contents(hive.history(new.id)) == [C, B, A]


def test_a_memory_cannot_supersede_itself(hive):
    memory = hive.remember(A).memory
    assert hive.remember(A, supersedes=memory.id).memory.state == "current"
    assert recalled(hive, "cache port") == [A]


def test_new_content_keeps_the_id_and_the_old_goes_into_the_history(hive):
    memory = hive.remember("Logs are shipped to Loki.", importance=7).memory
    changed = hive.update(memory.id, content="Invoices are sent on Fridays.")
    assert (changed.id, changed.importance, changed.create_time) == (memory.id, 7, memory.create_time)
    assert hive.recall("when do we bill customers with an invoice?").memory_ids == [memory.id]
    assert not recalled(hive, "where are logs shipped?")
    assert contents(hive.history(memory.id)) == [changed.content, memory.content]
    assert not hive.remember(memory.content).duplicate
    assert hive.remember(changed.content).duplicate


def test_an_update_changes_the_masked_fields_only_and_resets_absent_ones(hive):
    memory = hive.remember(A, kind="context", importance=8, agent="a", ttl=600, metadata={"x": "1"}).memory
    mask = {"paths": ["agent", "ttl", "importance", "metadata"]}
    changed = hive.call("Update", {"id": memory.id, "update_mask": mask, "agent": "b", "kind": "error"})
    assert (changed.agent, changed.kind, changed.importance, changed.metadata) == ("b", "context", 5, {})
    assert not changed.HasField("expire_time")
    assert recalled(hive, "cache port", scope="agent", agent="b") == [A]
    assert not recalled(hive, "cache port", scope="agent", agent="a")
    assert len(list(hive.history(memory.id))) == 1


def test_without_a_mask_the_fields_that_are_present_change(org):
    memory = org.client.remember(A, agent="a", importance=8).memory
    changed = org.http("PATCH", f"/v1/memories/{memory.id}", json={"agent": "", "kind": "context"}).json()
    assert (changed.get("agent", ""), changed["kind"], changed["importance"]) == ("", "context", 8)


@pytest.mark.parametrize(
    ("field", "request_"),
    [
        ("update_mask", {}),
        ("update_mask", {"update_mask": {"paths": ["state"]}}),
        ("content", {"update_mask": {"paths": ["content"]}}),
        ("expire_time", {"importance": 10}),
    ],
)
def test_a_bad_update_is_refused_by_name(hive, field, request_):
    memory = hive.remember(A, expire_time=datetime(2999, 1, 1, tzinfo=UTC)).memory
    with pytest.raises(InvalidArgument, match=field):
        hive.call("Update", {"id": memory.id, **request_})
    assert hive.get(memory.id) == memory


def test_an_update_cannot_make_a_twin_or_change_the_past(hive):
    old = hive.remember(A, key="port").memory
    current = hive.remember(B, key="port").memory
    other = hive.remember(C).memory
    with pytest.raises(Conflict, match=current.id):
        hive.update(other.id, key="port")
    with pytest.raises(Conflict, match="superseded"):
        hive.update(old.id, importance=9)
    with pytest.raises(NotFound):
        hive.update("absent", importance=9)


def test_a_changed_key_frees_the_old_one(hive):
    memory = hive.remember(A, key="old").memory
    hive.update(memory.id, key="new")
    hive.remember(B, key="old")
    hive.remember(C, key="new")
    assert contents(hive.list()) == [C, B]


def test_a_handoff_resumes_with_its_projects_checkpoints_in_time_order(hive):
    def note(content, **fields):
        return hive.remember(content, **{"source_ref": "shop"} | fields)

    note("Handoff: start the migration.", kind="handoff")
    note("Schema copied.", metadata={"verification": "verified"})
    note("Unrelated work.", source_ref="blog")
    note("Handoff: switch the traffic.", kind="handoff")
    note("Rows copied.", metadata={"verification": "assumed"})
    reply = hive.resume_handoff("shop")
    assert contents(reply.memories) == ["Handoff: switch the traffic.", "Schema copied.", "Rows copied."]
    assert "verified] Schema" in reply.payload
    assert "assumed] Rows" in reply.payload

    tight = hive.resume_handoff("shop", budget=reply.tokens - 3)
    assert contents(tight.memories) == ["Handoff: switch the traffic.", "Rows copied."]
    assert tight.tokens <= reply.tokens - 3

    assert note("Handoff: start the migration.", kind="handoff").duplicate
    assert hive.resume_handoff("shop").memories[0].content == "Handoff: start the migration."
    assert hive.resume_handoff("nothing").empty_reason == "nothing_relevant"
