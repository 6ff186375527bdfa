"""Organisations, their keys and their settings."""

import hashlib
from typing import TYPE_CHECKING, NamedTuple

from hived.domain.clock import from_datetime, to_datetime
from hived.domain.errors import PermissionDenied, Unauthenticated

if TYPE_CHECKING:
    from hived.domain.memory import Memory

ROLES = ("viewer", "contributor", "admin", "owner")  # Lowest first.
DEFAULT_ORG = "default"
UNLIMITED = -1
BINDINGS = ("user", "agent", "source_ref")


class Key(NamedTuple):
    """An API key without its secret. A call's key is its principal: `org` is the id that scopes all it touches."""

    id: str
    org: str
    role: str
    name: str
    operator: bool
    create_time: int
    revoke_time: int = 0
    # The names that it is bound to. The empty string binds nothing.
    user: str = ""
    agent: str = ""
    source_ref: str = ""
    max_importance: int = 10
    expire_time: int = 0  # Zero means never.

    def holds(self, role: str) -> bool:
        return self.operator if role == "operator" else ROLES.index(self.role) >= ROLES.index(role)

    @property
    def is_bound(self) -> bool:
        return bool(self.user or self.agent or self.source_ref) or self.max_importance < 10

    def has_expired(self, now: int) -> bool:
        return 0 < self.expire_time <= now

    def user_to_read(self, asked: str) -> str:
        """The user that a call is about: the one that it names, if any, or else the one that this key is bound to."""
        return _bound("user", self.user, asked)

    def names_to_write(self, user: str, agent: str, source_ref: str) -> tuple[str, str, str]:
        """The names that a write goes under. A binding fills in a name that is left out, and refuses any other."""
        return (
            _bound("user", self.user, user),
            _bound("agent", self.agent, agent),
            _bound("source_ref", self.source_ref, source_ref),
        )

    def sees(self, user: str) -> bool:
        """Whether it may know of a memory that has this user."""
        return not self.user or user in ("", self.user)

    def require_own(self, memory: "Memory") -> None:
        """Before it changes, replaces or forgets a memory that it sees."""
        for field in BINDINGS:
            if getattr(self, field) not in ("", getattr(memory, field)):
                raise PermissionDenied(f"{field}: this key may change only the memories of the {field} it is bound to.")
        if memory.importance > self.max_importance:
            raise PermissionDenied(f"importance: this key may change only memories up to {self.max_importance}.")

    def own_request(self, request_id: str) -> str:
        """Keeps one user's request ids apart from another's."""
        return f"{self.user}\n{request_id}" if self.user and request_id else request_id

    def require_importance(self, importance: int) -> None:
        if importance > self.max_importance:
            raise PermissionDenied(f"importance: this key may write at most {self.max_importance}. Give a lower one.")


def _bound(field: str, binding: str, asked: str) -> str:
    if binding and asked not in ("", binding):
        raise PermissionDenied(f"{field}: this key is bound to another {field}. Leave it out, or use another key.")
    return binding or asked


class Retention(NamedTuple):
    """What an organisation prunes. Zero days means never."""

    min_importance: int = 1
    low_days: int = 90
    medium_days: int = 365
    high_days: int = 1826
    archive_days: int = 0


class Org(NamedTuple):
    """An organisation. Its id is never reused, so nothing cached for a deleted one can reach a namesake."""

    id: str
    name: str
    create_time: int
    allowance: int = UNLIMITED
    writes: int = 0
    writes_reset_time: int = 0
    change: int = 0  # Rises by one with each commit that changes its memories.
    counter: int = 0  # The last number given out: as a memory's `serial` or `written`, or to an audit event.
    export_change: int = 0  # The change that the latest export shows, or 0 if none can be under way.

    def in_month_of(self, now: int) -> "Org":
        """Itself, with the count of writes started again if a new month has begun."""
        if now < self.writes_reset_time:
            return self
        today = to_datetime(now)
        year, month = divmod(today.year * 12 + today.month, 12)
        reset = today.replace(year=year, month=month + 1, day=1, hour=0, minute=0, second=0, microsecond=0)
        return self._replace(writes=0, writes_reset_time=from_datetime(reset))


def hash_of(authorization: str | None) -> str:
    scheme, _, secret = (authorization or "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated(
            "Send a key as `authorization: Bearer KEY`. The first is in the data directory's owner.key."
        )
    return hash_secret(secret.strip())


def unknown_key() -> Unauthenticated:
    return Unauthenticated(
        "That key is unknown, has expired or has been revoked. Ask the organisation's admin for one."
    )


def hash_secret(secret: str) -> str:
    # A secret has 160 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
