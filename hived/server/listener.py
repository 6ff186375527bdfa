"""How the daemon and the relay each open their HTTP port. uvicorn logs no URL or body."""

import socket
import ssl
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from hived.config import split_address
from hived.domain.errors import StartupError
from hived.server import connection


def configuration(application: ASGIApp, tls_cert: Path | None, tls_key: Path | None) -> uvicorn.Config:
    config = uvicorn.Config(
        application,
        http=connection.Connection,
        ws="none",
        lifespan="on",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=connection.IDLE_S,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise StartupError(
            f"Cannot load --tls-cert {tls_cert} and --tls-key {tls_key}: {error.strerror}. "
            "They must be a PEM certificate chain and its unencrypted key."
        ) from error
    return config


def listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise cannot_listen("HTTP", address, error.strerror) from error
    # Connections inherit this. Without it, a reply's body can wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def reserve(address: str) -> socket.socket:
    """Holds the gRPC port for the workers. It refuses a port that anyone has, another daemon's workers too."""
    host, port = split_address(address)
    held = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind((host, port))
    except OSError as error:
        held.close()
        raise cannot_listen("gRPC", address, error.strerror) from error
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return held


def cannot_listen(protocol: str, address: str, cause: str | None = None) -> StartupError:
    return StartupError(
        f"Cannot listen for {protocol} on {address}{f': {cause}' if cause else ''}. If another hived is running, stop "
        f"it; or choose another address with --{protocol.lower()} HOST:PORT."
    )
