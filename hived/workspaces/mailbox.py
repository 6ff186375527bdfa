"""What a daemon and a relay say to each other. The relay knows nothing else of workspaces.

A mailbox is a list of opaque entries that only grows. Its id is all that a reader needs. A writer needs a token, of
which the relay keeps a digest, and says how long it thinks the list is, so that no two writers build on one state.
"""

import hashlib
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_ENTRY_BYTES = 256 * 1024
MAX_MESSAGE_BYTES = 4 * MAX_ENTRY_BYTES
# What a daemon will read, and so the most that a relay's quota may be. An entry counts as at least MIN_ENTRY_BYTES.
MAX_MAILBOX_BYTES = 64 << 20
MIN_ENTRY_BYTES = 1024
MAX_MEMBERS = 100
MAILBOX_ID = r"^[0-9a-f]{32}$"

Bytes32 = Annotated[bytes, Field(min_length=32, max_length=32)]
Entry = Annotated[bytes, Field(max_length=MAX_ENTRY_BYTES)]


class Model(BaseModel):
    """JSON that is checked when it is read. Its checker is built on first use, which most daemons never make."""

    model_config = ConfigDict(
        extra="forbid", ser_json_bytes="base64", val_json_bytes="base64", defer_build=True, hide_input_in_errors=True
    )


class TokenDigests(Model):
    """Digests of the tokens that may post. Only an admin's token can change them. A guest's works once."""

    contributor: Bytes32
    admin: Bytes32
    guests: list[Bytes32] = Field(max_length=MAX_MEMBERS)


class Post(Model):
    """An entry to go after the first `length`. With none before it, it opens the mailbox, and needs the relay's key."""

    length: int = Field(ge=0, le=MAX_MAILBOX_BYTES)
    entry: Entry
    locks: TokenDigests | None = None


class Page(Model):
    """Some entries from the position asked for, and how many the mailbox has in all."""

    entries: list[Entry]
    length: int = Field(ge=0)


def quota_bytes(entry: bytes) -> int:
    return max(len(entry), MIN_ENTRY_BYTES)


def token_digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
