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
        raise StartupError(
            f"Cannot listen for HTTP on {address}: {error.strerror}. If another hived is running, stop it; "
            "or choose another address with --http HOST:PORT."
        ) from error
    # Connections inherit this. Without it, a reply's body can wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
