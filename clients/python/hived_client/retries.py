"""Whether and when a failed attempt is made again. A call is repeated only where doing it twice is harmless."""

import random
import time

from hived_client.errors import HivedError, Overloaded, Unavailable
from hived_client.methods import Method

_TIMEOUT_S = 30.0
_BULK_TIMEOUT_S = 600.0
_BULK = {
    *("RememberBatch", "Import", "ForgetMany", "IngestSession", "AddVault", "PreviewVault"),
    *("Prune", "DeleteOrg", "Backup", "Compact"),
}
_FIRST_BACKOFF_S = 0.1
_LONGEST_BACKOFF_S = 2.0


class Attempts:
    """The attempts of one call, which share its deadline."""

    __slots__ = ("_backoff_s", "_deadline", "_method", "_retries_left")

    def __init__(self, method: Method, timeout_s: float | None, retries: int) -> None:
        if timeout_s is None:
            timeout_s = _BULK_TIMEOUT_S if method.name in _BULK else _TIMEOUT_S
        self._method = method
        self._deadline = time.monotonic() + timeout_s
        self._retries_left = retries
        self._backoff_s = _FIRST_BACKOFF_S

    def time_left_s(self) -> float:
        return self._deadline - time.monotonic()

    def wait_after(self, error: HivedError) -> float:
        """Seconds to wait before the next attempt. Raises the error if there is to be none."""
        repeatable = self._method.idempotent or self._method.takes_request_id
        harmless = isinstance(error, Overloaded) or (repeatable and isinstance(error, Unavailable))
        asked_s = error.retry_after_s or 0
        # The jitter keeps a fleet that failed together from coming back together.
        wait_s = max(asked_s, self._backoff_s) * random.uniform(1, 1.3)
        # In gRPC a negative pushback means "do not retry".
        if not harmless or asked_s < 0 or self._retries_left <= 0 or wait_s >= self.time_left_s():
            raise error from None
        self._retries_left -= 1
        self._backoff_s = min(2 * self._backoff_s, _LONGEST_BACKOFF_S)
        return wait_s
