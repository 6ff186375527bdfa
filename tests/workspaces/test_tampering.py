"""A relay, or a member, that does not keep to the rules."""

import pytest

from hived import metrics
from hived.workspaces import crypto, drafts, events
from hived.workspaces.history import History, Rejected
from hived.workspaces.invitation import Invitation
from hived.workspaces.membership import Membership
from hived_client import Conflict
from tests.daemons import wait_until
from tests.workspaces.teams import add, adding, agreed, labels, secrets_of, written


def flipped(entry, at=-1):
    changed = bytearray(entry)
    changed[at] ^= 1
    return bytes(changed)


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_forged_altered_and_replayed_events_are_rejected_and_counted(ann, bob, cy, site, relay):
    vault = add(bob, site, "gone")
    agreed(ann, bob, cy)
    addition = relay.entries(mailbox := ann.client.get_workspace().id)[-1]
    bob.client.remove_vault(vault.id)
    agreed(ann, bob, cy)
    owner, contributor, viewer = map(secrets_of, (ann, bob, cy))
    change = adding("planted", site.base)
    invitation = Invitation(relay="", workspace=mailbox, role="owner", expire_time=9, secret=crypto.new_secret())
    entries = {
        "replayed": [addition],
        "unreadable": [
            flipped(written(contributor, change)),
            written(contributor, change, key=crypto.new_secret()),
            written(contributor, adding("folder", "/notes", kind="folder")),
            b"",
        ],
        "forged": [written(owner, change, secret=viewer.secret), written(viewer, change, signer="stranger")],
        "forbidden": [
            written(viewer, change),
            written(contributor, events.Invited(invite=invitation.invite)),
            written(contributor, events.MemberRemoved(member=viewer.id, keys={owner.id: b"", contributor.id: b""})),
            written(owner, events.MemberRemoved(member=viewer.id, keys={owner.id: b""})),
            written(owner, events.Created(name="again", founder=owner.identity)),
        ],
    }
    counted = lambda: {reason: metrics.REJECTED_EVENTS.labels(reason)._value.get() for reason in entries}  # noqa: E731
    before = counted()
    for entry in (entry for each in entries.values() for entry in each):
        relay.insert(mailbox, entry)
    for org in (ann, bob, cy) * 2:
        assert org.client.sync_workspace().rejected == {reason: len(each) for reason, each in entries.items()}
    assert counted() == {reason: before[reason] + 3 * len(each) for reason, each in entries.items()}
    add(bob, site, "honest")
    assert (agreed(ann, bob, cy), len(ann.client.get_workspace().members)) == (["honest"], 3)


@pytest.mark.parametrize(
    "garble",
    [
        pytest.param(lambda one, two, three: [two, three], id="dropped"),
        pytest.param(lambda one, two, three: [flipped(one), two, three], id="altered"),
        pytest.param(lambda one, two, three: [two, one, three], id="reordered"),
    ],
)
def test_nothing_is_built_on_a_garbled_history_and_mending_the_relay_is_enough(ann, bob, site, relay, garble):
    agreed(ann, bob)
    me = secrets_of(ann)
    known = relay.entries(me.history.id)
    relay.show = lambda _: known
    for name in ("one", "two", "three"):
        relay.insert(me.history.id, entry := written(me, adding(name, site.serve(f"/{name}", name))))
        me, _ = me.read([entry])
    relay.show = lambda entries: known + garble(*entries[len(known) :])
    with pytest.raises(Conflict, match="has not been given"):
        bob.client.sync_workspace()
    add(bob, site, "waiting")
    with pytest.raises(Conflict, match="has not been given"):
        bob.client.sync_workspace()
    state = bob.client.get_workspace()
    assert state.unsent == 1 and state.rejected["gap"] and not {"two", "three"} & set(labels(bob))
    relay.show = None
    assert agreed(ann, bob) == ["one", "two", "three", "waiting"]


