"""`hived mcp`: the MCP tools over standard input and output, as a proxy to the daemon, which alone opens the store.

It starts with or without a daemon, and nothing but the protocol goes to standard output.
"""

import os
from typing import TYPE_CHECKING, Any

import click

import hived_client
from hived.cli.connection import Target, client_options
from hived.domain.errors import HivedError

if TYPE_CHECKING:
    from google.protobuf.message import Message


@click.command()
@client_options
def mcp(target: Target) -> None:
    """Serve the MCP tools over standard input and output.

    An MCP client starts this command. It needs a running daemon only when a tool is called.
    """
    # Imported here, because the SDK takes a second to load and `hived --help` loads this module.
    import anyio
    from mcp.server.stdio import stdio_server

    from hived.server import mcp_server

    async def serve() -> None:
        server = mcp_server.build(_Proxy(target).call)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    anyio.run(serve)


class _Proxy:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._client: hived_client.AsyncClient | None = None

    async def call(self, _context: Any, operation: str, request: "Message") -> "Message":
        try:
            self._client = self._client or self._target.connect_async()
            reply: Message = await self._client.call(operation, request)
        except (hived_client.Unavailable, hived_client.Unauthenticated) as error:
            # The daemon may start later, or again with another port or key, so the next call looks for it afresh.
            self._client = None
            no_key = isinstance(error, hived_client.Unauthenticated) and not os.environ.get("HIVED_API_KEY")
            advice = " Set HIVED_API_KEY in this MCP server's settings." if no_key else ""
            raise HivedError(f"{error}{advice}") from None
        except (hived_client.HivedError, OSError) as error:
            raise HivedError(str(error)) from None
        return reply
