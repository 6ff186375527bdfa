"""The way in for every call on every transport: key, role, admission, metrics and errors. Owned by the event loop."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

import structlog
from google.protobuf.message import Message

from hived import metrics
from hived.accounts.operations import Accounts
from hived.api.operations import OPERATIONS, Operation
from hived.api.status import status_of
from hived.domain.accounts import Key
from hived.domain.errors import HivedError, Overloaded, PermissionDenied, Unavailable
from hived.logs import describe
from hived.maintenance.maintenance import Maintenance

if TYPE_CHECKING:  # It imports PostgreSQL's driver, which would slow every other start.
    from hived.replicas.replica import Replica

MAX_CALLS = 2_048
MAX_CALLS_OF_ONE_ORG = 512
# Other calls are small by their own limits.
_BULK = frozenset(("RememberBatch", "Import", "RecallBatch", "IngestSession"))
MAX_BULK_BYTES = 256 << 20
MAX_BULK_BYTES_OF_ONE_ORG = 64 << 20

_log = structlog.get_logger()


class Api:
    def __init__(
        self, services: Sequence[object], accounts: Accounts, maintenance: Maintenance, replica: "Replica | None" = None
    ) -> None:
        self._accounts = accounts
        self._maintenance = maintenance
        self._replica = replica
        # Each service has a method for each of its operations, named after it, that takes the caller and the request.
        by_name = {type(service).__name__: service for service in services}
        self._handlers: dict[Operation, Callable[[Key, Any], Awaitable[Message]]] = {
            operation: getattr(by_name[operation.descriptor.containing_service.name], operation.handler_name)
            for operation in OPERATIONS.values()
        }
        self._series = {
            op: (metrics.CALLS.labels(op.name), metrics.CALL_SECONDS.labels(op.name)) for op in self._handlers
        }
        self._calls = 0
        self._calls_by_org: Counter[str] = Counter()
        self._bytes_by_org: Counter[str] = Counter()
        self._started = False
        self.ready = False

    def open(self) -> None:
        self._started = self.ready = True

    def drain(self) -> None:
        """Tells load balancers to go elsewhere. Calls that still arrive are answered."""
        self.ready = False

    async def identify(self, authorization: str | None, *, confirmed: bool = False) -> Key:
        """Unless `confirmed`, a key that another replica has revoked may still pass."""
        if self._replica:
            return await self._replica.identify(authorization, confirmed=confirmed)
        return self._accounts.authenticate(authorization)

    async def call(self, operation: Operation, authorization: str | None, request: Message) -> Message:
        """Raises only HivedError."""
        started = time.perf_counter()
        try:
            is_recall = operation.name == "Recall"
            caller = await self.identify(authorization, confirmed=not is_recall)
            self.admit(operation, caller)
            size = request.ByteSize() if operation.name in _BULK else 0
            self._bytes_by_org[caller.org] += size
            self._calls += 1
            self._calls_by_org[caller.org] += 1
            try:
                answer = self._handlers[operation](caller, request)
                if self._replica and is_recall:
                    answer = self._replica.while_confirming(authorization, answer)
                reply = await answer
            finally:
                self._bytes_by_org[caller.org] -= size
                self._calls -= 1
                self._calls_by_org[caller.org] -= 1
        except HivedError as error:
            self.refused(operation, error)
            raise
        except Exception as error:
            _log.error("call failed", method=operation.name, **describe(error))
            self.refused(operation, failure := HivedError("The daemon failed to answer. Its log says where."))
            raise failure from error
        calls, seconds = self._series[operation]
        calls.inc()
        seconds.observe(elapsed := time.perf_counter() - started)
        _log.debug("call", method=operation.name, key=caller.id, seconds=elapsed)
        return reply

    def refused(self, operation: Operation, error: HivedError) -> None:
        code = status_of(error).grpc.name
        metrics.CALLS.labels(operation.name).inc()
        metrics.ERRORS.labels(operation.name, code).inc()
        _log.debug("call refused", method=operation.name, code=code)

    def admit(self, operation: Operation, caller: Key) -> None:
        """`call` does this itself. A transport may ask first, to spare reading a body."""
        if not caller.holds(operation.role):
            needed = "the operator's key" if operation.role == "operator" else f"the role {operation.role} or higher"
            raise PermissionDenied(f"{operation.name} needs {needed}, and this key's role is {caller.role}.")
        if not self._started:
            doing = self._maintenance.progress or "starting"
            raise Unavailable(f"The daemon is {doing}. Send the call again shortly.", retry_after_s=1)
        if self._calls >= MAX_CALLS or self._calls_by_org[caller.org] >= MAX_CALLS_OF_ONE_ORG:
            raise Overloaded("Too many calls are waiting. Send this one again shortly.", retry_after_s=1)
        if operation.name in _BULK and (
            self._bytes_by_org.total() >= MAX_BULK_BYTES or self._bytes_by_org[caller.org] >= MAX_BULK_BYTES_OF_ONE_ORG
        ):
            raise Overloaded("Too many large calls are waiting. Send this one again shortly.", retry_after_s=1)