def test_a_member_that_feigns_a_gap_can_be_removed(ann, bob, site, relay):
    me = secrets_of(bob)
    relay.insert(me.history.id, written(me, adding("ahead", site.base), number=99))
    add(ann, site, "held")
    wait_until(lambda: me.id in ann.client.get_workspace().error)
    ann.client.remove_member("bob")
    assert agreed(ann) == ["held"]


def test_a_relay_that_goes_back_in_time_undoes_nothing(ann, site, relay):
    add(ann, site, "kept")
    agreed(ann)
    relay.show = lambda entries: entries[:-1]
    with pytest.raises(Conflict, match="has lost events"):
        ann.client.sync_workspace()
    assert labels(ann) == ["kept"]


def test_a_relay_that_swallows_posts_is_noticed(ann, site, relay):
    relay.mailboxes.post = lambda *_: None
    add(ann, site, "unsent")
    with pytest.raises(Conflict, match="does not give back"):
        ann.client.sync_workspace()
    assert ann.client.get_workspace().unsent == 1


def test_a_shared_source_gets_the_checks_that_a_callers_does(ann, bob, site, relay):
    own = add(ann, site, "own", local=True)
    me = secrets_of(bob)
    for change in (
        adding("scheme", f"ftp://{site.host}/a"),
        adding("credential", f"http://user:password@{site.host}/a"),
        adding("label", site.base, label="two\nlines"),
        adding("agents", site.base, agents=(" ",)),
        adding(own.id, site.base),
        adding("fine", site.base),
    ):
        relay.insert(me.history.id, entry := written(me, change))
        me, _ = me.read([entry])
    ann.client.sync_workspace()
    assert labels(ann) == ["own", "fine"]


def test_a_relay_cannot_pass_off_another_workspace_as_the_one_invited_to():
    real, fake = (Membership.founding("", name) for name in ("real", "fake"))
    fake.history.id = real.history.id
    with pytest.raises(Rejected) as rejection:
        History(id=real.history.id).accept(written(fake, events.Created(name="x", founder=fake.identity)), fake.key)
    assert rejection.value.reason == "forged"


def test_no_byte_of_an_entry_can_change():
    me = Membership.founding("", "ann")
    event = events.Event(
        signer=me.id, number=0, previous=b"", time=1, change=events.Created(name="x", founder=me.identity)
    )
    entry = events.pack(me.history.id, event, signer=me.secret, key=me.key, note=b"note")
    after, found = me.read([*(flipped(entry, at) for at in range(len(entry))), entry])
    assert (found.rejected, after.history.number) == ({"unreadable": len(entry)}, 1)


def test_a_newcomer_whose_key_cannot_be_sealed_for_is_not_let_in(ann, relay):
    invitation = Invitation.read(ann.client.invite_member("viewer").code)
    me = Membership.joining(invitation, "odd")
    answer = events.InviteAnswered.model_construct(newcomer=me.identity.model_copy(update={"sealing_key": bytes(32)}))
    as_guest = {"secret": invitation.secret, "key": invitation.answer_key, "note": invitation.invite.id.encode()}
    relay.insert(invitation.workspace, written(me, answer, **as_guest))
    state = ann.client.sync_workspace()
    assert (len(state.members), state.rejected) == (1, {"unreadable": 1})
    relay.insert(invitation.workspace, written(me, events.InviteAnswered(newcomer=me.identity), **as_guest))
    assert len(ann.client.sync_workspace().members) == 2


def test_a_member_cannot_answer_an_invite_and_only_the_first_answer_counts(ann):
    invitation = Invitation.read(ann.client.invite_member("admin").code)
    first, second = (Membership.joining(invitation, name) for name in ("first", "second"))
    known = {"key": invitation.answer_key, "note": invitation.invite.id.encode()}
    forged = written(second, events.InviteAnswered(newcomer=second.identity), **known)
    me, found = secrets_of(ann).read([forged, *(drafts.answer(who, invitation, 1).entry for who in (first, second))])
    assert (found.rejected, [*me.history.answers.values()]) == ({"forged": 1, "replayed": 1}, [first.identity])
