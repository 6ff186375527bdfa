"""The gRPC channels to one daemon. Each opens at its first call, so that an asyncio channel gets the running loop.

A channel reaches one of the daemon's workers, by chance. While recalls overlap, more are opened until each worker has
one, and a recall goes to the least busy.
"""

import ipaddress
from operator import attrgetter
from pathlib import Path
from typing import Any

import grpc

from hived_client.methods import Method

DEFAULT_ADDRESS = "127.0.0.1:7420"
# In a reply from a daemon with several workers: which of how many sent it, as in `2/4`.
WORKER_HEADER = "hived-worker"

_TRIES_FOR_A_WORKER = 6
_MOST_IDLE_STREAMS = 64
_MOST_KEYS = 256


class Channel:
    def __init__(self, grpc_channel: Any) -> None:
        self.grpc = grpc_channel
        self.worker: str | None = None  # None before the first reply, and empty if the daemon has one worker.
        self.calls = 0  # Under way.
        self._stubs: dict[str, Any] = {}
        self._idle: dict[object, list[Any]] = {}  # Streams, by the metadata that carries their key.

    def stub(self, method: Method) -> Any:
        stub = self._stubs.get(method.name)
        if stub is None:
            stub = self.grpc.unary_unary(method.path, None, method.reply_type.FromString, _registered_method=True)
            self._stubs[method.name] = stub
        return stub

    def take_stream(self, metadata: object) -> Any:
        """An idle stream for that key, or None."""
        try:
            return self._idle[metadata].pop()
        except LookupError:
            return None

    def keep_stream(self, metadata: object, stream: Any) -> None:
        idle = self._idle.setdefault(metadata, [])
        idle.append(stream)
        surplus = [idle.pop(0)] if len(idle) > _MOST_IDLE_STREAMS else []
        if len(self._idle) > _MOST_KEYS:
            surplus += self._idle.pop(list(self._idle)[0], [])  # noqa: RUF015 - other threads may change it.
        for each in surplus:
            each.call.cancel()


class Connection:
    def __init__(
        self, library: Any, address: str, tls: bool, ca_file: str | Path | None, server_name: str | None
    ) -> None:
        """`library` is `grpc` or `grpc.aio`."""
        self.address = address
        self.avoid_until = 0.0  # After a failure, other replicas are preferred until this monotonic time.
        self._library = library
        self._server_name = server_name
        self._credentials = None
        if tls:
            self._credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
        self.channels: list[Channel] = []
        self.is_closed = False
        self.has_streams = True  # Until it turns out that the daemon, or a proxy before it, has none.
        self._distinct: list[Channel] = []  # One for each worker that has been reached.
        self._workers = 1
        self._recent_keys: set[object] = set()

    def first_channel(self) -> Channel:
        if not self.channels:
            self.channels.append(Channel(self._open()))
        return self.channels[0]

    def least_busy_channel(self) -> Channel:
        if self._workers == 1:
            return self.first_channel()
        channel = min(self._distinct, key=attrgetter("calls"))
        may_open = self.channels[-1].worker is not None and len(self.channels) < _TRIES_FOR_A_WORKER * self._workers
        if channel.calls and len(self._distinct) < self._workers and may_open:
            self.channels.append(channel := Channel(self._open()))
        return channel

    def note_worker(self, channel: Channel, metadata: Any) -> None:
        """Takes a reply's metadata. A channel that has connected again may have reached another worker."""
        if (worker := dict(tuple(metadata or ())).get(WORKER_HEADER, "")) != channel.worker:
            channel.worker = worker
            self._distinct = list(
                {each.worker: each for each in self.channels[::-1] if each.worker is not None}.values()
            )
            self._workers = int(worker.partition("/")[2] or 1)

    def wants_stream(self, metadata: object) -> bool:
        """A stream costs more to open than a call, so it waits for a key's second recall."""
        if len(self._recent_keys) > _MOST_KEYS:
            self._recent_keys.clear()
        is_repeat = metadata in self._recent_keys
        self._recent_keys.add(metadata)
        return is_repeat and self.has_streams

    def _open(self) -> Any:
        options: list[tuple[str, int | str]] = [
            ("grpc.max_receive_message_length", -1),
            # gRPC's own retries cannot tell a full queue from a spent allowance.
            ("grpc.enable_retries", 0),
            ("grpc.service_config_disable_resolution", 1),
            # A restarted daemon is found within a second, where the default waits up to two minutes.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # A machine that has vanished fails a call within seconds, so that another can be tried. The first of these
            # limits connecting; the others set how long sent data may go unacknowledged.
            ("grpc.min_reconnect_backoff_ms", 5_000),
            ("grpc.keepalive_time_ms", 600_000),
            ("grpc.keepalive_timeout_ms", 10_000),
            ("grpc.use_local_subchannel_pool", 1),
            # Otherwise http_proxy would carry the key off this machine.
            ("grpc.enable_http_proxy", int(not _is_loopback(self.address))),
        ]
        if self._credentials:
            if self._server_name:
                options.append(("grpc.ssl_target_name_override", self._server_name))
            return self._library.secure_channel(self.address, self._credentials, options)
        return self._library.insecure_channel(self.address, options)


def _is_loopback(address: str) -> bool:
    """A copy of the daemon's. This package installs alone, and hooks cannot import it: gRPC is slow to load."""
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
