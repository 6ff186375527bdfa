"""What a failed call raises. No gRPC exception leaves the client."""

import grpc
from grpc import StatusCode

_PUSHBACK = "grpc-retry-pushback-ms"


class HivedError(Exception):
    """A failed call. `code` is its gRPC status, and `retry_after_s` the wait that the daemon asked for, if it did."""

    code = StatusCode.INTERNAL
    retry_after_s: float | None = None


class InvalidArgument(HivedError):
    """The request is wrong. The message names the field."""

    code = StatusCode.INVALID_ARGUMENT


class Unauthenticated(HivedError):
    """The key is missing, unknown or revoked."""

    code = StatusCode.UNAUTHENTICATED


class PermissionDenied(HivedError):
    """The key's role is too low."""

    code = StatusCode.PERMISSION_DENIED


class NotFound(HivedError):
    """The key's organisation has no such thing."""

    code = StatusCode.NOT_FOUND


class Conflict(HivedError):
    """The request is well formed, but the present state forbids it."""

    code = StatusCode.FAILED_PRECONDITION


class AllowanceSpent(HivedError):
    """The organisation has used up this month's writes."""

    code = StatusCode.RESOURCE_EXHAUSTED


class Overloaded(HivedError):
    """The daemon's queue was full on every attempt. Nothing was done."""

    code = StatusCode.RESOURCE_EXHAUSTED


class Unavailable(HivedError):
    """The daemon could not be reached, or could not serve. A write may or may not have happened."""

    code = StatusCode.UNAVAILABLE


class DeadlineExceeded(HivedError):
    """The time limit passed. A write may or may not have happened."""

    code = StatusCode.DEADLINE_EXCEEDED


_TYPES: dict[StatusCode, type[HivedError]] = {
    **{kind.code: kind for kind in HivedError.__subclasses__()},
    StatusCode.RESOURCE_EXHAUSTED: AllowanceSpent,
    StatusCode.ALREADY_EXISTS: Conflict,
    StatusCode.ABORTED: Conflict,
    # What gRPC itself answers to a call that arrives as the daemon stops.
    StatusCode.CANCELLED: Unavailable,
}


def from_rpc_error(failure: grpc.RpcError, address: str) -> HivedError:
    code, details = failure.code(), failure.details() or ""
    trailers: dict[str, str] = dict(tuple(failure.trailing_metadata() or ()))  # type: ignore[arg-type]
    pushback_ms = trailers.get(_PUSHBACK)
    if _TYPES.get(code) is Unavailable and pushback_ms is None:
        details = f"Cannot reach hived at {address}. Check that it is running, and whether it uses TLS. ({details})"
    elif code == StatusCode.DEADLINE_EXCEEDED:
        details = f"hived at {address} did not answer in time. A longer timeout may help."
    return from_status(code, details, None if pushback_ms is None else int(pushback_ms))


def from_status(code: StatusCode, message: str, retry_after_ms: int | None) -> HivedError:
    kind = _TYPES.get(code, HivedError)
    error = (Overloaded if kind is AllowanceSpent and retry_after_ms is not None else kind)(message)
    error.code = code
    error.retry_after_s = None if retry_after_ms is None else retry_after_ms / 1000
    return error
