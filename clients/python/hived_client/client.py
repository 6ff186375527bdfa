"""The two clients. They differ only in how they wait: a `Client` serves many threads, an `AsyncClient` one loop."""

import asyncio
import copy
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import grpc

from hived_client import failover
from hived_client.admin import AdminMethods
from hived_client.attempt import Attempt
from hived_client.calls import Awaiting, Blocking, Pages
from hived_client.connection import DEFAULT_ADDRESS, Connection
from hived_client.errors import HivedError, InvalidArgument, Unauthenticated
from hived_client.memories import MemoryMethods
from hived_client.methods import METHODS, Method, Request
from hived_client.retries import Attempts, is_repeatable
from hived_client.streams import AsyncStream, Stream
from hived_client.vaults import VaultMethods
from hived_client.workspaces import WorkspaceMethods

_NOTHING = {"empty_reason": "unavailable"}
# What an agent's run can go on without, and the fields of the reply that it gets instead. Forgetting is not here:
# whoever asked for it must learn that the text is still stored.
_SOFT_REPLIES: dict[str, Callable[[int], dict[str, Any]]] = {
    **dict.fromkeys(("Recall", "ResumeHandoff", "BuildContext"), lambda _: _NOTHING),
    **dict.fromkeys(("Remember", "Update", "IngestSession"), lambda _: {}),
    "RecallBatch": lambda count: {"results": [_NOTHING] * count},
    "RememberBatch": lambda count: {"results": [{}] * count},
}


def _log_failure(method: str, error: HivedError) -> None:
    logging.getLogger("hived_client").warning("hived: %s failed, and the run goes on: %s", method, error)


class _BaseClient(MemoryMethods, VaultMethods, WorkspaceMethods, AdminMethods):
    _library: Any

    def __init__(
        self,
        address: str | Sequence[str] | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = None,
        retries: int = 4,
        tls: bool | None = None,
        ca_file: str | Path | None = None,
        server_name: str | None = None,
        fail_soft: bool = False,
        on_error: Callable[[str, HivedError], None] = _log_failure,
    ) -> None:
        """
        address: HOST:PORT, or several replicas' in a list or with commas. By default HIVED_GRPC, or 127.0.0.1:7420.
        api_key: by default HIVED_API_KEY.
        timeout: seconds for a call with its retries. By default 30, and 600 for bulk work.
        retries: how many more attempts a call may get, where repeating it is harmless.
        tls: by default on if there is a `ca_file`, or if HIVED_TLS is 1 or true.
        ca_file: PEM certificates to trust instead of the public authorities. By default HIVED_CA_FILE.
        server_name: the name that the daemon's certificate must hold, where that is not the address's host.
        fail_soft: a failed recall or write returns an empty reply and calls `on_error`, which by default logs it.
        """
        env = os.environ.get
        ca_file = ca_file or env("HIVED_CA_FILE")
        if tls is None:
            tls = bool(ca_file) or env("HIVED_TLS", "").lower() in ("1", "true")
        address = address or env("HIVED_GRPC") or DEFAULT_ADDRESS
        self.address = address if isinstance(address, str) else ",".join(address)
        addresses = dict.fromkeys(each.strip() for each in self.address.split(","))
        if any(not each or each.startswith(("http://", "https://")) for each in addresses):
            raise InvalidArgument(f"address: expected the gRPC port as HOST:PORT, such as {DEFAULT_ADDRESS}.")
        self._connections = [Connection(self._library, each, tls, ca_file, server_name) for each in addresses]
        self._use_key(env("HIVED_API_KEY", "") if api_key is None else api_key)
        self._timeout = timeout
        self._retries = retries
        self._fail_soft = fail_soft
        self._on_error = on_error

    def with_options(
        self,
        *,
        api_key: str | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        fail_soft: bool | None = None,
    ) -> Self:
        """A client on the same connection, with other options. Closing either closes both."""
        other = copy.copy(self)
        if api_key is not None:
            other._use_key(api_key)
        other._timeout = self._timeout if timeout is None else timeout
        other._retries = self._retries if retries is None else retries
        other._fail_soft = self._fail_soft if fail_soft is None else fail_soft
        return other

    def _use_key(self, api_key: str) -> None:
        self._metadata = _bearer(api_key)
        self._connections = failover.in_order_for(api_key, self._connections)

    def _must_find_replica(self, method: Method) -> bool:
        """A call that cannot be repeated gets one attempt, so a harmless one goes first to find a live replica."""
        return len(self._connections) > 1 and not is_repeatable(method)

    def _attempts(self, method: Method) -> Attempts:
        return Attempts(method, self._timeout, self._retries, self._connections)

    def _closing(self) -> Iterator[Any]:
        for connection in self._connections:
            connection.is_closed = True
            yield from (channel.grpc for channel in connection.channels)

    def _empty_reply_or_raise(self, method: Method, request: Request, error: HivedError) -> Any:
        """With `fail_soft`, reports the error and returns an empty reply. Otherwise raises it."""
        if not (self._fail_soft and method.name in _SOFT_REPLIES):
            raise error
        self._on_error(method.name, error)
        batches = (
            getattr(request, field, ()) if isinstance(request, method.request_type) else request.get(field, ())  # type: ignore[union-attr]
            for field in ("memories", "requests")
        )
        return method.reply_type(**_SOFT_REPLIES[method.name](sum(map(len, batches))))


