"""Invites, roles and removal."""

import pytest

from hived.workspaces import crypto, drafts, events, operations
from hived.workspaces.invitation import Invitation
from hived.workspaces.mailbox import Post
from hived.workspaces.mailboxes import Refusal
from hived.workspaces.membership import Membership
from hived_client import InvalidArgument, NotFound, PermissionDenied
from tests.daemons import wait_until
from tests.workspaces.teams import add, adding, agreed, enrol, labels, secrets_of, written


def names(org):
    return [member.name for member in org.client.sync_workspace().members]


def opens(mailbox, entry, key):
    try:
        return bool(events.unpack(mailbox, entry, key))
    except ValueError:
        return False


def test_an_invite_works_once_even_if_the_relay_lets_a_second_answer_through(ann, orgs, relay):
    code = ann.client.invite_member("contributor").code
    orgs[1].client.join_workspace(code, member_name="bob")
    with pytest.raises(PermissionDenied, match="used"):
        orgs[2].client.join_workspace(code)
    with pytest.raises(NotFound):
        orgs[2].client.get_workspace()
    invitation = Invitation.read(code)
    late = Membership.joining(invitation, "late")
    relay.insert(invitation.workspace, drafts.answer(late, invitation, 1).entry)
    assert (names(ann), ann.client.get_workspace().rejected) == (["ann", "bob"], {"unreadable": 1})
    assert late.read(relay.entries(invitation.workspace))[0].keyring.keys == []


def test_an_invite_can_be_cancelled(ann, orgs):
    reply = ann.client.invite_member("viewer")
    assert list(ann.client.get_workspace().invites) == [reply.invite]
    state = ann.client.remove_member(reply.invite.id)
    assert (list(state.invites), state.key_version) == ([], 1)
    with pytest.raises(PermissionDenied, match="cancelled"):
        orgs[1].client.join_workspace(reply.code)


def test_the_admins_clock_decides_when_an_invite_has_expired(orgs, relay, start_daemon, monkeypatch):
    daemon = start_daemon(vault_allow_host=[relay.host])
    daemon.operator.client.create_workspace("ops", relay.url, relay.key)
    code = daemon.operator.client.invite_member("admin", ttl=3600).code
    short = daemon.operator.client.invite_member("admin", ttl=1)
    daemon.clock.advance(seconds=3601)
    monkeypatch.setattr(operations, "JOIN_WAIT_S", 0.1)
    assert orgs[0].client.join_workspace(code).state == "joining"
    orgs[0].client.sync_workspace()
    assert (names(daemon.operator), orgs[0].client.sync_workspace().state) == (["default"], "joining")
    monkeypatch.setattr(operations, "JOIN_WAIT_S", 60)
    with pytest.raises(PermissionDenied, match="expired"):
        orgs[1].client.join_workspace(short.code)
    daemon.stop()


def test_joining_finishes_when_an_admin_comes_back(orgs, relay, site, start_daemon, monkeypatch):
    daemon = start_daemon(vault_allow_host=["127.0.0.1"])
    daemon.operator.client.create_workspace("ops", relay.url, relay.key)
    add(daemon.operator, site, "older")
    agreed(daemon.operator)
    code = daemon.operator.client.invite_member("contributor").code
    daemon.stop()
    monkeypatch.setattr(operations, "JOIN_WAIT_S", 0.1)
    assert orgs[0].client.join_workspace(code).state == "joining"
    add(orgs[0], site, "meanwhile")
    daemon = start_daemon(vault_allow_host=["127.0.0.1"])
    assert agreed(daemon.operator, orgs[0]) == ["older", "meanwhile"]
    daemon.stop()


def test_a_code_that_claims_a_higher_role_gives_the_role_that_was_signed(ann, orgs, site):
    invitation = Invitation.read(ann.client.invite_member("viewer").code)
    invitation.role = "owner"
    add(orgs[1], site, "own")
    assert orgs[1].client.join_workspace(invitation.code, share_existing=True).role == "viewer"
    assert (agreed(ann, orgs[1]), labels(orgs[1])) == ([], ["own"])


def test_nobody_invites_or_removes_above_their_role(ann, bob, orgs):
    cy = enrol(ann, orgs[2], "admin", "cy")
    for refused in (
        lambda: bob.client.invite_member("viewer"),
        lambda: bob.client.remove_member("cy"),
        lambda: cy.client.invite_member("owner"),
        lambda: cy.client.remove_member("ann"),
        lambda: ann.client.remove_member("ann"),
        lambda: ann.as_role("admin").client.invite_member("owner"),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    for field, options in [("role", {"role": "king"}), ("ttl", {"role": "viewer", "ttl": 31 * 86_400})]:
        with pytest.raises(InvalidArgument, match=f"^{field}: "):
            ann.client.invite_member(**options)
    with pytest.raises(NotFound):
        cy.client.remove_member("nobody")
    cy.client.remove_member("bob")
    assert names(ann) == ["ann", "cy"]


def test_a_removed_member_can_neither_read_nor_post_nor_back_date(ann, cy, orgs, site, relay):
    bob = enrol(ann, orgs[1], "admin", "bob")
    add(bob, site, "before")
    spare = bob.client.invite_member("admin").code
    agreed(ann, bob, cy)
    old = secrets_of(bob)
    mailbox = old.history.id
    state = ann.client.remove_member("bob")
    assert (state.key_version, list(state.invites)) == (2, [])
    known = len(relay.entries(mailbox))
    add(ann, site, "after")
    assert agreed(ann, cy) == ["before", "after"]
    wait_until(lambda: bob.client.get_workspace().state == "removed")
    bob.client.sync_workspace()
    assert [(vault.label, vault.shared_by) for vault in bob.client.list_vaults().vaults] == [("before", "")]
    [later] = relay.entries(mailbox)[known:]
    assert opens(mailbox, later, secrets_of(cy).key) and not opens(mailbox, later, old.key)
    removal = events.unpack(mailbox, relay.entries(mailbox)[known - 1], old.key).event.change
    for sealed in removal.keys.values():
        with pytest.raises(ValueError, match="bad ciphertext"):
            crypto.unseal(old.secret, sealed, mailbox.encode())

    with pytest.raises(PermissionDenied):
        bob.client.join_workspace(spare)
    draft = drafts.announce(old, adding("back-dated", site.base), 1)
    with pytest.raises(Refusal, match="may not post"):
        relay.mailboxes.post(mailbox, draft.token, Post(length=known + 1, entry=draft.entry))
    relay.insert(mailbox, draft.entry)
    # Even with the new key, as a member who stays might leak it.
    now = secrets_of(cy)
    relay.insert(mailbox, written(now, adding("leaked", site.base), signer=old.id, secret=old.secret))
    for org in (ann, cy):
        assert org.client.sync_workspace().rejected == {"unreadable": 1, "forged": 1}
        assert labels(org) == ["before", "after"]


def test_a_newcomer_checks_the_whole_history_across_keys(ann, bob, orgs, site):
    add(bob, site, "first")
    agreed(ann, bob)
    ann.client.remove_member("bob")
    add(ann, site, "second")
    cy = enrol(ann, orgs[2], "contributor", "cy")
    add(cy, site, "third")
    assert agreed(ann, cy) == ["first", "second", "third"]
