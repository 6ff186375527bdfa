"""Writes each of a member's changes as an entry, with the relay token that may post it. Safe from any thread."""

from typing import NamedTuple

from hived.domain.errors import Conflict, PermissionDenied
from hived.workspaces import crypto, events
from hived.workspaces.events import Change, Event, Identity, ListChange, Role
from hived.workspaces.history import Rejected, outranks
from hived.workspaces.invitation import Invitation
from hived.workspaces.mailbox import TokenDigests, token_digest
from hived.workspaces.membership import Keyring, Membership


class Draft(NamedTuple):
    """An entry that is ready to post."""

    entry: bytes
    token: str
    locks: TokenDigests | None = None


def announce(me: Membership, change: Change, now: int, *, welcome: bytes = b"", next_key: bytes = b"") -> Draft:
    """Raises `PermissionDenied` for a change that the members would reject."""
    after = me.history.model_copy(deep=True)
    event = Event(signer=me.id, number=after.number, previous=after.digest, time=now, change=change)
    entry = events.pack(after.id, event, signer=me.secret, key=me.key, note=welcome)
    try:
        after.accept(entry, me.key)
    except Rejected as rejection:
        raise PermissionDenied(str(rejection)) from None
    if isinstance(change, ListChange):
        return Draft(entry, _token(me, "contributor", me.key))
    locks = TokenDigests(
        contributor=token_digest(_token(me, "contributor", next_key or me.key)),
        admin=token_digest(_token(me, "admin", next_key or me.key)),
        guests=[invite.guest_lock for id, invite in after.invites.items() if id not in after.answers],
    )
    return Draft(entry, _token(me, "admin", me.key), locks)


def answer(me: Membership, invitation: Invitation, now: int) -> Draft:
    change = events.InviteAnswered(newcomer=me.identity)
    invite = invitation.invite
    event = Event(signer=invite.id, number=0, previous=b"", time=now, change=change)
    entry = events.pack(me.history.id, event, signer=invitation.secret, key=invite.answer_key, note=invite.id.encode())
    return Draft(entry, invitation.token)


def admit_next(me: Membership, now: int) -> Draft | None:
    """Lets in the first newcomer that waits. The time is the admin's, so a newcomer cannot back-date its answer."""
    for id, newcomer in me.history.answers.items():
        invite = me.history.invites[id]
        if me.holds("admin") and me.holds(invite.role) and now < invite.expire_time:
            seeds = {role: seed for role, seed in me.keyring.seeds.items() if not outranks(role, invite.role)}
            welcome = _seal(me, newcomer, Keyring(keys=me.keyring.keys, seeds=seeds))
            return announce(me, events.MemberAdded(invite=id), now, welcome=welcome)
    return None


def remove(me: Membership, member: str, now: int) -> Draft:
    """Encrypted with the old key, so that the removed member learns of it. The new key is sealed for the others."""
    key = crypto.new_secret()
    staying = {id: other.identity for id, other in me.history.members.items() if id != member}
    keys = {id: _seal(me, who, Keyring(keys=[key])) for id, who in staying.items()}
    return announce(me, events.MemberRemoved(member=member, keys=keys), now, next_key=key)


def _seal(me: Membership, reader: Identity, keyring: Keyring) -> bytes:
    return crypto.seal(reader.sealing_key, keyring.model_dump_json().encode(), me.history.id.encode())


def _token(me: Membership, role: Role, key: bytes) -> str:
    """Needs the role's seed and the current key: a viewer lacks the first, and a removed member the second."""
    if role not in me.keyring.seeds:
        raise Conflict("The admin that let the organisation in gave it no way to post. Leave, and join again.")
    return crypto.derive(me.keyring.seeds[role], "post", key).hex()
