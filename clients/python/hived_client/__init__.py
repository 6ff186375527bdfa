"""The Python client for hived. `Client` and `AsyncClient` have the same methods, which return protobuf messages."""

from hived_client.client import AsyncClient, Client
from hived_client.errors import (
    AllowanceSpent,
    Conflict,
    DeadlineExceeded,
    HivedError,
    InvalidArgument,
    NotFound,
    Overloaded,
    PermissionDenied,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "AllowanceSpent",
    "AsyncClient",
    "Client",
    "Conflict",
    "DeadlineExceeded",
    "HivedError",
    "InvalidArgument",
    "NotFound",
    "Overloaded",
    "PermissionDenied",
    "Unauthenticated",
    "Unavailable",
]
