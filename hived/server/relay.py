"""The relay: a process of its own that serves workspaces' mailboxes over HTTP. It logs no request."""

import asyncio
import re
import secrets
import signal
import sqlite3
from contextlib import closing
from http import HTTPStatus
from pathlib import Path

import structlog
import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hived import logs
from hived.domain.errors import StartupError
from hived.server.listener import configuration, listen
from hived.store.directory import claim, write_private
from hived.workspaces.mailbox import MAILBOX_ID, MAX_MESSAGE_BYTES, Post
from hived.workspaces.mailboxes import DATABASE_FILE, Mailboxes, Quotas, Refusal

KEY_FILE = "relay.key"
_DRAIN_S = 5

_log = structlog.get_logger()


def serve(data_dir: Path, address: str, quotas: Quotas, tls_cert: Path | None, tls_key: Path | None) -> None:
    """Runs until SIGTERM or SIGINT."""
    logs.configure("info")
    with claim(data_dir), closing(open_mailboxes(data_dir, quotas)) as mailboxes:
        config = configuration(application(mailboxes), tls_cert, tls_key)
        config.timeout_graceful_shutdown = _DRAIN_S
        listener = listen(address)
        url = f"{'https' if tls_cert else 'http'}://{address.rpartition(':')[0]}:{listener.getsockname()[1]}"
        server = uvicorn.Server(config)
        for number in (signal.SIGTERM, signal.SIGINT):
            # uvicorn raises the signal again once it has drained, which would end the process as a failure.
            signal.signal(number, server.handle_exit)
        _log.info("ready", url=url, key_file=str(data_dir / KEY_FILE))
        server.run([listener])


def open_mailboxes(data_dir: Path, quotas: Quotas) -> Mailboxes:
    key_file = data_dir / KEY_FILE
    if not (key_file.exists() and key_file.read_text().strip()):
        write_private(key_file, f"hived_{secrets.token_hex(24)}\n")
    try:
        return Mailboxes(data_dir / DATABASE_FILE, key_file.read_text().strip(), quotas)
    except sqlite3.Error as error:
        raise StartupError(f"Cannot open {data_dir / DATABASE_FILE}: {error}.") from error


def application(mailboxes: Mailboxes) -> Starlette:
    async def healthz(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def mailbox(request: Request) -> Response:
        id, after = request.path_params["id"], request.query_params.get("after", "0")
        if not (re.fullmatch(MAILBOX_ID, id) and re.fullmatch(r"[0-9]{1,9}", after)):
            raise Refusal(
                HTTPStatus.BAD_REQUEST, "Expected /v1/mailboxes/ID?after=NUMBER, with an id of 32 hex digits."
            )
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if request.method == "POST":
            await asyncio.to_thread(mailboxes.post, id, token, await _post_in(request))
        elif request.method == "DELETE":
            await asyncio.to_thread(mailboxes.delete, id, token)
        else:
            page = await asyncio.to_thread(mailboxes.read, id, int(after))
            return Response(page.model_dump_json(), media_type="application/json")
        return Response()

    return Starlette(
        routes=[Route("/healthz", healthz), Route("/v1/mailboxes/{id}", mailbox, methods=["GET", "POST", "DELETE"])],
        exception_handlers={Refusal: _refused},
        max_body_size=MAX_MESSAGE_BYTES // 2,
    )


async def _post_in(request: Request) -> Post:
    try:
        return Post.model_validate_json(await request.body())
    except (ValueError, ClientDisconnect):
        raise Refusal(HTTPStatus.BAD_REQUEST, "Expected JSON with a length and an entry.") from None


async def _refused(_: Request, error: Exception) -> Response:
    assert isinstance(error, Refusal)
    return PlainTextResponse(f"{error}\n", error.status)
