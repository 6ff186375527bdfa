"""The gRPC port: every operation, RecallStream, health and reflection. Runs on the event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from hived.api import OPERATIONS, Api, Operation, status_of
from hived.config import MAX_MESSAGE_BYTES, Settings
from hived.domain.errors import HivedError, InvalidArgument
from hived.jobs import repeat
from hived.server import connection
from hived.server.large_body import Bodies
from hived.server.listener import cannot_listen
from hived.server.recall_streams import Context, RecallStreams
from hived_client.connection import WORKER_HEADER

_SERVICES = sorted({operation.descriptor.containing_service.full_name for operation in OPERATIONS.values()})
_OPTIONS = {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_concurrent_streams": 1_024,
    "grpc.server_handshake_timeout_ms": 10_000,
    "grpc.max_connection_idle_ms": 600_000,
    "grpc.keepalive_time_ms": 120_000,
    "grpc.enable_channelz": 0,
}


class GrpcServer:
    def __init__(self, api: Api, settings: Settings, bodies: Bodies, worker: str | None) -> None:
        """`worker` names one of several that share the port."""
        self._api = api
        self._settings = settings
        self._bodies = bodies
        self._worker_header = ((WORKER_HEADER, worker),) if worker else ()
        self._streams = RecallStreams(api, bodies)
        self._ending_idle_streams: asyncio.Task[None] | None = None
        self._health = health.aio.HealthServicer()
        # A lone server must not reuse the port, or a second daemon would share it in silence.
        own = {"grpc.so_reuseport": int(bool(worker)), "grpc.max_allowed_incoming_connections": connection.most_open()}
        self._server = grpc.aio.server(options=list((_OPTIONS | own).items()))
        for service in _SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
                operation.name: grpc.stream_unary_rpc_method_handler(self._handler(operation))
                for operation in OPERATIONS.values()
                if operation.descriptor.containing_service.full_name == service
            }
            if "Recall" in handlers:
                handlers["RecallStream"] = grpc.stream_stream_rpc_method_handler(self._recall_stream)
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)

    async def start(self, address: str) -> int:
        """Returns the port, once it takes connections."""
        settings = self._settings
        try:
            if settings.tls_cert and settings.tls_key:
                credentials = grpc.ssl_server_credentials(
                    [(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())]
                )
                port = self._server.add_secure_port(address, credentials)
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError as error:
            raise cannot_listen("gRPC", address) from error
        await self.report(serving=False)
        await self._server.start()
        self._ending_idle_streams = asyncio.create_task(repeat("end idle streams", 60, self._streams.end_idle))
        return port

    async def report(self, *, serving: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if serving else health_pb2.HealthCheckResponse.NOT_SERVING
        for service in ("", *_SERVICES):
            await self._health.set(service, status)

    async def stop(self, grace_s: float) -> None:
        """Takes no more calls, and gives those under way this long to finish."""
        if self._ending_idle_streams:
            self._ending_idle_streams.cancel()
        await self.report(serving=False)
        await self._streams.drain()
        await self._server.stop(grace_s)

    def _handler(self, operation: Operation) -> Callable[[object, Context], Awaitable[bytes]]:
        api = self._api

        # It takes a stream, so that a call can be refused before its body is read, and bytes, because gRPC would
        # report a request that it cannot parse as an internal error.
        async def handle(_: object, context: Context) -> bytes:
            authorization = _authorization(context)
            try:
                request = await api.receive(
                    operation, authorization, lambda org: self._read(operation.request_type, context, org)
                )
                reply = await api.call(operation, authorization, request)
            except HivedError as error:
                await _abort(context, error)
            if self._worker_header:
                context.set_trailing_metadata(self._worker_header)
            return reply.SerializeToString()

        return handle

    async def _recall_stream(self, _: object, context: Context) -> None:
        try:
            await context.send_initial_metadata(self._worker_header)
            await self._streams.serve(_authorization(context), context)
        except HivedError as error:
            await _abort(context, error)

    async def _read(self, request_type: type[Message], context: Context, org: str) -> Message:
        try:
            async with asyncio.timeout(connection.BODY_S):
                body = await context.read()
        except TimeoutError:
            raise InvalidArgument(f"The request did not arrive within {connection.BODY_S:g} seconds.") from None
        if not isinstance(body, bytes):
            raise InvalidArgument(f"The call held no request, or one over {MAX_MESSAGE_BYTES >> 20} MiB.")
        return await self._bodies.from_wire(request_type, body, org)


def _authorization(context: Context) -> str | None:
    return next((str(value) for name, value in context.invocation_metadata() or () if name == "authorization"), None)


async def _abort(context: Context, error: HivedError) -> NoReturn:
    hint = (("grpc-retry-pushback-ms", str(round(1_000 * error.retry_after_s))),) if error.retry_after_s else ()
    await context.abort(status_of(error).grpc, str(error), hint)
