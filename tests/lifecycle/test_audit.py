"""Who wrote each version, and the audit log."""

import pytest

from hived.store import audit
from hived_client import NotFound
from tests.lifecycle.support import fill


def key_id(hive):
    return hive.get_status().key.id


def test_each_version_names_the_key_that_wrote_it(org):
    ann, bob = (org.as_role("contributor").client for _ in range(2))
    ann.remember("The port is 1.", key="port")
    memory = bob.remember("The port is 2.", key="port").memory
    assert ann.remember("The port is 2.", key="port").memory.written_by == key_id(bob)
    ann.update(memory.id, content="The port is 3.")
    assert [version.written_by for version in ann.history(memory.id)] == [key_id(ann), key_id(bob), key_id(ann)]


def test_only_an_admins_import_of_an_export_keeps_who_wrote_it(org):
    contributor = org.as_role("contributor").client
    for name, hive, exported, expected in [
        ("a", contributor, True, key_id(contributor)),
        ("b", org.client, False, key_id(org.client)),
        ("c", org.client, True, "another"),
    ]:
        hive.import_memories([{"content": name, "id": name, "history_id": name * exported, "written_by": "another"}])
        assert hive.get(name).written_by == expected


def test_the_log_says_who_did_what_to_how_many_and_holds_no_content(org, daemon, clock):
    hive, made = org.client, org.client.create_key("contributor", "ci")
    ci = hive.with_options(api_key=made.api_key)
    memory = ci.remember("zanzibar", user="zanzibar").memory
    for _ in ("sent", "sent again"):
        ci.update(memory.id, content="zanzibar too", request_id="once")
    with pytest.raises(NotFound):
        ci.forget("absent")
    for dry_run in (True, False):
        ci.import_memories([{"content": f"zanzibar {n}", "importance": 1} for n in range(3)], dry_run=dry_run)
        ci.forget_many(user="zanzibar", contains="zanzibar", dry_run=dry_run)
    hive.update_settings(min_importance=2, archive_days=1)
    hive.restore(hive.prune().sample[0].id)
    clock.advance(days=2)
    daemon.run(daemon.owner.pruner.prune_all())
    hive.revoke_key(made.key.id)
    daemon.operator.client.create_owner_key(org.name)

    events = list(hive.list_audit_events(page_size=3))[::-1]
    owner, ci_id = key_id(hive), made.key.id
    assert [(event.action, event.key_id, event.count) for event in events] == [
        ("create_key", owner, 1),
        ("update", ci_id, 1),
        ("import", ci_id, 3),
        ("forget", ci_id, 2),
        ("update_settings", owner, 2),
        ("prune", owner, 3),
        ("restore", owner, 1),
        ("prune", "", 1),
        ("erase", "", 2),
        ("revoke_key", owner, 1),
        ("create_key", key_id(daemon.operator.client), 1),
    ]
    assert (events[1].target, events[1].detail, events[1].key_name) == (memory.id, "content", "ci")
    assert "zanzibar" not in repr(events)
    assert list(hive.list_audit_events(key_id=ci_id, action="forget")) == [events[3]]
    assert not list(daemon.new_org().client.list_audit_events())


def test_a_pass_of_several_commits_is_one_event(hive):
    fill(hive, 510, importance=1)
    hive.update_settings(min_importance=2)
    hive.prune()
    assert [event.count for event in hive.list_audit_events(action="prune")] == [510]


def test_the_log_is_bounded_and_updates_cannot_push_out_a_forget(hive, daemon, clock, monkeypatch):
    monkeypatch.setattr(audit, "MAX_EVENTS_OF_ONE_ACTION", 2)
    hive.forget(hive.remember("gone").memory.id)
    memory = hive.remember("kept", importance=10).memory
    for field in ("agent", "session", "key"):
        hive.update(memory.id, **{field: "x"})
    daemon.run(daemon.owner.pruner.prune_all())
    assert [event.detail or event.action for event in hive.list_audit_events()] == ["key", "session", "forget"]
    clock.advance(days=401)
    daemon.run(daemon.owner.pruner.prune_all())
    assert not list(hive.list_audit_events())
