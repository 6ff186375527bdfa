"""What each interface costs: one caller's recall, on the same memories, with no question repeated."""

import asyncio
import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

import click
import grpc
import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client
from rich import box
from rich.console import Console
from rich.table import Table

from bench import CHECKOUT
from bench.harness.daemon import Server, hived_daemon, load_memories
from bench.harness.statements import make_questions, read_statements
from hived_client.v1.memory_pb2 import RecallRequest, RecallResponse

# Takes questions, and gives the milliseconds that each took.
Interface = Callable[[Sequence[str]], Awaitable[list[float]]]

_HIVED = str(Path(sys.executable).with_name("hived"))
_TYPESCRIPT_CLIENT = CHECKOUT / "clients/typescript/dist/index.js"
_NODE_CALLER = """
import { createInterface } from "node:readline";
const hive = new (await import(process.argv[1])).Hived();
for await (const line of createInterface({ input: process.stdin })) {
  const times = [];
  for (const q of JSON.parse(line)) {
    const start = performance.now();
    await hive.recall({ q });
    times.push(performance.now() - start);
  }
  console.log(JSON.stringify(times));
}
"""
# The interfaces take turns, so that the machine's drift falls on all alike.
_QUESTIONS_A_TURN = 25


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--memories", default=12_000, type=click.IntRange(min=100), help="How many statements to load.")
@click.option("--turns", default=16, type=click.IntRange(min=2), help=f"Turns of {_QUESTIONS_A_TURN} questions each.")
def main(data_dir: Path, memories: int, turns: int) -> None:
    statements = read_statements(data_dir, memories)
    with tempfile.TemporaryDirectory() as scratch, hived_daemon(Path(scratch) / "data") as server:
        with server.client() as client:
            load_memories(client, statements)
        times = asyncio.run(_measure(server, statements, turns))
    table = Table(f"{memories:,} memories", "Recalls", "p50 (ms)", "p90 (ms)", "p50 over gRPC", box=box.MARKDOWN)
    for name, taken in times.items():
        p50, p90 = statistics.median(taken), statistics.quantiles(taken, n=10)[-1]
        table.add_row(
            name, str(len(taken)), f"{p50:.2f}", f"{p90:.2f}", f"{p50 - statistics.median(times['gRPC']):+.2f}"
        )
    Console(width=120).print(table)


async def _measure(server: Server, statements: list[str], turns: int) -> dict[str, list[float]]:
    async with AsyncExitStack() as stack:
        interfaces = await _open(server, stack)
        questions = make_questions(statements, (turns + 1) * len(interfaces) * _QUESTIONS_A_TURN)
        times: dict[str, list[float]] = {name: [] for name in interfaces}
        for turn in range(turns + 1):
            for name, interface in interfaces.items():
                taken = await interface([questions.pop() for _ in range(1 if name == "CLI" else _QUESTIONS_A_TURN)])
                times[name] += taken if turn else []  # The first turn warms up.
        return times


async def _open(server: Server, stack: AsyncExitStack) -> dict[str, Interface]:
    """Each one decodes its whole reply, on a connection that it keeps; the CLI is a new process each time."""
    key = {"authorization": f"Bearer {server.api_key}"}
    env = os.environ | {"HIVED_GRPC": server.address, "HIVED_URL": server.url, "HIVED_API_KEY": server.api_key}

    channel = stack.enter_context(grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]))
    stub = channel.unary_unary(
        "/hived.v1.MemoryService/Recall", RecallRequest.SerializeToString, RecallResponse.FromString
    )
    rest = http.client.HTTPConnection(server.url.removeprefix("http://"))
    stack.callback(rest.close)

    def over_rest(q: str) -> object:
        rest.request("POST", "/v1/recall", json.dumps({"q": q}).encode(), key)
        return json.load(rest.getresponse())["payload"]

    web = await stack.enter_async_context(httpx2.AsyncClient(headers=key, trust_env=False))
    over_http = mcp.Client(streamable_http_client(f"{server.url}/mcp", http_client=web))
    over_stdio = mcp.Client(mcp.StdioServerParameters(command=_HIVED, args=["mcp"], env=env))
    interfaces = {
        "gRPC": _timed(lambda q: stub(RecallRequest(q=q), metadata=tuple(key.items()))),
        "REST": _timed(over_rest),
        "Python client": _timed(stack.enter_context(server.client()).recall),
        "MCP over HTTP": _mcp(await stack.enter_async_context(over_http)),
        "MCP over stdio": _mcp(await stack.enter_async_context(over_stdio)),
        "CLI": _timed(lambda q: subprocess.run([_HIVED, "recall", "--", q], env=env, capture_output=True, check=True)),
    }
    if shutil.which("node") and _TYPESCRIPT_CLIENT.exists():
        interfaces["TypeScript client"] = _typescript(env, stack)
    else:
        click.echo("Leaving out the TypeScript client. Run `npm ci` in clients/typescript to build it.", err=True)
    return interfaces


def _timed(recall: Callable[[str], object]) -> Interface:
    def once(q: str) -> float:
        start = time.perf_counter()
        recall(q)
        return (time.perf_counter() - start) * 1000

    async def ask(questions: Sequence[str]) -> list[float]:
        return [once(q) for q in questions]

    return ask


def _mcp(client: mcp.Client) -> Interface:
    async def once(q: str) -> float:
        start = time.perf_counter()
        result = await client.call_tool("recall", {"q": q})
        if result.is_error:
            raise SystemExit(f"An MCP recall failed: {result.content}")
        return (time.perf_counter() - start) * 1000

    async def ask(questions: Sequence[str]) -> list[float]:
        return [await once(q) for q in questions]

    return ask


def _typescript(env: dict[str, str], stack: AsyncExitStack) -> Interface:
    command = ["node", "--input-type=module", "--eval", _NODE_CALLER, _TYPESCRIPT_CLIENT.as_uri()]
    pipe = subprocess.PIPE
    node = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, text=True))

    async def ask(questions: Sequence[str]) -> list[float]:
        assert node.stdout
        print(json.dumps(questions), file=node.stdin, flush=True)
        return list(json.loads(node.stdout.readline()))

    return ask


if __name__ == "__main__":
    main()
