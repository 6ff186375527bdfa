"""uvicorn's HTTP/1.1 connection, with the bounds that it lacks. Runs on the event loop.

Whenever the daemon is waiting on the caller, a timer is running, so no caller can hold a connection or fill memory
by sending slowly or without end.

uvicorn's settings cannot do this. `timeout_keep_alive` runs only between requests, `limit_concurrency` answers 503 only
once the headers have arrived, and only the pure-Python h11 parser limits their size. With httptools it also drops the
body of a request that offers HTTP/2. So this class overrides its internals, and pyproject.toml pins its minor version.
"""

import asyncio
import resource

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 4096
MAX_HEAD_BYTES = 64 * 1024
HEAD_S = 10.0
BODY_S = 120.0
# Longer than the 60 s for which proxies commonly keep a connection, so that they close it first.
IDLE_S = 75
_FILES_KEPT_BACK = 256  # For the store, the indexes and child processes.


def most_open() -> int:
    """How many connections each of the two ports may have, so that callers can never take the last descriptor."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(MAX_CONNECTIONS, max(files - _FILES_KEPT_BACK, files // 2) // 2)


class Connection(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    _head_bytes = 0
    _keep_alive = True

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_timeout(HEAD_S if len(self.connections) <= most_open() else 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._set_timeout(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self.send_400_response("This is hived's HTTP/1.1 port. Check the scheme, and that gRPC goes to its own.")
        else:
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"The URL and headers are over {MAX_HEAD_BYTES // 1024} KiB.")

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client and `curl --http2` offer HTTP/2, and the parser then skips the body. Parse it again without."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            self.send_400_response("hived is not a proxy.")
            return
        headers = b"".join(b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"%s %s HTTP/1.1\r\n%s\r\n%s" % (method, self.url, headers, rest))

    def on_message_begin(self) -> None:
        self._set_timeout(HEAD_S)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            self._set_timeout(BODY_S)
            super().on_headers_complete()
            # To close on a caller that is still sending would reset it before it had read an early refusal.
            self._keep_alive, self.cycle.keep_alive = self.cycle.keep_alive, True

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._set_timeout(IDLE_S if self.cycle.response_complete else None)
            super().on_message_complete()
            self.cycle.keep_alive &= self._keep_alive
            if self.cycle.response_complete and not self.cycle.keep_alive:
                self.transport.close()

    def on_response_complete(self) -> None:
        self._set_timeout(IDLE_S)
        super().on_response_complete()

    def _set_timeout(self, seconds: float | None) -> None:
        """Closes the connection unless the caller takes its next step in this time. None stops the timer."""
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self.loop.call_later(seconds, self.transport.abort)
