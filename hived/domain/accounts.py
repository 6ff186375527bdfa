"""Organisations, their keys and their settings."""

from typing import NamedTuple

from hived.domain.clock import from_datetime, to_datetime

ROLES = ("viewer", "contributor", "admin", "owner")  # Lowest first.
DEFAULT_ORG = "default"
UNLIMITED = -1


class Key(NamedTuple):
    """An API key without its secret. A call's key is its principal: `org` is the id that scopes all it touches."""

    id: str
    org: str
    role: str
    name: str
    operator: bool
    create_time: int
    revoke_time: int = 0

    def holds(self, role: str) -> bool:
        return self.operator if role == "operator" else ROLES.index(self.role) >= ROLES.index(role)


class Retention(NamedTuple):
    """What an organisation prunes. Zero days means never."""

    min_importance: int = 1
    low_days: int = 90
    medium_days: int = 365
    high_days: int = 1826


class Org(NamedTuple):
    """An organisation. Its id is never reused, so nothing cached for a deleted one can reach a namesake."""

    id: str
    name: str
    create_time: int
    allowance: int = UNLIMITED
    writes: int = 0
    writes_reset_time: int = 0
    change: int = 0  # Rises by one with each commit that changes its memories.
    counter: int = 0  # The last number given out as a memory's `serial` or `written`.

    def in_month_of(self, now: int) -> "Org":
        """Itself, with the count of writes started again if a new month has begun."""
        if now < self.writes_reset_time:
            return self
        today = to_datetime(now)
        year, month = divmod(today.year * 12 + today.month, 12)
        reset = today.replace(year=year, month=month + 1, day=1, hour=0, minute=0, second=0, microsecond=0)
        return self._replace(writes=0, writes_reset_time=from_datetime(reset))
