"""MCP's streamable HTTP transport, behind the daemon's keys. Runs on the event loop.

It is stateless: each request carries a key, so a revoked key ends at once and a restart breaks no session. Any Host is
served, so that a proxy needs no setting. Against DNS rebinding, a page from another machine is refused by its Origin.
"""

import asyncio
import importlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from google.protobuf.message import Message
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from hived.api import OPERATIONS, Api
from hived.config import MIB
from hived.domain.errors import HivedError, PermissionDenied
from hived.server import rest

if TYPE_CHECKING:
    from hived.server.mcp_server import Context

# The largest argument is a 64 KB question, which JSON escapes can make six times that.
MAX_BODY_BYTES = MIB
# A page served from loopback, or a desktop application under a scheme of its own. Other clients send no Origin.
_LOCAL_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?|(?!https?:)[a-z][a-z\d+.-]*://.*", re.I)


class McpEndpoint:
    """The SDK takes a second to import, so the first call loads it and a daemon that gets none never does."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._wanted = asyncio.Event()

    @asynccontextmanager
    async def lifespan(self, _application: object) -> AsyncIterator[None]:
        self._transport: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        running = asyncio.create_task(self._run())
        try:
            yield
        finally:
            running.cancel()
            await asyncio.wait([running])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            if not all(map(_LOCAL_ORIGIN.fullmatch, headers.getlist("origin"))):
                raise PermissionDenied("Origin: web pages from other machines cannot call /mcp. Call it from a server.")
            await self._api.identify(headers.get("authorization"), confirmed=True)
        except HivedError as error:
            await rest.refusal(error)(scope, receive, send)
            return
        self._wanted.set()
        transport = await asyncio.shield(self._transport)
        await transport(scope, receive, send)

    async def _run(self) -> None:
        await self._wanted.wait()
        try:
            await asyncio.to_thread(importlib.import_module, "hived.server.mcp_server")
        except ImportError as error:
            self._transport.set_exception(error)
            return
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from hived.server.mcp_server import build

        manager = StreamableHTTPSessionManager(
            build(self._call), json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )
        async with manager.run():
            self._transport.set_result(manager.handle_request)
            await asyncio.Event().wait()

    async def _call(self, context: "Context", operation: str, request: Message) -> Message:
        assert context.request
        return await self._api.call(OPERATIONS[operation], context.request.headers.get("authorization"), request)