def _bearer(api_key: str) -> tuple[tuple[str, str], ...]:
    api_key = api_key.strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise Unauthenticated("The API key holds a character that no key has. Copy it again.")
    return (("authorization", f"Bearer {api_key}"),) if api_key else ()


class Client(_BaseClient, Blocking):
    """A blocking client. Make one and share it: it is safe across threads."""

    _library = grpc

    def call(self, name: str, request: Request) -> Any:
        """Calls any RPC by name, with its request message or a mapping of that message's fields."""
        method = METHODS[name]
        try:
            body = method.encode(method.build(request))
            if self._must_find_replica(method):
                self.call("GetStatus", {})
            attempts = self._attempts(method)
            while True:
                try:
                    return attempts.answered(self._attempt(method, body, attempts))
                except HivedError as error:
                    time.sleep(attempts.wait_after(error))
        except HivedError as error:
            return self._empty_reply_or_raise(method, request, error)

    def _attempt(self, method: Method, body: bytes, attempts: Attempts) -> Any:
        with Attempt(attempts.connection, method, self._metadata) as attempt:
            if stream := attempt.stream(Stream):
                if reply := stream.ask(body, attempts.deadline):
                    if attempt.is_new_stream:
                        attempt.note_worker(stream.call.initial_metadata())
                    return attempt.stream_answered(stream, reply)
                attempt.stream_ended(stream.call.code())
            stub = attempt.channel.stub(method)
            reply, call = stub.with_call(body, timeout=attempts.time_left_s(), metadata=self._metadata)
            attempt.note_worker(call.trailing_metadata())
            return reply

    def _items(self, pages: Pages[Any]) -> Iterator[Any]:
        token = None
        while token != "":
            page = self.call(pages.method, {**pages.request, "page_token": token})
            yield from getattr(page, pages.items)
            token = page.next_page_token

    def close(self) -> None:
        for channel in self._closing():
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient, Awaiting):
    """The same methods for asyncio: await them, and use `async for` on those that iterate."""

    _library = grpc.aio

    async def call(self, name: str, request: Request) -> Any:
        """Calls any RPC by name, with its request message or a mapping of that message's fields."""
        method = METHODS[name]
        try:
            body = method.encode(method.build(request))
            if self._must_find_replica(method):
                await self.call("GetStatus", {})
            attempts = self._attempts(method)
            while True:
                try:
                    return attempts.answered(await self._attempt(method, body, attempts))
                except HivedError as error:
                    await asyncio.sleep(attempts.wait_after(error))
        except HivedError as error:
            return self._empty_reply_or_raise(method, request, error)

    async def _attempt(self, method: Method, body: bytes, attempts: Attempts) -> Any:
        with Attempt(attempts.connection, method, self._metadata) as attempt:
            if stream := attempt.stream(AsyncStream):
                if reply := await stream.ask(body, attempts.deadline):
                    if attempt.is_new_stream:
                        attempt.note_worker(await stream.call.initial_metadata())
                    return attempt.stream_answered(stream, reply)
                attempt.stream_ended(await stream.call.code())
            call = attempt.channel.stub(method)(body, timeout=attempts.time_left_s(), metadata=self._metadata)
            reply = await call
            attempt.note_worker(await call.trailing_metadata())
            return reply

    async def _items(self, pages: Pages[Any]) -> AsyncIterator[Any]:
        token = None
        while token != "":
            page = await self.call(pages.method, {**pages.request, "page_token": token})
            for item in getattr(page, pages.items):
                yield item
            token = page.next_page_token

    async def close(self) -> None:
        for channel in self._closing():
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
