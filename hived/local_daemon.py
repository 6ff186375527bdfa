"""Finds the daemon that serves on this machine. Imports nothing heavy: every command and hook loads it."""

import ipaddress
import json
import os
from pathlib import Path
from typing import NamedTuple

from hived import locations

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


class LocalDaemon(NamedTuple):
    """What a daemon on this machine has written about itself."""

    data_dir: Path
    grpc: str
    url: str
    tls_cert: str | None
    pid: int

    @classmethod
    def read(cls, data_dir: Path) -> "LocalDaemon | None":
        try:
            facts = json.loads((data_dir / locations.ADDRESSES_FILE).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        scheme, _, http = facts["url"].partition("://")
        return cls(data_dir, dialable(facts["grpc"]), f"{scheme}://{dialable(http)}", facts["tls_cert"], facts["pid"])

    @classmethod
    def find(cls, data_dir: Path | None, grpc: str | None) -> "LocalDaemon | None":
        """The running daemon with that directory and address. Without either, the one with the defaults."""
        link = locations.local_daemon_link(_port(grpc or locations.DEFAULT_GRPC))
        for folder in [data_dir] if data_dir else [link, locations.default_data_dir()]:
            daemon = cls.read(folder)
            if daemon and daemon.is_running() and (not grpc or same_address(daemon.grpc, dialable(grpc))):
                return daemon
        return None

    def is_running(self) -> bool:
        """A daemon that was killed leaves its file behind, and anyone may have taken its port since."""
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            return self.data_dir.stat().st_uid != os.getuid()
        return True

    def owner_key(self) -> str:
        """Send it only to a loopback address that this daemon serves."""
        return (self.data_dir / locations.OWNER_KEY_FILE).read_text().strip()

    def certificate_name(self) -> str | None:
        """A name that its certificate holds, which is seldom the loopback address that its own machine dials."""
        if self.tls_cert is None:
            return None
        from cryptography import x509

        for extension in x509.load_pem_x509_certificates(Path(self.tls_cert).read_bytes())[0].extensions:
            if isinstance(extension.value, x509.SubjectAlternativeName):
                return str(extension.value[0].value).replace("*", "any")
        return None


def same_address(served: str, given: str) -> bool:
    return given == served or (is_loopback(served) and given == f"localhost:{_port(served)}")


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def dialable(address: str) -> str:
    """HIVED_GRPC is also what `hived serve` binds, so it may name every interface."""
    host, colon, port = address.rpartition(":")
    return _WILDCARDS.get(host, host) + colon + port


def _port(address: str) -> int:
    port = address.rpartition(":")[2]
    return int(port) if port.isdecimal() else 0
