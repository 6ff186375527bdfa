"""Each operation, once: authentication, protobuf in and out, and the table of errors."""

from hived.api.dispatch import Api
from hived.api.operations import OPERATIONS, Operation
from hived.api.status import Status, status_of

__all__ = ["OPERATIONS", "Api", "Operation", "Status", "status_of"]
