"""REST: one adapter that serves every operation at the route that its proto names. Runs on the event loop.

A body is read only once its key has been accepted.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import orjson
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hived.api import OPERATIONS, Api, Operation, status_of
from hived.config import MAX_MESSAGE_BYTES, MIB
from hived.domain.errors import HivedError, InvalidArgument, Unauthenticated
from hived.server import json_reply, json_request
from hived.server.large_body import Bodies

METHODS_WITH_BODY = ("POST", "PATCH")

_LARGE_REPLY_BYTES = MIB // 4
# Replies hold memories and keys: no cache may keep one, and no browser may take one for a page.
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class _TooLarge(InvalidArgument):
    def __init__(self) -> None:
        super().__init__(f"The body is over {MAX_MESSAGE_BYTES // MIB} MiB. Send it in smaller parts.")


class Rest:
    def __init__(self, api: Api, bodies: Bodies) -> None:
        self._api = api
        self._bodies = bodies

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
            request = await self._api.receive(operation, authorization, partial(self._read, operation, http))
            reply = await self._api.call(operation, authorization, request)
        except HivedError as error:
            return refusal(error)
        if reply.ByteSize() > _LARGE_REPLY_BYTES:
            return json_response(await asyncio.to_thread(json_reply.encode, reply))
        return json_response(json_reply.encode(reply))

    async def _read(self, operation: Operation, http: Request, org: str) -> Message:
        if int(http.headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
            raise _TooLarge
        chunks, size = [], 0
        with self._bodies.holding(org) as count:
            try:
                async for chunk in http.stream():
                    chunks.append(chunk)
                    if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                        raise _TooLarge
                    count(len(chunk))
            except ClientDisconnect:
                raise InvalidArgument("The connection closed before the body ended.") from None
            return await self._parse(operation.request_type, http, b"".join(chunks))

    async def _parse(self, request_type: type[Message], http: Request, body: bytes) -> Message:
        # A field in the wrong place is refused, because to ignore it could turn a dry run into a real one.
        if http.method not in METHODS_WITH_BODY:
            if body.strip() not in (b"", b"{}"):
                raise InvalidArgument(f"A {http.method} takes no body. Put its fields in the query string.")
            request = json_request.from_query(request_type, http.scope["query_string"])
        elif http.scope["query_string"] and (name := next(iter(http.query_params), None)) is not None:
            raise InvalidArgument(f"{name[:64]} is in the query string. A {http.method} takes its fields in the body.")
        else:
            request = await self._bodies.from_json(request_type, body)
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
