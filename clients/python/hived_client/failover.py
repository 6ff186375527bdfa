"""Which of several replicas a call goes to. Safe from any thread."""

import hashlib
import time
from collections.abc import Sequence

from hived_client.connection import Connection

_AVOID_S = 30.0
_ORG_PREFIX_CHARS = len("hived_") + 8


def in_order_for(api_key: str, connections: Sequence[Connection]) -> list[Connection]:
    """An organisation's keys start alike, so all its clients agree on the order and only one replica loads it.

    Adding or removing an address moves only that address's share of the organisations.
    """
    org = api_key.strip()[:_ORG_PREFIX_CHARS]
    return sorted(connections, key=lambda each: hashlib.sha256(f"{org} {each.address}".encode()).digest())


def choose(connections: Sequence[Connection]) -> Connection:
    """The first that has not failed lately, or else the one that failed longest ago."""
    now = time.monotonic()
    return min(connections, key=lambda each: max(each.avoid_until, now))


def avoid(connection: Connection) -> None:
    """After a failure, prefers the other replicas for a while."""
    connection.avoid_until = time.monotonic() + _AVOID_S
