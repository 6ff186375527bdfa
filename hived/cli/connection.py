"""How a command finds its daemon and its key.

A key read from a data directory goes only to the loopback address that the daemon there says it serves.
"""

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
from hived.local_daemon import LocalDaemon, dialable, is_loopback
from hived_client import AsyncClient, Client, Unauthenticated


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
        local = self.local_daemon()
        address = local.grpc if local else dialable(self.grpc or locations.DEFAULT_GRPC)
        options = {"address": address, "timeout": self.timeout, "tls": self.tls or None, "ca_file": self.ca_file}
        if local and local.tls_cert:
            options |= {"ca_file": self.ca_file or local.tls_cert, "server_name": local.certificate_name()}
        if local and is_loopback(address) and not os.environ.get("HIVED_API_KEY"):
            options["api_key"] = local.owner_key()
        return options

    def local_daemon(self) -> LocalDaemon | None:
        local = LocalDaemon.find(self.data_dir, self.grpc)
        if local is None and self.data_dir and not self.grpc:
            raise Unavailable(f"No daemon is serving {self.data_dir}. Run `hived serve --data-dir {self.data_dir}`.")
        return local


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
