"""How a command finds its daemon and its key.

A key read from a data directory goes only to the loopback address that the daemon there says it serves.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hived import locations
from hived.cli.options import Decorator, together
from hived.cli.output import json_option
from hived.domain.errors import Unavailable
from hived_client import AsyncClient, Client, Unauthenticated
from hived_client.connection import is_loopback

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


@dataclass(frozen=True)
class LocalDaemon:
    """What a daemon on this machine has written about itself."""

    data_dir: Path
    grpc: str
    tls_cert: str | None
    pid: int

    @classmethod
    def read(cls, data_dir: Path) -> "LocalDaemon | None":
        try:
            facts = json.loads((data_dir / locations.ADDRESSES_FILE).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        return cls(data_dir, _dialable(facts["grpc"]), facts["tls_cert"], facts["pid"])

    def is_running(self) -> bool:
        """A daemon that was killed leaves its file behind, and anyone may have taken its port since."""
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            return self.data_dir.stat().st_uid != os.getuid()
        return True

    def serves(self, address: str) -> bool:
        return address == self.grpc or (is_loopback(self.grpc) and address == f"localhost:{_port(self.grpc)}")


@dataclass(frozen=True)
class Target:
    """A command's connection options. Each is looked up when a client is made."""

    grpc: str | None = None
    data_dir: Path | None = None
    tls: bool = False
    ca_file: Path | None = None
    timeout: float | None = None

    def connect(self, **options: Any) -> Client:
        return Client(**self._client_options() | options)

    def connect_async(self, **options: Any) -> AsyncClient:
        return AsyncClient(**self._client_options() | options)

    def _client_options(self) -> dict[str, Any]:
        local = self._local_daemon()
        address = local.grpc if local else _dialable(self.grpc or locations.DEFAULT_GRPC)
        options = {"address": address, "timeout": self.timeout, "tls": self.tls or None, "ca_file": self.ca_file}
        if local and local.tls_cert:
            options |= {"ca_file": self.ca_file or local.tls_cert, "server_name": _first_name(Path(local.tls_cert))}
        if local and is_loopback(address) and not os.environ.get("HIVED_API_KEY"):
            options["api_key"] = (local.data_dir / locations.OWNER_KEY_FILE).read_text()
        return options

    def _local_daemon(self) -> LocalDaemon | None:
        link = locations.local_daemon_link(_port(self.grpc or locations.DEFAULT_GRPC))
        for folder in [self.data_dir] if self.data_dir else [link, locations.default_data_dir()]:
            daemon = LocalDaemon.read(folder)
            if daemon and daemon.is_running() and (not self.grpc or daemon.serves(_dialable(self.grpc))):
                return daemon
        if self.data_dir and not self.grpc:
            raise Unavailable(f"No daemon is serving {self.data_dir}. Run `hived serve --data-dir {self.data_dir}`.")
        return None


def _port(address: str) -> int:
    port = address.rpartition(":")[2]
    return int(port) if port.isdecimal() else 0


def _dialable(address: str) -> str:
    """HIVED_GRPC is also what `hived serve` binds, so it may name every interface."""
    host, colon, port = address.rpartition(":")
    return _WILDCARDS.get(host, host) + colon + port


def _first_name(certificate: Path) -> str | None:
    """A certificate seldom names the loopback address that its own machine dials."""
    from cryptography import x509

    for extension in x509.load_pem_x509_certificates(certificate.read_bytes())[0].extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            return str(extension.value[0].value).replace("*", "any")
    return None


_options = together(
    click.option(
        "--grpc", metavar="HOST:PORT", envvar="HIVED_GRPC", show_envvar=True, help="The daemon's gRPC address."
    ),
    click.option(
        "--data-dir",
        type=click.Path(file_okay=False, readable=False, path_type=Path),
        envvar="HIVED_DATA_DIR",
        show_envvar=True,
        help="Find the daemon, and the key, from its data directory.",
    ),
    click.option("--tls", is_flag=True, envvar="HIVED_TLS", show_envvar=True, help="Connect with TLS."),
    click.option(
        "--ca-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        envvar="HIVED_CA_FILE",
        show_envvar=True,
        help="Connect with TLS, and trust these PEM certificates.",
    ),
    click.option(
        "--timeout", type=click.FloatRange(0, 86_400, min_open=True), metavar="SECONDS", help="The limit for one call."
    ),
)


def client_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the connection options to a command, which gets them as `target`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        source = click.get_current_context().get_parameter_source
        if source("data_dir") is ParameterSource.COMMANDLINE and source("grpc") is ParameterSource.ENVIRONMENT:
            arguments["grpc"] = None
        target = Target(**{field.name: arguments.pop(field.name) for field in fields(Target)})
        try:
            command(target=target, **arguments)
        except Unauthenticated as error:
            if not os.environ.get("HIVED_API_KEY"):
                error.add_note("Set HIVED_API_KEY or, on the daemon's machine, give --data-dir.")
            raise

    return _options(run)


def _with_client(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(target: Target, **arguments: Any) -> None:
        with target.connect() as hive:
            command(hive, **arguments)

    return run


# Adds --json and the connection options to a command, which gets a client as its first argument.
connected: Decorator = together(json_option, client_options, _with_client)
