"""One attempt at a call: all of it but the waiting, which is the only part that the two clients do differently."""

from typing import Any

import grpc

from hived_client.connection import Connection
from hived_client.errors import HivedError, from_rpc_error, from_status
from hived_client.methods import Method
from hived_client.v1.memory_pb2 import RecallResponse

# Any worker answers these without the process that owns the store, so they are spread over the channels.
_SPREAD = ("Recall", "RecallBatch")


class Attempt:
    """A context that counts as a call under way on its channel, and turns a gRPC error into a `HivedError`."""

    __slots__ = ("_connection", "_metadata", "_method", "channel", "is_new_stream")

    def __init__(self, connection: Connection, method: Method, metadata: object) -> None:
        if connection.is_closed:
            raise HivedError("The client has been closed. Make another.")
        self._connection, self._method, self._metadata = connection, method, metadata
        self.channel = connection.least_busy_channel() if method.name in _SPREAD else connection.first_channel()
        self.is_new_stream = False

    def __enter__(self) -> "Attempt":
        self.channel.calls += 1
        return self

    def __exit__(self, _type: object, failure: BaseException | None, _traceback: object) -> None:
        self.channel.calls -= 1
        if isinstance(failure, grpc.RpcError):
            raise from_rpc_error(failure, self._connection.address) from None

    def stream(self, stream_type: type[Any]) -> Any:
        """An idle stream or a new one. None if the request should go as a plain call."""
        if self._method.name != "Recall":
            return None
        if idle := self.channel.take_stream(self._metadata):
            return idle
        self.is_new_stream = self._connection.wants_stream(self._metadata)
        return stream_type(self.channel.grpc, self._metadata) if self.is_new_stream else None

    def stream_answered(self, stream: Any, reply: RecallResponse) -> RecallResponse:
        """Keeps the stream for the next recall. Returns the reply, or raises the error that it holds."""
        self.channel.keep_stream(self._metadata, stream)
        if reply.HasField("error"):
            error = reply.error
            raise from_status(grpc.StatusCode[error.code], error.message, error.retry_after_ms or None)
        return reply

    def stream_ended(self, code: grpc.StatusCode) -> None:
        if code == grpc.StatusCode.UNIMPLEMENTED:
            self._connection.has_streams = False

    def note_worker(self, reply_metadata: Any) -> None:
        self._connection.note_worker(self.channel, reply_metadata)
