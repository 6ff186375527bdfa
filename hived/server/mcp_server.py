"""The MCP server that both transports share. It knows the tools, and is handed the way to run an operation."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from google.protobuf.message import Message
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from hived.domain.errors import HivedError
from hived.server.mcp_tools import INSTRUCTIONS, TOOLS

Context = ServerRequestContext[Any, Any]
# Runs the named operation for the caller in the context, and fails only with a HivedError.
Call = Callable[[Context, str, Message], Awaitable[Message]]

_LISTING = [
    types.Tool(
        name=name,
        description=tool.description,
        input_schema={
            "type": "object",
            "properties": tool.arguments,
            "required": [tool.required] if tool.required else [],
        },
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.read_only or tool.destructive,
            open_world_hint=False,
        ),
    )
    for name, tool in TOOLS.items()
]


def build(call: Call) -> Server[Any]:
    async def list_tools(_context: Context, _params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_LISTING)

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if (tool := TOOLS.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"No such tool. The tools are {', '.join(TOOLS)}.")
        try:
            reply = await call(context, tool.operation, tool.request(params.arguments or {}))
        except HivedError as error:
            # A result and not a protocol error, so that the model sees it and can correct itself.
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=tool.describe(reply))])

    server: Server[Any] = Server(
        "hived",
        version=version("hived"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # No argument travels in a header, so the SDK need not list the tools before each call to check for one.
        get_tool_input_schema=lambda _name: None,
    )
    server.middleware.clear()  # Tracing, which nothing collects.
    return server
