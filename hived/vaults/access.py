"""What the operator lets each organisation's vaults use: private hosts, folder roots and tokens.

Read once at start, then immutable. A token leaves only through `Access.token`, and no message quotes one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

from hived.config import Settings
from hived.domain.errors import StartupError

Endpoint = tuple[str, int]

_HOST = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(?P<port>[0-9]{1,5}))?")
_TOKEN = re.compile(r"(?P<org>[^=]+)@(?P<host>[^=@]+)=(?P<token>[!-~]+)")
_HTTPS_PORT = 443


def endpoint_of(url: httpx2.URL) -> Endpoint:
    return url.raw_host.decode("ascii").lower(), url.port or (_HTTPS_PORT if url.scheme == "https" else 80)


def grant(what: str, endpoint: Endpoint) -> str:
    return f"{what} {endpoint[0]} {endpoint[1]}"


@dataclass(frozen=True, slots=True)
class Access:
    """One organisation's share of the operator's rules."""

    hosts: frozenset[tuple[str, int | None]] = frozenset()
    roots: tuple[Path, ...] = ()
    tokens: Mapping[Endpoint, str] = field(default_factory=dict, repr=False)

    def allows(self, endpoint: Endpoint) -> bool:
        return endpoint in self.hosts or (endpoint[0], None) in self.hosts

    def token(self, endpoint: Endpoint) -> str | None:
        return self.tokens.get(endpoint)

    def root_of(self, real_path: Path) -> Path | None:
        """The innermost root above a path whose links are already resolved."""
        return max((root for root in self.roots if real_path.is_relative_to(root)), default=None)

    def upholds(self, grants: Iterable[str]) -> bool:
        """Whether a copy that was fetched under these grants could still be fetched."""
        return all(self._upholds(*each.split(" ", 1)) for each in grants)

    def _upholds(self, what: str, subject: str) -> bool:
        if what == "root":
            return self.root_of(Path(subject)) is not None
        host, port = subject.split(" ")
        return self.allows((host, int(port))) if what == "host" else (host, int(port)) in self.tokens


class Rules:
    """The operator's settings for every organisation. Raises `StartupError` for one that is malformed."""

    def __init__(self, settings: Settings) -> None:
        self._hosts = frozenset(_host(entry, "--vault-allow-host") for entry in settings.vault_allow_host)
        self._roots: dict[str, list[Path]] = defaultdict(list)
        self._tokens: dict[str, dict[Endpoint, str]] = defaultdict(dict)
        for entry in settings.vault_root:
            org, _, directory = entry.partition("=")
            if not org or not directory:
                raise StartupError(f"--vault-root: expected ORG=DIR, such as default=/srv/notes; got {entry!r}.")
            self._roots[org].append(Path(directory).expanduser().resolve())
        entries = settings.vault_tokens.get_secret_value().split(",") if settings.vault_tokens else []
        for number, entry in enumerate(filter(None, map(str.strip, entries)), 1):
            where = f"HIVED_VAULT_TOKENS, entry {number}"
            if not (match := _TOKEN.fullmatch(entry)):
                raise StartupError(f"{where}: expected ORG@HOST[:PORT]=TOKEN, such as default@github.com=TOKEN.")
            host, port = _host(match["host"], where)
            # Another port may be another person's server, so a token never goes to a port that was not meant.
            self._tokens[match["org"]][host, port or _HTTPS_PORT] = match["token"]

    def access(self, org_name: str) -> Access:
        return Access(self._hosts, tuple(self._roots.get(org_name, ())), self._tokens.get(org_name, {}))


def _host(entry: str, where: str) -> tuple[str, int | None]:
    problem = StartupError(f"{where}: expected HOST or HOST:PORT, with no scheme or path, such as wiki.corp:8443.")
    if not (match := _HOST.fullmatch(entry)):
        raise problem
    try:
        host, _ = endpoint_of(httpx2.URL(f"https://{match['host']}"))
    except httpx2.InvalidURL:
        raise problem from None
    return host, int(match["port"]) if match["port"] else None
