"""The HTTP port itself, in this process: its start, its drain, and its bounds on slow callers."""

import asyncio
import socket

import pytest

from hived.config import Settings
from hived.domain.errors import StartupError
from hived.server import connection
from hived.server.http import HttpServer
from hived.server.large_body import Bodies
from hived.server.listener import listen

HEAD = b"POST /v1/recall HTTP/1.1\r\nhost: x\r\ncontent-length: 10\r\n\r\n"
BODY = b'{"q": "a"}'


class GatedApi:
    """Takes any key, and answers when it is let through."""

    ready = True

    def __init__(self):
        self.called, self.gate = asyncio.Event(), asyncio.Event()

    async def receive(self, operation, authorization, read):
        return await read("org")

    async def call(self, operation, authorization, request):
        self.called.set()
        await self.gate.wait()
        return operation.reply_type()


@pytest.fixture
async def port():
    api = GatedApi()
    server, listener = HttpServer(api, Settings(), Bodies(), exposition=None), listen("127.0.0.1:0")
    await server.start(listener)
    number, writers = listener.getsockname()[1], []

    async def send(data):
        reader, writer = await asyncio.open_connection("127.0.0.1", number)
        writers.append(writer)
        writer.write(data)
        return reader

    send.api, send.server = api, server
    async with asyncio.timeout(20):
        yield send
    await server.stop(0)
    for writer in writers:
        writer.close()


@pytest.mark.parametrize(
    ("bound", "sent", "first_line"),
    [
        ("HEAD_S", b"", b""),
        ("HEAD_S", HEAD[:-4], b""),
        ("BODY_S", HEAD + BODY[:5], b""),
        ("IDLE_S", HEAD + BODY, b"HTTP/1.1 200 OK"),
        ("MAX_CONNECTIONS", b"", b""),
    ],
)
async def test_a_caller_that_stalls_is_cut_off(port, monkeypatch, bound, sent, first_line):
    monkeypatch.setattr(connection, "HEAD_S", 3600)
    monkeypatch.setattr(connection, bound, 0.05)
    port.api.gate.set()
    assert (await (await port(sent)).read()).partition(b"\r\n")[0] == first_line


async def test_no_clock_runs_while_the_daemon_works(port, monkeypatch):
    monkeypatch.setattr(connection, "BODY_S", 0.05)
    waiting = await port(HEAD + BODY)
    await port.api.called.wait()
    await (await port(HEAD)).read()
    port.api.gate.set()
    assert b"200" in await waiting.readline()


async def test_a_caller_that_asks_for_a_close_gets_one(port):
    assert (await (await port(b"GET /healthz HTTP/1.0\r\n\r\n")).read()).endswith(b"ok\n")


async def test_endless_headers_are_refused(port):
    reply = await (await port(b"GET /healthz HTTP/1.1\r\nx: " + b"y" * connection.MAX_HEAD_BYTES)).read()
    assert b"headers are over 64 KiB" in reply


async def test_a_stop_lets_a_call_finish(port):
    reader = await port(HEAD + BODY)
    await port.api.called.wait()
    idle = await port(b"GET /healthz HTTP/1.1\r\n\r\n")
    await idle.readline()
    stopping = asyncio.create_task(port.server.stop(20))
    await idle.read()
    port.api.gate.set()
    assert (await reader.read()).startswith(b"HTTP/1.1 200")
    await stopping


async def test_a_stop_ends_after_its_grace(port):
    reader = await port(HEAD + BODY)
    await port.api.called.wait()
    await port.server.stop(0.01)
    assert b"200" not in (await reader.read()).partition(b"\r\n")[0]


async def test_a_daemon_that_is_not_ready_is_still_alive(port):
    port.api.ready = False
    assert b"503" in await (await port(b"GET /readyz HTTP/1.1\r\n\r\n")).readline()
    assert b"200" in await (await port(b"GET /healthz HTTP/1.1\r\n\r\n")).readline()


def test_a_taken_port_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StartupError, match=r"in use.*--http"):
        listen(f"127.0.0.1:{taken.getsockname()[1]}")


def test_a_bad_certificate_is_explained(tmp_path):
    (path := tmp_path / "cert.pem").write_text("not a certificate")
    with pytest.raises(StartupError, match="PEM"):
        HttpServer(GatedApi(), Settings(tls_cert=path, tls_key=path), Bodies(), exposition=None)
