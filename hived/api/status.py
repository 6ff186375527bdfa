"""The one table from failures to status codes."""

from typing import NamedTuple

from grpc import StatusCode

from hived.domain import errors


class Status(NamedTuple):
    grpc: StatusCode
    http: int


_STATUSES: dict[type[errors.HivedError], Status] = {
    errors.InvalidArgument: Status(StatusCode.INVALID_ARGUMENT, 400),
    errors.Unauthenticated: Status(StatusCode.UNAUTHENTICATED, 401),
    errors.PermissionDenied: Status(StatusCode.PERMISSION_DENIED, 403),
    errors.NotFound: Status(StatusCode.NOT_FOUND, 404),
    errors.Conflict: Status(StatusCode.FAILED_PRECONDITION, 409),
    errors.AllowanceSpent: Status(StatusCode.RESOURCE_EXHAUSTED, 429),
    errors.Overloaded: Status(StatusCode.RESOURCE_EXHAUSTED, 429),
    errors.Unavailable: Status(StatusCode.UNAVAILABLE, 503),
    errors.HivedError: Status(StatusCode.INTERNAL, 500),
}


def status_of(error: errors.HivedError) -> Status:
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
