"""The failures that callers can act on. A message names the cause and the remedy, and holds no memory content."""


class HivedError(Exception):
    """A failure whose message is safe to show to the caller."""

    def __init__(self, message: str, *, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class InvalidArgument(HivedError):
    """The request is wrong, whatever the daemon's state."""


class Unauthenticated(HivedError):
    """The key is missing, unknown or revoked."""


class PermissionDenied(HivedError):
    """The key's role is too low."""


class NotFound(HivedError):
    """The caller's organisation has no such thing."""


class Conflict(HivedError):
    """The request is well formed, but the present state forbids it."""


class AllowanceSpent(HivedError):
    """The organisation has used up this month's writes."""


class Overloaded(HivedError):
    """A queue is full. Nothing was done, so the call can be sent again."""


class Unavailable(HivedError):
    """The store or the embedder failed, or the daemon is starting or stopping. A retry may succeed."""


class StartupError(HivedError):
    """The daemon cannot run as configured."""
