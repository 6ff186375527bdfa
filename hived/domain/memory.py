"""A memory, the filters over memories, and the rules that make either valid."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import regex

from hived.domain.accounts import Key
from hived.domain.clock import DAY
from hived.domain.errors import InvalidArgument
from hived.domain.masking import holds_credential, mask, mask_pair

KINDS = ("resolution", "command", "context", "learning", "error", "decision", "handoff", "preference")
STATES = ("current", "superseded", "pruned")
PRUNE_REASONS = ("expired", "unimportant", "unused")
VERIFICATIONS = ("assumed", "verified")  # Weakest first.
CRITICAL = 10

MAX_CONTENT_BYTES = 32 * 1024
MAX_NAME_CHARS = 256
MAX_METADATA_PAIRS = 32
MAX_METADATA_BYTES = 8 * 1024
MAX_BATCH = 1_000

NEVER = 2**63 - 1
ALWAYS = -NEVER

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_RUN_OF_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{30}")
_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


class Memory(NamedTuple):
    """One version of a statement. Times are microseconds, UTC. From `id` on, all but `user` are set by hived."""

    content: str
    kind: str = "learning"
    importance: int = 5
    agent: str = ""
    source_ref: str = ""
    session: str = ""
    key: str = ""
    metadata: Mapping[str, str] = {}
    create_time: int = 0
    write_time: int = 0
    expire_time: int = NEVER
    id: str = ""
    history_id: str = ""
    state: str = "current"
    superseded_by: str = ""
    prune_time: int = 0
    prune_reason: str = ""
    use_time: int = 0
    serial: int = 0  # Its place in the order first stored. Never changes.
    written: int = 0  # Its place in the order last stated.
    user: str = ""
    written_by: str = ""  # A key's id.
    update_time: int = 0  # Rises with every change to the fields that a caller sees.
    imported_as_of: int = 0  # If an import made the last change, the update_time that its record had.
    restated_in: str = ""  # The `session_mark` of each other session that has stated it, the latest last.

    @property
    def verification(self) -> str:
        return self.metadata.get("verification", "")

    @property
    def statement(self) -> tuple[str, ...]:
        """What two memories share when they are duplicates."""
        return normalised("NFC", self.content.strip()), self.kind, *self._names

    @property
    def slot(self) -> tuple[str, ...]:
        """What no two current memories of an organisation share."""
        return self._names if self.key else self.statement

    @property
    def _names(self) -> tuple[str, ...]:
        # Digests of slots are stored, and those of memories without a user date from before there were users.
        names = self.agent, self.source_ref, self.key
        return (*names, self.user) if self.user else names

    @property
    def is_from_export(self) -> bool:
        """Of a memory that is being imported. No other file gives both."""
        return bool(self.id and self.history_id)

    def is_recallable(self, now: int) -> bool:
        return self.state == "current" and self.expire_time > now


class Passages(NamedTuple):
    """A memory's searchable parts: int32 (start, end) pairs into its content, and a float16 vector for each."""

    spans: bytes = b""
    vectors: bytes = b""


class Stored(NamedTuple):
    memory: Memory
    passages: Passages


class Draft(NamedTuple):
    """A valid, masked memory that is yet to be stored. Make one with `draft`."""

    memory: Memory
    masked: tuple[str, ...] = ()
    supersedes: str = ""
    request_id: str = ""
    author: Key | None = None


@dataclass(frozen=True, slots=True)
class Filter:
    """Which memories to list or forget. Each default admits everything."""

    agent: str = ""
    source_ref: str = ""
    session: str = ""
    key: str = ""
    kinds: tuple[str, ...] = ()
    min_importance: int = 1
    max_importance: int = CRITICAL
    start_time: int = ALWAYS
    end_time: int = NEVER
    contains: str = ""
    user: str = ""
    metadata: tuple[tuple[str, str], ...] = ()
    as_recalled: bool = False  # Admits the memories of no user, and no other user's even when `user` is empty.


def draft(memory: Memory, now: int, *, author: Key | None = None, supersedes: str = "", request_id: str = "") -> Draft:
    """Checks and masks a memory as its writer gave it, and puts it under the names that `author` is bound to."""
    _check_sizes(memory)
    one_of("kind", memory.kind, KINDS)
    in_range("importance", memory.importance, 1, CRITICAL)
    if "verification" in memory.metadata:
        one_of("metadata.verification", memory.verification, VERIFICATIONS)
    check_expiry(memory)
    # An export holds whatever times its daemon's clock gave, and must import all the same.
    for field in () if memory.is_from_export else ("create_time", "write_time", "prune_time"):
        if getattr(memory, field) > now + DAY:
            raise InvalidArgument(f"{field}: is more than a day in the future. Give the time it happened, or none.")

    content, kinds = mask(memory.content)
    found, metadata = dict.fromkeys(kinds), {}
    for label, value in sorted(memory.metadata.items()):
        metadata[_without_credential("metadata", label)], kinds = mask_pair(label, value)
        found |= dict.fromkeys(kinds)
    names = memory.user and user_name(memory.user), name("agent", memory.agent), name("source_ref", memory.source_ref)
    if author:
        author.require_importance(memory.importance)
        names, request_id = author.names_to_write(*names), author.own_request(request_name(request_id))
    memory = memory._replace(
        content=content,
        metadata=metadata,
        user=names[0],
        agent=names[1],
        source_ref=names[2],
        session=name("session", memory.session),
        key=name("key", memory.key),
        written_by=author.id if author else memory.written_by,
    )
    if found:
        _check_sizes(memory)  # A marker can be longer than what it hides, and what is stored must import again.
    return Draft(memory, tuple(found), supersedes and identifier("supersedes", supersedes), request_id, author)


