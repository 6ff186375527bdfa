"""What a workspace's events add up to, and the rules that each must pass. Used by one thread at a time.

A verdict depends only on the event and those accepted before it, never on the reader or its clock, so every member
reaches the same list. A rejected event changes nothing.
"""

from typing import Literal

from pydantic import Field

from hived.domain.accounts import ROLES
from hived.workspaces import crypto, events
from hived.workspaces.events import Event, Identity, Invite, ListChange, Name, Opened, Role, SharedSource
from hived.workspaces.mailbox import MAX_MEMBERS, Model

MAX_SHARED_SOURCES = 100

Reason = Literal["unreadable", "forged", "forbidden", "replayed", "gap"]


class Rejected(Exception):
    def __init__(self, reason: Reason, message: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class Member(Model):
    identity: Identity
    role: Role
    join_time: int


class Listed(Model):
    source: SharedSource
    added_by: Name


def outranks(role: str, other: str) -> bool:
    return ROLES.index(role) > ROLES.index(other)


class History(Model):
    id: str
    name: str = ""
    number: int = 0
    digest: bytes = b""
    key_version: int = 1
    members: dict[str, Member] = Field(default_factory=dict)
    invites: dict[str, Invite] = Field(default_factory=dict)
    answers: dict[str, Identity] = Field(default_factory=dict)  # By invite.
    sources: dict[str, Listed] = Field(default_factory=dict)  # In the order added.

    def accept(self, entry: bytes, key: bytes) -> Event:
        """Applies the next entry, or raises `Rejected`."""
        invite = self.invites.get(events.note_in(entry).decode(errors="replace"))
        try:
            opened = events.unpack(self.id, entry, invite.answer_key if invite else key)
        except ValueError:
            raise Rejected("unreadable") from None
        event = opened.event
        if invite:
            _verify(invite.signing_key, opened)
            self._answer(invite, event.change)
        elif isinstance(event.change, events.Created) and not self.number:
            self._found(event.change, opened)
        else:
            self._apply(event, self._author(opened))
        self.number, self.digest = self.number + 1, crypto.digest(self.digest + entry)
        return event

    def change_list(self, change: ListChange, author: str) -> None:
        """A change that another member has already made does nothing."""
        if isinstance(change, events.SourceAdded):
            new = change.source
            if new.id not in self.sources and not any(_same(new, old.source) for old in self.sources.values()):
                _require(len(self.sources) < MAX_SHARED_SOURCES, "The workspace's list is full.")
                self.sources[new.id] = Listed(source=new, added_by=author)
        elif isinstance(change, events.SourceRemoved):
            self.sources.pop(change.source, None)
        elif listed := self.sources.get(change.source):
            listed.source = listed.source.model_copy(update={"agents": change.agents})

    def _found(self, change: events.Created, opened: Opened) -> None:
        founder = change.founder
        if events.workspace_id(founder.signing_key) != self.id:
            raise Rejected("forged")
        _verify(founder.signing_key, opened)
        self.name = change.name
        self.members[founder.id] = Member(identity=founder, role="owner", join_time=opened.event.time)

    def _answer(self, invite: Invite, change: events.Change) -> None:
        """A newcomer cannot read the history, so its answer has no number to check. Only an invite's first counts."""
        if invite.id in self.answers:
            raise Rejected("replayed")
        if not isinstance(change, events.InviteAnswered):
            raise Rejected("forbidden")
        known = {*self.members, *(other.id for other in self.answers.values())}
        _require(change.newcomer.id not in known, "That key is a member's.")
        self.answers[invite.id] = change.newcomer

    def _author(self, opened: Opened) -> Member:
        event = opened.event
        if not (author := self.members.get(event.signer)):
            raise Rejected("forged")
        _verify(author.identity.signing_key, opened)
        needed = "contributor" if isinstance(event.change, ListChange) else "admin"
        _require(not outranks(needed, author.role), f"That needs the role {needed} or higher in the workspace.")
        if event.number < self.number:
            raise Rejected("replayed")
        if (event.number, event.previous) != (self.number, self.digest):
            raise Rejected("gap", event.signer)
        return author

    def _apply(self, event: Event, author: Member) -> None:
        def require_rank(role: Role) -> None:
            _require(not outranks(role, author.role), f"The role {role} is above the organisation's in the workspace.")

        match change := event.change:
            case events.Invited(invite=invite):
                require_rank(invite.role)
                expired = [id for id, other in self.invites.items() if other.expire_time <= event.time]
                room = len(self.members) + len(self.invites) - len(expired) < MAX_MEMBERS
                _require(room, f"A workspace may have {MAX_MEMBERS} members and open invites. Remove one.")
                _require(invite.id not in self.invites, "That invite is open already.")
                self._close(*expired)
                self.invites[invite.id] = invite
            case events.InviteCancelled(invite=id) if id in self.invites:
                require_rank(self.invites[id].role)
                self._close(id)
            case events.MemberAdded(invite=id) if id in self.answers:
                invite, newcomer = self.invites[id], self.answers[id]
                require_rank(invite.role)
                _require(event.time < invite.expire_time, "The invite has expired.")
                self.members[newcomer.id] = Member(identity=newcomer, role=invite.role, join_time=event.time)
                self._close(id)
            case events.MemberRemoved(member=id) if id in self.members:
                require_rank(self.members[id].role)
                _require(id != event.signer, "A member cannot remove itself. Leave, and have another remove it.")
                _require(change.keys.keys() == self.members.keys() - {id}, "The new key must go to all who stay.")
                del self.members[id]
                # Cancel every open invite: the removed member can read their answers, and may know their codes.
                self._close(*self.invites)
                self.key_version += 1
            case events.SourceAdded() | events.SourceRemoved() | events.SourceRetargeted():
                self.change_list(change, author.identity.name)
            case _:
                raise Rejected("forbidden")

    def _close(self, *invites: str) -> None:
        for id in invites:
            del self.invites[id]
            self.answers.pop(id, None)


def _same(one: SharedSource, other: SharedSource) -> bool:
    same_place = (one.kind, one.reference, one.base_url) == (other.kind, other.reference, other.base_url)
    return same_place and one.label == other.label and set(one.agents) == set(other.agents)


def _verify(signing_key: bytes, opened: Opened) -> None:
    try:
        crypto.verify(signing_key, opened.signature, opened.signed)
    except ValueError:
        raise Rejected("forged") from None


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise Rejected("forbidden", message)
