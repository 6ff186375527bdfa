"""The way in for every call on every transport: key, role, admission, metrics and errors. Owned by the event loop."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

import structlog
from google.protobuf.message import Message

from hived import metrics
from hived.api.operations import OPERATIONS, Operation
from hived.api.status import status_of
from hived.domain.accounts import Key
from hived.domain.errors import HivedError, Overloaded, PermissionDenied, Unavailable
from hived.logs import describe
from hived.recall.recaller import Confirmation

MAX_CALLS = 2_048
MAX_CALLS_OF_ONE_ORG = 512
# Other calls are small by their own limits.
_BULK = frozenset(("RememberBatch", "Import", "RecallBatch", "IngestSession"))
MAX_BULK_BYTES = 256 << 20
MAX_BULK_BYTES_OF_ONE_ORG = 64 << 20

_RECALLS = frozenset(("Recall", "RecallBatch"))
_CHANGES_FOR_EVERYONE = frozenset(("AddVault", "RetargetVault", "RemoveVault"))
_log = structlog.get_logger()

Forward = Callable[[Operation, str | None, Message], Awaitable[Message]]


class Keys(Protocol):
    """Says whose key a call carries."""

    async def identify(self, authorization: str | None, *, confirmed: bool) -> Key:
        """Unless `confirmed`, a key that another replica has revoked may still pass."""

    def confirming(self, authorization: str | None) -> Confirmation:
        """Starts to confirm a key, so that a recall can embed its question meanwhile."""


class Api:
    def __init__(
        self,
        services: Sequence[object],
        keys: Keys,
        *,
        progress: Callable[[], str] = str,
        forward: Forward | None = None,
    ) -> None:
        """A service has a method for each of its operations, named after it, that takes the caller and the request.

        `progress` says what the daemon is doing while it starts. `forward` takes the calls that no service here does.
        """
        self._keys = keys
        self._progress = progress
        self._forward = forward
        self._handlers: dict[Operation, Callable[..., Awaitable[Message]]] = {
            operation: handler
            for operation in OPERATIONS.values()
            for service in services
            if (handler := getattr(service, operation.handler_name, None))
        }
        self._series = {
            op: (metrics.CALLS.labels(op.name), metrics.CALL_SECONDS.labels(op.name)) for op in self._handlers
        }
        self._calls = 0
        self._calls_by_org: Counter[str] = Counter()
        self._bytes_by_org: Counter[str] = Counter()
        self.started = False
        self.ready = False

    def report(self, ready: bool) -> None:
        """Once it has been ready, it answers every call. Not being ready only sends load balancers elsewhere."""
        self.started |= ready
        self.ready = ready

    async def identify(self, authorization: str | None, *, confirmed: bool = False) -> Key:
        """Unless `confirmed`, a key that another replica has revoked may still pass."""
        return await self._keys.identify(authorization, confirmed=confirmed)

    async def receive(
        self, operation: Operation, authorization: str | None, read: Callable[[str], Awaitable[Message]]
    ) -> Message:
        """Has a request read, given the caller's organisation, unless the call would be refused whatever it holds."""
        try:
            caller = await self.identify(authorization)
            if not caller.holds(operation.role):  # If another replica has revoked it, that is the thing to say.
                await self.identify(authorization, confirmed=True)
            self._admit(operation, caller)
            return await read(caller.org)
        except HivedError as error:
            self._refused(operation, error)
            raise

    async def call(self, operation: Operation, authorization: str | None, request: Message) -> Message:
        """Raises only HivedError. It checks the key itself, which may have been revoked while the request arrived."""
        if self._forward and operation not in self._handlers:
            return await self._forward(operation, authorization, request)
        started = time.perf_counter()
        try:
            is_recall = operation.name in _RECALLS
            caller = await self.identify(authorization, confirmed=not is_recall)
            self._admit(operation, caller)
            size = request.ByteSize() if operation.name in _BULK else 0
            self._bytes_by_org[caller.org] += size
            self._calls += 1
            self._calls_by_org[caller.org] += 1
            try:
                handler = self._handlers[operation]
                if is_recall:
                    reply = await _confirmed(handler, caller, request, self._keys.confirming(authorization))
                else:
                    reply = await handler(caller, request)
            finally:
                self._bytes_by_org[caller.org] -= size
                self._calls -= 1
                self._calls_by_org[caller.org] -= 1
        except HivedError as error:
            self._refused(operation, error)
            raise
        except Exception as error:
            _log.error("call failed", method=operation.name, **describe(error))
            self._refused(operation, failure := HivedError("The daemon failed to answer. Its log says where."))
            raise failure from error
        calls, seconds = self._series[operation]
        calls.inc()
        seconds.observe(elapsed := time.perf_counter() - started)
        _log.debug("call", method=operation.name, key=caller.id, seconds=elapsed)
        return reply

    def _refused(self, operation: Operation, error: HivedError) -> None:
        code = status_of(error).grpc.name
        metrics.CALLS.labels(operation.name).inc()
        metrics.ERRORS.labels(operation.name, code).inc()
        _log.debug("call refused", method=operation.name, code=code)

    def _admit(self, operation: Operation, caller: Key) -> None:
        if not caller.holds(operation.role):
            needed = "the operator's key" if operation.role == "operator" else f"the role {operation.role} or higher"
            raise PermissionDenied(f"{operation.name} needs {needed}, and this key's role is {caller.role}.")
        if operation.name in _CHANGES_FOR_EVERYONE and caller.is_bound:
            raise PermissionDenied(f"{operation.name} changes what everyone is given. Use a key that is not bound.")
        if not self.started:
            doing = self._progress() or "starting"
            raise Unavailable(f"The daemon is {doing}. Send the call again shortly.", retry_after_s=1)
        if self._calls >= MAX_CALLS or self._calls_by_org[caller.org] >= MAX_CALLS_OF_ONE_ORG:
            raise Overloaded("Too many calls are waiting. Send this one again shortly.", retry_after_s=1)
        if operation.name in _BULK and (
            self._bytes_by_org.total() >= MAX_BULK_BYTES or self._bytes_by_org[caller.org] >= MAX_BULK_BYTES_OF_ONE_ORG
        ):
            raise Overloaded("Too many large calls are waiting. Send this one again shortly.", retry_after_s=1)


async def _confirmed(
    recall: Callable[..., Awaitable[Message]], caller: Key, request: Message, confirm: Confirmation
) -> Message:
    try:
        return await recall(caller, request, confirm)
    except HivedError:
        if confirm:
            await confirm()  # A revoked key is told that, whatever else is wrong.
        raise
