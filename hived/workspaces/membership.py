"""One organisation's place in a workspace: its secrets, and how far it has read. Used by one thread at a time.

It changes only by reading the mailbox, its own posts included, so a post whose reply is lost is still counted once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, Self

from pydantic import Field

from hived.workspaces import crypto, events
from hived.workspaces.events import Event, Identity, ListChange, Role
from hived.workspaces.history import History, Reason, Rejected, outranks
from hived.workspaces.invitation import Invitation
from hived.workspaces.mailbox import Bytes32, Model

# A welcome is a keyring sealed for a newcomer. Trying one takes a pass over the mailbox, and honest admins send one.
_MAX_WELCOMES = 4


class Keyring(Model):
    """Every key that the workspace has had, and for each role that the member holds, the seed of its relay token."""

    keys: list[Bytes32] = Field(default_factory=list)
    seeds: dict[Role, Bytes32] = Field(default_factory=dict)


@dataclass
class Findings:
    """What one pass over the mailbox found."""

    rejected: Counter[Reason] = field(default_factory=Counter)  # Only entries that no earlier pass counted.
    arrived: list[str] = field(default_factory=list)  # The ids of this member's own changes to the list.
    gap_signer: str = ""  # A member whose latest event follows ones that this member has not been shown.
    answered: bool = False  # While joining: whether its answer to the invite is there.


class Membership(Model):
    relay: str
    name: str
    role: Role
    history: History
    secret: Bytes32
    keyring: Keyring = Field(default_factory=Keyring)
    state: Literal["joining", "member", "removed"] = "member"
    invitation: Invitation | None = None
    # The last accepted entry's place in the mailbox, from 1, and its digest. What follows it is read again each time,
    # so that an entry which the relay garbled is accepted once the relay's data is restored.
    position: int = 0
    anchor: bytes = b""
    counted: int = 0  # Rejected entries up to this position are already in `rejected`.
    rejected: dict[Reason, int] = Field(default_factory=dict)

    @classmethod
    def founding(cls, relay: str, name: str) -> Self:
        secret = crypto.new_secret()
        seeds: dict[Role, bytes] = {"contributor": crypto.new_secret(), "admin": crypto.new_secret()}
        history = History(id=events.workspace_id(crypto.signing_key(secret)))
        keyring = Keyring(keys=[crypto.new_secret()], seeds=seeds)
        return cls(relay=relay, name=name, role="owner", history=history, secret=secret, keyring=keyring)

    @classmethod
    def joining(cls, invitation: Invitation, name: str) -> Self:
        return cls(
            relay=invitation.relay,
            name=name,
            role=invitation.role,
            history=History(id=invitation.workspace),
            secret=crypto.new_secret(),
            state="joining",
            invitation=invitation,
        )

    @property
    def id(self) -> str:
        return events.fingerprint(crypto.signing_key(self.secret))

    @property
    def identity(self) -> Identity:
        signing_key, sealing_key = crypto.signing_key(self.secret), crypto.sealing_key(self.secret)
        return Identity(name=self.name, signing_key=signing_key, sealing_key=sealing_key)

    @property
    def key(self) -> bytes:
        return self.keyring.keys[self.history.key_version - 1]

    def holds(self, role: Role) -> bool:
        return self.state != "removed" and not outranks(role, self.role)

    def read(self, entries: Sequence[bytes]) -> tuple[Self, Findings]:
        """Returns a copy with the entries after `position` applied, and what was found in them."""
        if not self.invitation:
            after = self.model_copy(deep=True)
            return after, after._follow(entries)
        for keyring in islice(self._welcomes(entries), _MAX_WELCOMES):
            after = self.model_copy(deep=True, update={"keyring": keyring})
            found = after._follow(entries)
            if after.state != "joining":
                return after, found
        return self, Findings(answered=any(self._is_answer(entry, self.invitation) for entry in entries))

    def _follow(self, entries: Sequence[bytes]) -> Findings:
        found, me = Findings(), self.id
        for position, entry in enumerate(entries, self.position + 1):
            if self.state == "removed" or self.history.key_version > len(self.keyring.keys):
                break
            try:
                event = self.history.accept(entry, self.key)
            except Rejected as rejection:
                if rejection.reason == "gap":
                    found.gap_signer = str(rejection)
                if position > self.counted:
                    found.rejected[rejection.reason] += 1
                    self.rejected[rejection.reason] = self.rejected.get(rejection.reason, 0) + 1
            else:
                self.position, self.anchor, found.gap_signer = position, crypto.digest(entry), ""
                self._take_keys(event, entry, me)
                if isinstance(event.change, ListChange) and event.signer == me:
                    found.arrived.append(event.change.id)
            self.counted = max(self.counted, position)
        return found

    def _take_keys(self, event: Event, entry: bytes, me: str) -> None:
        """Takes any keys that the event gives this member. If it needs one and cannot open it, it counts as removed."""
        try:
            if self.state == "joining" and me in self.history.members:
                # The keyring used so far came from an unchecked entry. An admin signed this one, so use its keyring.
                self.state, self.role, self.invitation = "member", self.history.members[me].role, None
                self.keyring = self._unseal(events.note_in(entry))
            elif self.state == "member" and isinstance(event.change, events.MemberRemoved):
                self.keyring.keys += self._unseal(event.change.keys.get(me, b"")).keys
            if self.state == "member" and len(self.keyring.keys) != self.history.key_version:
                raise ValueError("not one key for each version")
        except ValueError:
            self.state, self.keyring = "removed", Keyring()
            self.history.members.pop(me, None)

    def _welcomes(self, entries: Sequence[bytes]) -> Iterator[Keyring]:
        for sealed in filter(None, map(events.note_in, entries)):
            with suppress(ValueError):
                yield self._unseal(sealed)

    def _unseal(self, sealed: bytes) -> Keyring:
        return Keyring.model_validate_json(crypto.unseal(self.secret, sealed, self.history.id.encode()))

    def _is_answer(self, entry: bytes, invitation: Invitation) -> bool:
        try:
            change = events.unpack(self.history.id, entry, invitation.answer_key).event.change
        except ValueError:
            return False
        return change == events.InviteAnswered(newcomer=self.identity)
