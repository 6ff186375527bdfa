"""REST: one adapter that serves every operation at the route that its proto names. Runs on the event loop.

A body is read only once its key has been accepted.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Mapping

import orjson
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hived.api import OPERATIONS, Api, Operation, status_of
from hived.config import MAX_MESSAGE_BYTES, MIB
from hived.domain.errors import HivedError, InvalidArgument, Overloaded, Unauthenticated
from hived.server import json_reply, json_request, large_body

METHODS_WITH_BODY = ("POST", "PATCH")
MAX_BYTES_IN_FLIGHT = 8 * MAX_MESSAGE_BYTES

_LARGE_REPLY_BYTES = MIB // 4
# Replies hold memories and keys: no cache may keep one, and no browser may take one for a page.
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class _TooLarge(InvalidArgument):
    def __init__(self) -> None:
        super().__init__(f"The body is over {MAX_MESSAGE_BYTES // MIB} MiB. Send it in smaller parts.")


class Rest:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._bytes_in_flight = 0
        self._large_body_turn = asyncio.Semaphore(2)

    def routes(self) -> list[Route]:
        paths: dict[str, dict[str, Operation]] = defaultdict(dict)
        for operation in OPERATIONS.values():
            method, path = operation.route.split()
            paths[path][method] = operation
        return [self._route(path, operations) for path, operations in paths.items()]

    def _route(self, path: str, operations: dict[str, Operation]) -> Route:
        async def endpoint(http: Request) -> Response:
            return await self._answer(operations["GET" if http.method == "HEAD" else http.method], http)

        return Route(path, endpoint, methods=list(operations))

    async def _answer(self, operation: Operation, http: Request) -> Response:
        authorization = http.headers.get("authorization")
        try:
            await self._api.identify(authorization)
            request = await self._receive(operation, http)
        except HivedError as error:
            self._api.refused(operation, error)
            return refusal(error)
        try:
            reply = await self._api.call(operation, authorization, request)
        except HivedError as error:
            return refusal(error)
        if reply.ByteSize() > _LARGE_REPLY_BYTES:
            return json_response(await asyncio.to_thread(json_reply.encode, reply))
        return json_response(json_reply.encode(reply))

    async def _receive(self, operation: Operation, http: Request) -> Message:
        if int(http.headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
            raise _TooLarge
        chunks, size = [], 0
        try:
            async for chunk in http.stream():
                chunks.append(chunk)
                size += len(chunk)
                self._bytes_in_flight += len(chunk)
                if size > MAX_MESSAGE_BYTES:
                    raise _TooLarge
                if size > MIB and self._bytes_in_flight > MAX_BYTES_IN_FLIGHT:
                    raise Overloaded("Too many large requests are arriving at once. Try again.", retry_after_s=1)
            return await self._parse(operation.request_type, http, b"".join(chunks))
        except ClientDisconnect:
            raise InvalidArgument("The connection closed before the body ended.") from None
        finally:
            self._bytes_in_flight -= size

    async def _parse(self, request_type: type[Message], http: Request, body: bytes) -> Message:
        # A field in the wrong place is refused, because to ignore it could turn a dry run into a real one.
        if http.method not in METHODS_WITH_BODY:
            if body.strip() not in (b"", b"{}"):
                raise InvalidArgument(f"A {http.method} takes no body. Put its fields in the query string.")
            request = json_request.from_query(request_type, http.scope["query_string"])
        elif http.scope["query_string"] and (name := next(iter(http.query_params), None)) is not None:
            raise InvalidArgument(f"{name[:64]} is in the query string. A {http.method} takes its fields in the body.")
        elif large_body.is_large(body):
            async with self._large_body_turn:
                request = await asyncio.to_thread(large_body.read, request_type, body)
        else:
            request = json_request.from_body(request_type, body)
        for name, value in http.path_params.items():
            if getattr(request, name) not in ("", value):
                raise InvalidArgument(f"{name} differs from the one in the path. Give it only in the path.")
            setattr(request, name, value)
        return request


def refusal(error: HivedError) -> Response:
    status, headers = status_of(error), {}
    if error.retry_after_s is not None:
        headers["retry-after"] = str(math.ceil(error.retry_after_s))
    if isinstance(error, Unauthenticated):
        headers["www-authenticate"] = "Bearer"
    return error_response(413 if isinstance(error, _TooLarge) else status.http, status.grpc.name, str(error), headers)


def error_response(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response(orjson.dumps({"error": {"code": code, "message": message}}), status, headers)


def json_response(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(body, status, {**_HEADERS, **(headers or {})}, "application/json")