def check_expiry(memory: Memory) -> None:
    if memory.importance == CRITICAL and memory.expire_time != NEVER:
        raise InvalidArgument("expire_time: importance 10 never expires. Remove the expiry, or lower the importance.")


def _check_sizes(memory: Memory) -> None:
    text("content", memory.content, MAX_CONTENT_BYTES, "Store a short statement, or split it.")
    if not metadata_fits(memory.metadata):
        raise InvalidArgument(
            f"metadata: the limit is {MAX_METADATA_PAIRS} pairs and {MAX_METADATA_BYTES:,} bytes. Send less."
        )


def metadata_fits(metadata: Mapping[str, str]) -> bool:
    return len(metadata) <= MAX_METADATA_PAIRS and (
        sum(len(f"{label}{value}".encode()) for label, value in metadata.items()) <= MAX_METADATA_BYTES
    )


def text(field: str, value: str, max_bytes: int, remedy: str) -> str:
    if not value or value.isspace():
        raise InvalidArgument(f"{field}: is empty. Give some text.")
    if len(value) > max_bytes or len(value.encode()) > max_bytes:
        raise InvalidArgument(f"{field}: is longer than the limit of {max_bytes:,} bytes. {remedy}")
    return value


def name(field: str, value: str) -> str:
    """A user, agent, project, session or key as it is stored, so that a filter matches what a write gave."""
    if not (value := value.strip()):
        return ""
    if len(value) <= MAX_NAME_CHARS and not _CONTROL.search(value):
        # Composed, because macOS and some keyboards spell the same name with combining accents.
        value = unicodedata.normalize("NFC", value)
        if len(value) <= MAX_NAME_CHARS:
            return _without_credential(field, value)
    raise InvalidArgument(f"{field}: must be one line of at most {MAX_NAME_CHARS} characters.")


def user_name(value: str) -> str:
    """A blank user is refused, since taking it for none would share or show what was meant for one person."""
    if not (user := name("user", value)):
        raise InvalidArgument("user: is empty. Name the user, or leave it out.")
    return user


def _without_credential(field: str, value: str) -> str:
    # Masking would turn two names into one.
    if holds_credential(value):
        raise InvalidArgument(f"{field}: has a name that holds a credential. Choose one without the secret.")
    return value


def session_mark(session: str) -> str:
    return f"{digest(session):016x} "


def normalised(form: Literal["NFC", "NFKC"], value: str) -> str:
    """For comparing. Sorting a run of accents costs the square of its length, so a joiner cuts any that is absurd."""
    return value if value.isascii() else unicodedata.normalize(form, _RUN_OF_MARKS.sub("\\g<0>\u034f", value))


def request_name(request_id: str) -> str:
    if len(request_id) > MAX_NAME_CHARS:
        raise InvalidArgument(f"request_id: must be at most {MAX_NAME_CHARS} characters. A UUID will do.")
    return request_id


def identifier(field: str, value: str) -> str:
    if not _ID.fullmatch(value):
        raise InvalidArgument(f"{field}: is not an id. An id is 1 to 64 letters, digits, hyphens or underscores.")
    return value


def one_of(field: str, value: str, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        # A value in the wrong field may be content or a secret, so only a plain word is repeated.
        got = f"{value!r} is not" if len(value) <= 24 and value.replace("_", "").isalpha() else "must be"
        raise InvalidArgument(f"{field}: {got} one of {', '.join(allowed)}.")
    return value


def in_range(field: str, value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        raise InvalidArgument(f"{field}: expected {low:,} to {high:,}; got {value:,}.")
    return value


def new_id(now: int) -> str:
    """A version 7 UUID. Ids of one period sort together, which lets the store skip most blocks in a look-up."""
    stamp, noise = f"{now // 1_000 % 2**48:012x}", os.urandom(10).hex()
    return f"{stamp[:8]}-{stamp[8:]}-7{noise[:3]}-{'89ab'[int(noise[3], 16) % 4]}{noise[4:7]}-{noise[7:19]}"


def digest(*parts: str) -> int:
    """A stable 63-bit hash. It is stored, so it cannot change within a format version."""
    return int.from_bytes(hashlib.blake2b("\0".join(parts).encode(), digest_size=8).digest()) >> 1
