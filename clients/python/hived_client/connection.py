"""A gRPC channel to the daemon. It opens at the first call, so that an asyncio channel gets the running loop."""

import ipaddress
from functools import cached_property
from pathlib import Path
from typing import Any

import grpc

from hived_client.methods import Method

DEFAULT_ADDRESS = "127.0.0.1:7420"


class Connection:
    def __init__(
        self, library: Any, address: str, tls: bool, ca_file: str | Path | None, server_name: str | None
    ) -> None:
        """`library` is `grpc` or `grpc.aio`."""
        self.address = address
        self.rests_until = 0.0  # After a failure, other replicas are preferred until this monotonic time.
        self._library = library
        self._server_name = server_name
        self._credentials = None
        if tls:
            self._credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
        self._stubs: dict[str, Any] = {}

    @cached_property
    def channel(self) -> Any:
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
            ("grpc.enable_http_proxy", int(not is_loopback(self.address))),
        ]
        if self._credentials:
            if self._server_name:
                options.append(("grpc.ssl_target_name_override", self._server_name))
            return self._library.secure_channel(self.address, self._credentials, options)
        return self._library.insecure_channel(self.address, options)

    def stub(self, method: Method) -> Any:
        stub = self._stubs.get(method.name)
        if stub is None:
            stub = self.channel.unary_unary(method.path, None, method.reply_type.FromString, _registered_method=True)
            self._stubs[method.name] = stub
        return stub


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
