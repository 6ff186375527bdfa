"""How a hook finds its daemon and calls it.

A key goes only to the address that it came with: a repository's own tool settings can set a hook's variables.
"""

import json
import os
import socket
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hived.domain.errors import HivedError, InvalidArgument, PermissionDenied, Unauthenticated, Unavailable
from hived.hooks import state
from hived.local_daemon import LocalDaemon, is_loopback, same_address

_ADDRESS = ("HIVED_URL", "HIVED_GRPC", "HIVED_DATA_DIR")
_VARIABLES = (*_ADDRESS, "HIVED_API_KEY", "HIVED_CA_FILE", "HIVED_USER")
_REFUSALS = {400: InvalidArgument, 401: Unauthenticated, 403: PermissionDenied, 413: InvalidArgument}

Variables = dict[str, str]


def from_environment() -> Variables:
    return {name: value for name in _VARIABLES if (value := os.environ.get(name, "").strip())}


def merged(saved: Variables, given: Variables) -> Variables:
    """The saved ones fill the gaps, unless the given ones name another daemon."""
    deciding = ["HIVED_URL"] if "HIVED_URL" in saved else _ADDRESS
    is_elsewhere = any(given[name] != saved.get(name) for name in deciding if name in given)
    return given if is_elsewhere else saved | given


def variables_of(tool: str) -> Variables:
    """A tool may lack the shell's variables, so installing saves them."""
    return merged(state.load(state.path("installed", tool)).get("variables", {}), from_environment())


def account_name() -> str:
    """Such as `ana-3f9c01d2`, chosen at its first use. A login such as `ubuntu` would not tell people apart."""
    # The name is kept as a link's target, because making a link is atomic, and several hooks may start at once.
    link = state.path("speaker")
    if not link.is_symlink():
        with suppress(FileExistsError):
            state.prepare(link).symlink_to(f"{Path.home().name}-{os.urandom(4).hex()}")
    return str(link.readlink())


class Rest:
    def __init__(self, variables: Variables, timeout_s: float) -> None:
        data_dir, url = variables.get("HIVED_DATA_DIR"), variables.get("HIVED_URL")
        local = LocalDaemon.find(Path(data_dir) if data_dir else None, variables.get("HIVED_GRPC"))
        if local and url and not same_address(urlsplit(local.url).netloc, urlsplit(url).netloc):
            local = None
        if local:
            url = local.url
        elif not url:
            raise Unavailable("No daemon is running here. Run `hived service install`, or set HIVED_URL to another.")
        self.url, self._local, self._timeout_s = urlsplit(url), local, timeout_s
        if self.url.scheme not in ("http", "https") or not self.url.hostname or self.url.username:
            raise HivedError("HIVED_URL must be hived's HTTP address, such as http://127.0.0.1:7421.")
        self._ca_file = variables.get("HIVED_CA_FILE") or (local.tls_cert if local else None)
        self._user = variables.get("HIVED_USER", "")
        # Others may use any daemon but this account's own, and one person's preferences must not become their rules.
        self._speaker = "" if self._user or local else account_name()
        self._key = variables.get("HIVED_API_KEY") or (
            local.owner_key() if local and is_loopback(self.url.netloc) else ""
        )
        # http.client would refuse a line break too, in an error that quotes the key.
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise Unauthenticated("Set HIVED_API_KEY to a contributor's key, and install the hooks again.")

    def recall(self, route: str, request: dict[str, Any]) -> dict[str, Any]:
        """Sees this person's memories and the shared ones."""
        if self._speaker:
            try:
                return self._post(route, request, user=self._speaker)
            except PermissionDenied:
                self._speaker = ""  # The key is bound to a user, and supplies that name.
        return self._post(route, request, user=self._user)

    def ingest(self, run: dict[str, Any]) -> None:
        self._post("/v1/sessions:ingest", run, user=self._user, speaker=self._speaker)

    def status(self) -> dict[str, Any]:
        return self._call("GET", "/v1/status", None)

    def _post(self, route: str, request: dict[str, Any], **names: str) -> dict[str, Any]:
        request = request | {field: name for field, name in names.items() if name}
        # A log may hold half of a surrogate pair, where its tool cut a long output.
        return self._call("POST", route, json.dumps(request, ensure_ascii=False).encode(errors="replace"))

    def _call(self, method: str, route: str, body: bytes | None) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        connection = HTTPConnection(self.url.netloc)
        try:
            connection.sock = self._connect()
            connection.request(method, self.url.path.rstrip("/") + route, body, headers)
            response = connection.getresponse()
            reply = dict(json.loads(response.read()))
            if response.status != 200:
                raise _REFUSALS.get(response.status, Unavailable)(reply["error"]["message"])
            return reply
        except OSError as error:
            raise Unavailable(f"Cannot reach hived at {self.url.geturl()}: {error}.") from None
        except (HTTPException, ValueError, TypeError, KeyError):
            raise Unavailable(f"The answer from {self.url.geturl()} is not hived's. Is it the HTTP port?") from None
        finally:
            connection.close()

    def _connect(self) -> socket.socket:
        is_tls = self.url.scheme == "https"
        plain = socket.create_connection((self.url.hostname, self.url.port or (443 if is_tls else 80)), self._timeout_s)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not is_tls:
            return plain
        import ssl

        context = ssl.create_default_context(cafile=self._ca_file)
        # A local daemon's own certificate is trusted as it is, whoever signed it.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        name = self._local.certificate_name() if self._local else None
        return context.wrap_socket(plain, server_hostname=name or self.url.hostname)
