"""The events of a workspace, and the signed, encrypted entry that carries one. Safe from any thread."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from hived.workspaces import crypto
from hived.workspaces.mailbox import MIN_ENTRY_BYTES, Bytes32, Model

MAX_NAME_CHARACTERS = 100

Role = Literal["viewer", "contributor", "admin", "owner"]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS, pattern=r"^[^\p{Cc}]*$")]
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Time = Annotated[int, Field(ge=0, lt=2**57)]


def fingerprint(signing_key: bytes) -> str:
    """The id of a member or an invite."""
    return crypto.derive(signing_key, "fingerprint")[:10].hex()


def workspace_id(founder: bytes) -> str:
    """Made from the founder's signing key, so that an invite pins the first event, and through it all the rest."""
    return crypto.derive(founder, "id")[:16].hex()


class Identity(Model):
    name: Name
    signing_key: Bytes32
    sealing_key: Bytes32

    @property
    def id(self) -> str:
        return fingerprint(self.signing_key)


def _sealable(who: Identity) -> Identity:
    """A few X25519 keys cannot be encrypted for, and a member with one would block every change of key."""
    crypto.seal(who.sealing_key, b"", b"")
    return who


Newcomer = Annotated[Identity, AfterValidator(_sealable)]


class Invite(Model):
    """What members know of an invite: enough to read and check its answer, but not to write one."""

    role: Role
    expire_time: Time
    signing_key: Bytes32
    answer_key: Bytes32
    guest_lock: Bytes32

    @property
    def id(self) -> str:
        return fingerprint(self.signing_key)


class SharedSource(Model):
    id: Id
    kind: Literal["github", "gitlab", "https", "s3", "notion", "gdrive"]
    reference: str
    base_url: str
    label: str
    agents: tuple[str, ...]
    create_time: Time


class Created(Model):
    type: Literal["workspaceCreated"] = "workspaceCreated"
    name: Name
    founder: Newcomer


class Invited(Model):
    type: Literal["memberInvited"] = "memberInvited"
    invite: Invite


class InviteCancelled(Model):
    type: Literal["inviteCancelled"] = "inviteCancelled"
    invite: Id


class InviteAnswered(Model):
    """Signed and encrypted with the invite's keys. It gives nothing until an admin signs `MemberAdded`."""

    type: Literal["inviteAnswered"] = "inviteAnswered"
    newcomer: Newcomer


class MemberAdded(Model):
    type: Literal["memberAdded"] = "memberAdded"
    invite: Id


class MemberRemoved(Model):
    """`keys` holds the next key, sealed for each member that stays."""

    type: Literal["memberRemoved"] = "memberRemoved"
    member: Id
    keys: dict[Id, bytes]


class SourceAdded(Model):
    type: Literal["vaultSourceAdded"] = "vaultSourceAdded"
    id: Id
    source: SharedSource


class SourceRemoved(Model):
    type: Literal["vaultSourceRemoved"] = "vaultSourceRemoved"
    id: Id
    source: Id


class SourceRetargeted(Model):
    type: Literal["vaultSourceRetargeted"] = "vaultSourceRetargeted"
    id: Id
    source: Id
    agents: tuple[str, ...]


# Each has an `id` of its own, by which its author knows that it has arrived.
ListChange = SourceAdded | SourceRemoved | SourceRetargeted
Change = Created | Invited | InviteCancelled | InviteAnswered | MemberAdded | MemberRemoved | ListChange


class Event(Model):
    """`previous` is the digest of all `number` events before it, so it is valid at one place in one history only."""

    signer: Id
    number: int
    previous: bytes
    time: Time
    change: Change = Field(discriminator="type")


class Opened(NamedTuple):
    event: Event
    signature: bytes
    signed: bytes


def pack(workspace: str, event: Event, *, signer: bytes, key: bytes, note: bytes = b"") -> bytes:
    """An entry. Its note is signed but not encrypted with `key`: a newcomer's sealed keys, or an answer's invite."""
    head = len(note).to_bytes(4) + note
    context, text = workspace.encode() + head, event.model_dump_json().encode()
    # Padded, so that an entry's size says little of a URL's.
    text += b" " * (-len(text) % MIN_ENTRY_BYTES)
    return head + crypto.encrypt(key, crypto.sign(signer, context + text) + text, context)


def unpack(workspace: str, entry: bytes, key: bytes) -> Opened:
    """Decrypts, but leaves the signature to be checked. Raises `ValueError`."""
    start = 4 + len(note_in(entry))
    context = workspace.encode() + entry[:start]
    plain = crypto.decrypt(key, entry[start:], context)
    signature, text = plain[: crypto.SIGNATURE_BYTES], plain[crypto.SIGNATURE_BYTES :]
    return Opened(Event.model_validate_json(text), signature, context + text)


def note_in(entry: bytes) -> bytes:
    return entry[4 : 4 + int.from_bytes(entry[:4])]
