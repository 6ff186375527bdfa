"""The HTTP port: REST, MCP, the console, health and metrics, served by uvicorn on the daemon's event loop.

The daemon owns signals and logging, so uvicorn handles neither, and no URL or body is logged.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from importlib.resources import files

import uvicorn
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hived.api import Api
from hived.config import Settings
from hived.server import console, rest
from hived.server.large_body import Bodies
from hived.server.listener import configuration
from hived.server.mcp_http import McpEndpoint

Exposition = Callable[[], Awaitable[bytes]]  # Gives the body of /metrics, in Prometheus's exposition format.


class HttpServer:
    def __init__(self, api: Api, settings: Settings, bodies: Bodies, exposition: Exposition) -> None:
        application = _application(api, bodies, exposition)
        self._server = uvicorn.Server(configuration(application, settings.tls_cert, settings.tls_key))
        self._main_loop: asyncio.Task[None] | None = None

    async def start(self, listener: socket.socket) -> None:
        server, config = self._server, self._server.config
        # The steps of uvicorn's serve(). That would take over SIGTERM and SIGINT, which no setting prevents, and
        # would not tell us when the port is open.
        server.lifespan = config.lifespan_class(config)
        await server.startup([listener])
        self._main_loop = asyncio.create_task(server.main_loop())

    async def stop(self, grace_s: float) -> None:
        """Takes no more connections, and gives the calls under way this long to finish."""
        if self._main_loop is None:
            return
        self._main_loop.cancel()
        self._main_loop = None
        self._server.config.timeout_graceful_shutdown = grace_s  # type: ignore[assignment]
        await self._server.shutdown()
        for straggler in list(self._server.server_state.connections):
            straggler.transport.abort()


def _application(api: Api, bodies: Bodies, exposition: Exposition) -> Starlette:
    async def healthz(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(_: Request) -> Response:
        if api.ready:
            return PlainTextResponse("ready\n")
        return PlainTextResponse("starting, draining, or cut off from PostgreSQL\n", 503)

    async def metrics(_: Request) -> Response:
        return Response(await exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def openapi(_: Request) -> Response:
        return rest.json_response((files("hived.server") / "openapi.json").read_bytes())

    mcp = McpEndpoint(api)
    application = Starlette(
        routes=[
            *rest.Rest(api, bodies).routes(),
            Route("/mcp", mcp),
            Route("/healthz", healthz),
            Route("/readyz", readyz),
            Route("/metrics", metrics),
            Route("/openapi.json", openapi),
            *console.routes(),
        ],
        exception_handlers={404: _no_route, 405: _no_route, 500: _crashed},
        lifespan=mcp.lifespan,
    )
    application.router.redirect_slashes = False
    return application


async def _no_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 404:
        return rest.error_response(404, "NOT_FOUND", "No such route. /openapi.json lists them.")
    return rest.error_response(405, "UNIMPLEMENTED", "This route does not take that method.", error.headers)


async def _crashed(_request: Request, _error: Exception) -> Response:
    return rest.error_response(500, "INTERNAL", "The daemon failed to answer. Its log says where.")
