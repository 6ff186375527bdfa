"""Whether, when and where a failed attempt is made again. A call is repeated only where doing it twice is harmless."""

import random
import time
from collections.abc import Sequence

from hived_client import failover
from hived_client.connection import Connection
from hived_client.errors import DeadlineExceeded, HivedError, Overloaded, Unavailable
from hived_client.methods import Method

_TIMEOUT_S = 30.0
_BULK_TIMEOUT_S = 600.0
_BULK = {
    *("RememberBatch", "Import", "ForgetMany", "IngestSession", "AddVault", "PreviewVault"),
    *("Prune", "AssignUser", "DeleteOrg", "Backup", "Compact"),
}
_FIRST_BACKOFF_S = 0.1
_LONGEST_BACKOFF_S = 2.0


def is_repeatable(method: Method) -> bool:
    return method.idempotent or method.takes_request_id


class Attempts:
    """The attempts of one call, which share its deadline."""

    __slots__ = ("_backoff_s", "_connections", "_method", "_retries_left", "_tried", "connection", "deadline")

    def __init__(
        self, method: Method, timeout_s: float | None, retries: int, connections: Sequence[Connection]
    ) -> None:
        if timeout_s is None:
            timeout_s = _BULK_TIMEOUT_S if method.name in _BULK else _TIMEOUT_S
        self.connection = failover.choose(connections)
        self._connections = connections
        self._tried: list[Connection] = []
        self._method = method
        self.deadline = time.monotonic() + timeout_s
        self._retries_left = retries
        self._backoff_s = _FIRST_BACKOFF_S

    def time_left_s(self) -> float:
        return self.deadline - time.monotonic()

    def answered(self, reply: object) -> object:
        self.connection.avoid_until = 0.0
        return reply

    def wait_after(self, error: HivedError) -> float:
        """Seconds to wait before the next attempt. Raises the error if there is to be none."""
        harmless = isinstance(error, Overloaded) or (is_repeatable(self._method) and isinstance(error, Unavailable))
        if isinstance(error, Unavailable | DeadlineExceeded):
            failover.avoid(self.connection)
            self._tried.append(self.connection)
            untried = [each for each in self._connections if each not in self._tried]
            self.connection = failover.choose(untried or self._connections)
            if harmless and untried:
                return 0
        asked_s = error.retry_after_s or 0
        # The jitter keeps a fleet that failed together from coming back together.
        wait_s = max(asked_s, self._backoff_s) * random.uniform(1, 1.3)
        # In gRPC a negative pushback means "do not retry".
        if not harmless or asked_s < 0 or self._retries_left <= 0 or wait_s >= self.time_left_s():
            raise error from None
        self._retries_left -= 1
        self._backoff_s = min(2 * self._backoff_s, _LONGEST_BACKOFF_S)
        return wait_s
