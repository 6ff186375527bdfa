"""End users, and keys that are bound or expire."""

from datetime import UTC, datetime

import pytest

from hived_client import Conflict, InvalidArgument, NotFound, PermissionDenied, Unauthenticated
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import contents, files_holding, recalled


def bound(hive, role="contributor", **limits):
    return hive.with_options(api_key=hive.create_key(role, **limits).api_key)


def test_a_key_and_a_duplicate_are_per_user(hive):
    for user in ("ada", "bo", None):
        reply = hive.remember("Lives in Lyon.", key="home", user=user)
        assert not (reply.duplicate or reply.superseded_ids)
    hive.remember("Lives in Oslo.", key="home", user="bo")
    assert {memory.user: memory.content[9:] for memory in hive.list()} == {"": "Lyon.", "ada": "Lyon.", "bo": "Oslo."}
    assert [memory.user for memory in hive.list(user="ada", as_recalled=True)] == ["", "ada"]


def test_a_history_has_one_user(hive):
    ada, shared = hive.remember("v1", user="ada").memory, hive.remember("shared").memory
    for user, old in ((None, ada), ("bo", ada), ("ada", shared)):
        with pytest.raises(InvalidArgument, match="user differs"):
            hive.remember("v2", user=user, supersedes=old.id)
    hive.update(ada.id, content="v2")
    hive.update(ada.id, user="bo")
    assert [(version.content, version.user) for version in hive.history(ada.id)] == [("v2", "bo"), ("v1", "bo")]


@pytest.mark.parametrize("name", ["Recall", "BuildContext", "ResumeHandoff", "List", "Export", "CreateKey"])
def test_an_empty_user_is_refused(hive, name):
    rest = {"Recall": {"q": "x"}, "BuildContext": {"q": "x"}, "ResumeHandoff": {"source_ref": "x"}}
    with pytest.raises(InvalidArgument, match=r"^user: is empty"):
        hive.call(name, {"user": "", **(rest | {"CreateKey": {"role": "viewer"}}).get(name, {})})


def test_a_handoff_holds_its_users_and_the_shared_memories_after_the_rules(hive):
    hive.remember("Use pnpm.", kind="preference", importance=7)
    hive.remember("Answer in French.", kind="preference", user="ada", source_ref="shop", importance=9)
    hive.remember("Use tabs.", kind="preference", source_ref="blog")
    hive.remember("Schema copied.", source_ref="shop")
    for user in ("ada", "bo"):
        hive.remember(f"Next: call {user}.", kind="handoff", source_ref="shop", user=user)
    assert contents(hive.resume_handoff("shop").memories) == ["Schema copied."]
    assert contents(bound(hive, user="bo").resume_handoff("shop").memories) == ["Next: call bo.", "Schema copied."]
    resumed = contents(hive.resume_handoff("shop", user="ada", rules_budget=200).memories)
    assert resumed == ["Answer in French.", "Use pnpm.", "Next: call ada.", "Schema copied."]


@pytest.mark.parametrize("field", ["user", "agent", "source_ref"])
def test_a_bound_key_writes_changes_and_forgets_only_under_its_name(hive, field):
    key = bound(hive, **{field: "mine"})
    shared, theirs = hive.remember("shared").memory, hive.remember("theirs", **{field: "theirs"}).memory
    own = key.remember("own").memory
    assert getattr(own, field) == getattr(key.update(own.id, **{field: None}), field) == "mine"
    other = {field: "theirs"}
    for attempt in (
        lambda: key.remember("x", **other),
        lambda: key.import_memories([{"content": "x", **other}]),
        lambda: key.update(own.id, **other),
        lambda: key.forget_many(**other),
        lambda: key.add_vault("folder", "/notes"),
    ):
        with pytest.raises(PermissionDenied):
            attempt()
    for id in (shared.id, theirs.id):
        for attempt in (
            key.forget,
            key.restore,
            lambda id: key.update(id, importance=1),
            lambda id: key.supersede(own.id, id),
            lambda id: key.remember("x", supersedes=id),
            lambda id: key.import_memories([{"content": "x", "id": id}]),
            lambda id: key.import_memories([{"content": "x", "history_id": id}]),
        ):
            with pytest.raises((PermissionDenied, NotFound, Conflict)):
                attempt(id)
    assert key.forget_many(kinds=["learning"]).forgotten == 1
    assert list(hive.export_memories()) == [shared, theirs]


def test_a_key_with_a_highest_importance_cannot_write_or_undo_a_rule_above_it(hive):
    rule, key = hive.remember("Never drop a table.", importance=10, key="rule").memory, bound(hive, max_importance=3)
    own = key.remember("own").memory
    assert own.importance == key.update(own.id, importance=None).importance == 3
    for attempt in (
        lambda: key.remember("x", importance=4),
        lambda: key.update(own.id, importance=4),
        lambda: key.remember("Drop tables freely.", key="rule"),
        lambda: key.import_memories([{"content": "Drop tables freely.", "key": "rule"}]),
        lambda: key.update(rule.id, importance=1),
        lambda: key.forget(rule.id),
    ):
        with pytest.raises(PermissionDenied, match=r"^importance"):
            attempt()
    assert key.remember(rule.content, key="rule", metadata={"a": "1"}).duplicate
    assert key.forget_many(kinds=["learning"]).forgotten == 1
    assert list(hive.list()) == [rule]


