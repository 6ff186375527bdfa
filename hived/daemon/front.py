"""One process's gRPC and HTTP servers. A daemon with one worker has this itself; otherwise each worker has one."""

import asyncio
import socket

from hived.api import Api
from hived.config import Settings
from hived.server.grpc import GrpcServer
from hived.server.http import Exposition, HttpServer
from hived.server.large_body import Bodies

DRAIN_S = 20


class Front:
    def __init__(self, api: Api, settings: Settings, exposition: Exposition, worker: str | None = None) -> None:
        """`worker` names one of several, as in `2/4`. They share the gRPC port."""
        self._api = api
        bodies = Bodies()
        self._http = HttpServer(api, settings, bodies, exposition)
        self._grpc = GrpcServer(api, settings, bodies, worker)

    async def start(self, http_listener: socket.socket, grpc_address: str) -> int:
        """Returns the gRPC port, once both servers take connections."""
        await self._http.start(http_listener)
        return await self._grpc.start(grpc_address)

    async def report(self, ready: bool) -> None:
        self._api.report(ready)
        await self._grpc.report(serving=ready)

    async def drain(self) -> None:
        """Takes no more calls, and gives those under way time to finish."""
        self._api.report(False)
        await asyncio.gather(self._grpc.stop(DRAIN_S), self._http.stop(DRAIN_S))
