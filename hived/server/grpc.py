"""The gRPC port: every operation, health and reflection. Runs on the daemon's event loop."""

import asyncio
from collections.abc import Awaitable, Callable

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from hived.api import OPERATIONS, Api, Operation, status_of
from hived.config import MAX_MESSAGE_BYTES, Settings
from hived.domain.errors import HivedError, InvalidArgument, Overloaded, StartupError
from hived.server import connection, large_body
from hived.server.rest import MAX_BYTES_IN_FLIGHT

Context = grpc.aio.ServicerContext[bytes, bytes]

_SERVICES = sorted({operation.descriptor.containing_service.full_name for operation in OPERATIONS.values()})
_OPTIONS = {
    "grpc.so_reuseport": 0,  # Or a second daemon would share the port in silence.
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_concurrent_streams": 1_024,
    "grpc.server_handshake_timeout_ms": 10_000,
    "grpc.max_connection_idle_ms": 600_000,
    "grpc.keepalive_time_ms": 120_000,
    "grpc.enable_channelz": 0,
}


class GrpcServer:
    def __init__(self, api: Api, settings: Settings) -> None:
        self._api = api
        self._settings = settings
        self._large_bytes = 0
        self._large_body_turn = asyncio.Semaphore(2)
        self._health = health.aio.HealthServicer()
        self._server = grpc.aio.server(options=list(_OPTIONS.items()))
        for service in _SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
                operation.name: grpc.stream_unary_rpc_method_handler(self._handler(operation))
                for operation in OPERATIONS.values()
                if operation.descriptor.containing_service.full_name == service
            }
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)

    async def start(self) -> int:
        """Returns the port, once it takes connections."""
        settings = self._settings
        try:
            if settings.tls_cert and settings.tls_key:
                credentials = grpc.ssl_server_credentials(
                    [(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())]
                )
                port = self._server.add_secure_port(settings.grpc, credentials)
            else:
                port = self._server.add_insecure_port(settings.grpc)
        except RuntimeError as error:
            raise StartupError(
                f"Cannot listen for gRPC on {settings.grpc}. If another hived is running, stop it; "
                "or choose another address with --grpc HOST:PORT."
            ) from error
        await self.report(serving=False)
        await self._server.start()
        return port

    async def report(self, *, serving: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if serving else health_pb2.HealthCheckResponse.NOT_SERVING
        for service in ("", *_SERVICES):
            await self._health.set(service, status)

    async def stop(self, grace_s: float) -> None:
        """Takes no more calls, and gives those under way this long to finish."""
        await self.report(serving=False)
        await self._server.stop(grace_s)

    def _handler(self, operation: Operation) -> Callable[[object, Context], Awaitable[bytes]]:
        api = self._api

        # It takes a stream, so that a call can be refused before its body is read, and bytes, because gRPC would
        # report a request that it cannot parse as an internal error.
        async def handle(_: object, context: Context) -> bytes:
            authorization = next((str(v) for k, v in context.invocation_metadata() or () if k == "authorization"), None)
            try:
                caller = await api.identify(authorization)
                if not caller.holds(operation.role):  # If another replica has revoked it, that is the thing to say.
                    await api.identify(authorization, confirmed=True)
                api.admit(operation, caller)
                request = await self._receive(operation.request_type, context)
            except HivedError as error:
                api.refused(operation, error)
                return await _abort(context, error)
            try:
                return (await api.call(operation, authorization, request)).SerializeToString()
            except HivedError as error:
                return await _abort(context, error)

        return handle

    async def _receive(self, request_type: type[Message], context: Context) -> Message:
        try:
            async with asyncio.timeout(connection.BODY_S):
                body = await context.read()
        except TimeoutError:
            raise InvalidArgument(f"The request did not arrive within {connection.BODY_S:g} seconds.") from None
        if not isinstance(body, bytes):
            raise InvalidArgument(f"The call held no request, or one over {MAX_MESSAGE_BYTES >> 20} MiB.")
        if len(body) > large_body.LARGE_BYTES:
            await self._rehearse(request_type, body)
        try:
            return request_type.FromString(body)
        except DecodeError:
            raise InvalidArgument(f"The request is not a valid {request_type.__name__}. Text must be UTF-8.") from None

    async def _rehearse(self, request_type: type[Message], body: bytes) -> None:
        if self._large_bytes >= MAX_BYTES_IN_FLIGHT:
            raise Overloaded("Too many large requests are arriving at once. Try again.", retry_after_s=1)
        self._large_bytes += len(body)
        try:
            async with self._large_body_turn:
                await asyncio.to_thread(large_body.rehearse, request_type, body)
        finally:
            self._large_bytes -= len(body)


async def _abort(context: Context, error: HivedError) -> bytes:
    hint = (("grpc-retry-pushback-ms", str(round(1_000 * error.retry_after_s))),) if error.retry_after_s else ()
    await context.abort(status_of(error).grpc, str(error), hint)
