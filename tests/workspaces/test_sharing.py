"""Three daemons and an honest relay."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hived.workspaces import history
from hived.workspaces import relay as relay_calls
from hived_client import Conflict, InvalidArgument, NotFound, PermissionDenied
from tests.daemons import wait_until
from tests.workspaces.teams import add, agreed, enrol, labels, secrets_of


def test_a_vault_added_once_reaches_every_daemon_and_each_fetches_it(ann, bob, cy, site):
    vault = add(bob, site, "runbook", agents=["web"])
    assert (vault.shared_by, agreed(ann, bob, cy)) == ("bob", ["runbook"])
    for org in (ann, cy):
        wait_until(lambda org=org: "The text of runbook." in org.client.build_context("x", agent="web").payload)
        assert org.client.build_context("x").payload == ""
    assert len(site.requests) == 3
    ann.client.retarget_vault(vault.id, [])
    agreed(ann, bob, cy)
    assert "The text of runbook." in cy.client.build_context("x").payload
    ann.client.remove_vault(vault.id)
    assert agreed(ann, bob, cy) == labels(cy) == []
    changes = [(event.type, event.actor) for event in cy.client.list_vault_events()]
    assert changes == [(f"vaultSource{what}", "workspace") for what in ("Removed", "Retargeted", "Added")]
    members = [(each.name, each.role) for each in cy.client.get_workspace().members]
    assert members == [("ann", "owner"), ("bob", "contributor"), ("cy", "viewer")]


@pytest.mark.parametrize(("kind", "reference"), [("s3", "ops/a/"), ("notion", "ab" * 16), ("gdrive", "a-folders-id")])
def test_a_source_that_needs_a_credential_is_shared_and_each_member_needs_its_own(ann, bob, site, kind, reference):
    added = ann.client.add_vault(kind, reference, base_url=site.base, label="a").vault
    assert agreed(ann, bob) == ["a"]
    received = bob.client.preview_vault(added.id).vault
    assert (received.kind, received.base_url, received.status) == (kind, site.base, "unavailable")


def test_concurrent_changes_end_in_one_list_in_one_order(ann, bob, orgs, site, relay):
    cy = enrol(ann, orgs[2], "admin", "cy")
    doomed = add(ann, site, "doomed")
    agreed(ann, bob, cy)
    relay.stop()
    ann.client.remove_vault(doomed.id)
    bob.client.retarget_vault(doomed.id, ["web"])
    cy.client.remove_vault(doomed.id)
    for name, org in {"ann": ann, "bob": bob, "cy": cy}.items():
        for label in (f"{name}1", "common", f"{name}2"):
            add(org, site, label)
    assert ann.client.get_workspace().unsent == 4
    relay.start()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda org: add(org, site, f"late-{org.name}"), (ann, bob, cy)))
    final = agreed(ann, bob, cy)
    own = [f"{name}{number}" for name in ("ann", "bob", "cy") for number in (1, 2)]
    assert sorted(final) == sorted([*own, "common", *(f"late-{org.name}" for org in orgs)])
    assert final == labels(ann) == labels(bob) == labels(cy)
    assert all(final.index(f"{name}1") < final.index(f"{name}2") for name in ("ann", "bob", "cy"))
    assert not any(org.client.get_workspace().rejected for org in orgs)


def test_a_daemon_that_was_off_catches_up_across_a_new_key_and_sends_what_it_owes(ann, bob, site, relay, start_daemon):
    daemon = start_daemon(vault_allow_host=["127.0.0.1"])
    dee = enrol(ann, daemon.operator, "contributor", "dee")
    first = add(ann, site, "first")
    agreed(ann, dee)
    relay.stop()
    add(dee, site, "owed")
    daemon.stop()
    relay.start()
    ann.client.remove_vault(first.id)
    ann.client.remove_member("bob")
    add(ann, site, "second")
    agreed(ann)
    daemon = start_daemon(vault_allow_host=["127.0.0.1"])
    assert agreed(ann, daemon.operator) == ["second", "owed"]
    assert daemon.operator.client.get_workspace().key_version == 2
    daemon.stop()


def test_a_dead_relay_affects_neither_recall_nor_vaults(ann, site, relay, monkeypatch):
    add(ann, site, "before")
    agreed(ann)
    monkeypatch.setattr(relay_calls, "TIMEOUT_S", 0.2)
    relay.stop()
    ann.client.remember("The queue is on mq-01.")
    assert add(ann, site, "during").status == "ready"
    payload = ann.client.build_context("Where is the queue?").payload
    assert all(text in payload for text in ("mq-01", "The text of before.", "The text of during."))
    with pytest.raises(Conflict, match="relay"):
        ann.client.sync_workspace()
    state = ann.client.get_workspace()
    assert (state.unsent, "relay" in state.error) == (1, True)
    monkeypatch.setattr(relay_calls, "TIMEOUT_S", 10)
    relay.start()
    assert (agreed(ann), ann.client.get_workspace().error) == (["before", "during"], "")


def test_a_post_whose_reply_is_lost_counts_once(ann, bob, site, relay):
    post = relay.mailboxes.post

    def post_and_fail(*arguments):
        post(*arguments)
        raise ConnectionError

    before = ann.client.sync_workspace().events
    relay.mailboxes.post = post_and_fail
    add(bob, site, "once")
    assert (agreed(ann, bob), ann.client.get_workspace().events) == (["once"], before + 1)


def test_what_stays_local(ann, cy, orgs, site):
    bob = orgs[1]
    add(bob, site, "earlier")
    enrol(ann, bob, "contributor", "bob")
    add(bob, site, "private", local=True)
    add(cy, site, "a-viewers")
    shared = add(ann, site, "shared")
    assert agreed(ann, bob, cy) == ["shared"]
    assert (labels(bob), labels(cy)) == (["earlier", "private", "shared"], ["a-viewers", "shared"])
    for change in (lambda: cy.client.remove_vault(shared.id), lambda: cy.client.retarget_vault(shared.id, ["x"])):
        with pytest.raises(PermissionDenied, match="only a viewer"):
            change()
    add(bob, site, "earlier")
    assert agreed(ann, bob, cy) == ["shared", "earlier"]


def test_a_folder_stays_local_and_each_daemon_keeps_to_its_own_rules_and_tokens(
    ann, site, relay, start_daemon, tmp_path
):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.md").write_text("Notes.")
    trusting = start_daemon(
        vault_allow_host=["127.0.0.1"],
        vault_root=[f"default={tmp_path / 'notes'}"],
        vault_tokens=f"default@{site.host}=opensesame",
    )
    wary = start_daemon(data_dir=tmp_path / "wary", vault_allow_host=[relay.host])
    dee, eve = trusting.operator, enrol(ann, wary.operator, "viewer", "eve")
    dee.client.add_vault("folder", str(tmp_path / "notes"), label="notes")
    add(dee, site, "wiki")
    enrol(ann, dee, "contributor", "dee", share_existing=True)
    assert (agreed(ann, dee, eve), labels(dee)) == (["wiki"], ["notes", "wiki"])
    wait_until(lambda: "--vault-allow-host" in eve.client.list_vaults().vaults[0].error)
    wait_until(lambda: ann.client.list_vaults().vaults[0].status == "ready")
    assert [headers["authorization"] for _, headers in site.requests] == ["Bearer opensesame", None]
    trusting.stop()
    wary.stop()


def test_a_source_that_finds_the_workspace_full_stays_as_a_local_one(ann, bob, site, monkeypatch):
    monkeypatch.setattr(history, "MAX_SHARED_SOURCES", 1)
    add(ann, site, "first")
    agreed(ann, bob)
    add(bob, site, "second")
    assert (agreed(ann, bob), labels(bob)) == (["first"], ["first", "second"])


def test_the_relays_address_is_under_the_address_rule(hive, ann, relay):
    for url in (relay.url, f"https://{relay.host}"):
        with pytest.raises(InvalidArgument, match=r"^relay: .*--vault-allow-host"):
            hive.create_workspace("ops", url, relay.key)
    with pytest.raises(InvalidArgument, match=r"^relay: .*--vault-allow-host"):
        hive.join_workspace(ann.client.invite_member("viewer").code)
    with pytest.raises(NotFound):
        hive.get_workspace()


def test_bad_requests_store_nothing(orgs, relay):
    hive = orgs[0].client
    for field, arguments in {
        "name": (" ", relay.url, relay.key),
        "relay": ("ops", relay.host, relay.key),
        "relay_key": ("ops", relay.url, "é"),
    }.items():
        with pytest.raises(InvalidArgument, match=f"^{field}: "):
            hive.create_workspace(*arguments)
    with pytest.raises(PermissionDenied, match=r"^relay_key: "):
        hive.create_workspace("ops", relay.url, "guess")
    with pytest.raises(InvalidArgument, match=r"^code: "):
        hive.join_workspace("hived-invite-é")
    hive.create_workspace("ops", relay.url, relay.key)
    with pytest.raises(Conflict, match="already"):
        hive.create_workspace("another", relay.url, relay.key)


def test_leaving_or_deleting_the_organisation_erases_its_keys(ann, bob, site):
    daemon = bob.daemon
    dee = enrol(ann, daemon.new_org(), "viewer", "dee")
    vault = add(ann, site, "kept")
    agreed(ann, bob, dee)
    secrets = [secrets_of(org).model_dump(mode="json")["secret"].encode() for org in (bob, dee)]

    def on_disk():
        daemon.operator.client.compact()
        files = [file.read_bytes() for file in daemon.data_dir.glob("hived.*") if file.is_file()]
        return [any(secret in file for file in files) for secret in secrets]

    assert on_disk() == [True, True]
    left = bob.client.leave_workspace()
    daemon.operator.client.delete_org(dee.name)
    assert on_disk() == [False, False]
    assert [(each.label, each.shared_by) for each in bob.client.list_vaults().vaults] == [("kept", "")]
    ann.client.remove_member(left.member_id)
    enrol(ann, bob, "viewer", "bob")
    assert (agreed(ann, bob), [each.id for each in bob.client.list_vaults().vaults]) == (["kept"], [vault.id])