def test_users_do_not_share_request_ids(hive):
    replies = [bound(hive, user=user).remember("Likes tea.", request_id="1") for user in ("ada", "bo")]
    assert [reply.memory.user for reply in replies] == ["ada", "bo"]


def test_a_key_ends_with_its_ttl_and_so_do_those_that_it_made(hive, clock):
    admin = bound(hive, "admin", ttl=60)
    made = bound(admin, "viewer", ttl=6_000)
    assert made.get_status().key.expire_time == admin.get_status().key.expire_time
    assert not made.recall("anything").memories
    clock.advance(seconds=61)
    for client in (admin, made):
        with pytest.raises(Unauthenticated, match="expired"):
            client.recall("anything")
    assert len(hive.list_keys().keys) == 3


def test_keys_that_could_lock_an_owner_out_or_escape_their_binding_are_refused(hive):
    with pytest.raises(InvalidArgument, match=r"^role"):
        hive.create_key("admin", user="ada")
    with pytest.raises(InvalidArgument, match=r"^expire_time"):
        hive.create_key("viewer", expire_time=datetime(2001, 1, 1, tzinfo=UTC))
    hive.create_key("owner", ttl=60)
    with pytest.raises(Conflict, match="last owner"):
        hive.revoke_key(hive.get_status().key.id)


def test_memories_move_from_a_source_ref_to_a_user_in_every_state(hive):
    for city in ("Lyon", "Oslo"):
        hive.remember(f"Lives in {city}.", key="home", source_ref="ada")
    hive.remember("Likes tea.", source_ref="ada", importance=1)
    hive.remember("Lives in Rome.", key="home", user="ada")
    hive.remember("Deploys on Fridays.", source_ref="shop")
    hive.update_settings(min_importance=2)
    hive.prune()
    assert [hive.assign_user("ada", "ada").moved for _ in range(2)] == [3, 0]
    moved = {memory.content: memory.state for memory in hive.export_memories(user="ada") if not memory.source_ref}
    assert sorted(moved.values()) == ["current", "pruned", "superseded", "superseded"]
    assert contents(hive.history(next(hive.list(user="ada")).id)) == [
        f"Lives in {c}." for c in ("Rome", "Oslo", "Lyon")
    ]
    assert contents(hive.list(as_recalled=True)) == ["Deploys on Fridays."]


def test_erasing_a_user_leaves_neither_their_text_nor_their_name_nor_their_questions(start_daemon):
    served = start_daemon(encoder=Quick())
    hive, user = served.operator.client, {"user": "ada-quimby"}
    hive.remember("Refunds take five days.")
    hive.update(hive.remember("Lives in Zanzibar.", **user).memory.id, content="Has left Zanzibar.")
    hive.remember("Is in Zanzibar today.", ttl=1, **user)
    hive.remember("Likes Zanzibar.", importance=1, **user)
    assert recalled(hive, "Zanzibar", **user)
    served.clock.advance(days=100)
    hive.remember("Was in Zanzibar this morning.", ttl=1, **user)
    hive.prune()
    served.clock.advance(seconds=2)
    assert hive.forget_many(**user).forgotten == 4
    assert (hive.get_stats().cached_embeddings, contents(hive.export_memories())) == (0, ["Refunds take five days."])
    hive.compact()
    assert files_holding(served.data_dir, "zanzibar") == files_holding(served.data_dir, "quimby") == []


def test_records_of_two_users_that_share_an_id_stay_apart(hive):
    hive.import_memories([{"id": "1", "user": "ada", "content": "Has asthma."}, {"id": "2", "content": "Opens at 9."}])
    for drink in ("tea", "coffee"):
        records = [{"id": "1", "content": f"Likes {drink}."}, {"id": "2", "content": "Lives in Oslo."}]
        hive.import_memories([record | {"user": "bo"} for record in records])
    with pytest.raises(Conflict, match="id: 1 is a user's"):
        hive.import_memories([{"id": "1", "content": "Closes at 5."}])
    assert (hive.get("1").content, hive.get("2").user) == ("Has asthma.", "")
    assert {memory.content: memory.state for memory in hive.export_memories(user="bo")} == {
        "Likes tea.": "superseded",
        "Likes coffee.": "current",
        "Lives in Oslo.": "current",
    }


def test_an_export_under_way_leaves_out_what_has_become_another_users(hive):
    *_, mistake = [hive.remember(text).memory for text in ("Opens at 9.", "Closes at 5.", "Ada has asthma.")]
    export = iter(bound(hive, "viewer", user="bo").export_memories(page_size=1))
    next(export)
    hive.update(mistake.id, user="ada")
    assert [memory.content for memory in export] == ["Closes at 5."]


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_key_leaves_earlier_versions_above_its_importance(hive, in_bulk):
    hive.remember("Never drop the orders table.", key="orders", importance=9)
    latest = hive.remember("Old orders may be archived.", key="orders", importance=3).memory
    key = bound(hive, max_importance=5)
    assert (key.forget_many(key="orders") if in_bulk else key.forget(latest.id)).forgotten == 1
    assert [memory.importance for memory in hive.list(state="superseded")] == [9]
