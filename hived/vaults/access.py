"""What the operator lets each organisation's vaults use: private hosts, folder roots and credentials.

Read once at start, then immutable. No message quotes a credential.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import httpx2
from pydantic import SecretStr

from hived.config import Settings
from hived.domain.errors import StartupError
from hived.vaults.credentials import S3Key, ServiceAccount

T = TypeVar("T")
Endpoint = tuple[str, int]

AWS_HOST = "s3.amazonaws.com"
DRIVE_HOST = "www.googleapis.com"

_HOST = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(?P<port>[0-9]{1,5}))?")
_CREDENTIAL = re.compile(r"(?P<org>[^=]+?)(?:@(?P<host>[^=@]+))?=(?P<value>.+)")
_HTTPS_PORT = 443


class _Form(NamedTuple):
    """How one kind of credential is written in its variable."""

    value: str
    default_host: str
    advice: str


_TOKEN = _Form(r"[!-~]+", "", "ORG@HOST[:PORT]=TOKEN, such as default@github.com=TOKEN")
_S3_KEY = _Form(r"[!-9;-~]+:[!-~]+", AWS_HOST, "ORG[@HOST[:PORT]]=KEY_ID:SECRET[:SESSION_TOKEN]")
_GOOGLE_KEY = _Form(r".+", DRIVE_HOST, "ORG=KEY_FILE, such as default=/etc/hived/drive.json")


def endpoint_of(url: httpx2.URL) -> Endpoint:
    return url.raw_host.decode("ascii").lower(), url.port or (_HTTPS_PORT if url.scheme == "https" else 80)


def grant(what: Literal["host", "token", "s3-key", "google-key"], endpoint: Endpoint) -> str:
    """Names a permission that a fetch used. It is stored with the copy, and holds no secret."""
    return f"{what} {endpoint[0]} {endpoint[1]}"


@dataclass(frozen=True, slots=True)
class Access:
    """The operator's rules as they apply to one organisation."""

    hosts: frozenset[tuple[str, int | None]] = frozenset()
    roots: tuple[Path, ...] = ()
    tokens: Mapping[Endpoint, str] = field(default_factory=dict, repr=False)
    s3_keys: Mapping[Endpoint, S3Key] = field(default_factory=dict, repr=False)
    google_keys: Mapping[Endpoint, ServiceAccount] = field(default_factory=dict, repr=False)

    def allows(self, endpoint: Endpoint) -> bool:
        return endpoint in self.hosts or (endpoint[0], None) in self.hosts

    def token(self, endpoint: Endpoint) -> str | None:
        return self.tokens.get(endpoint)

    def root_of(self, real_path: Path) -> Path | None:
        """The innermost root above a path whose links are already resolved."""
        return max((root for root in self.roots if real_path.is_relative_to(root)), default=None)

    def still_grants(self, grants: Iterable[str]) -> bool:
        """Whether a copy that was fetched under these grants could still be fetched."""
        return all(self._still_grants(*each.split(" ", 1)) for each in grants)

    def _still_grants(self, what: str, subject: str) -> bool:
        if what == "root":
            return self.root_of(Path(subject)) is not None
        host, port = subject.split(" ")
        if what == "host":
            return self.allows((host, int(port)))
        return (host, int(port)) in {"token": self.tokens, "s3-key": self.s3_keys, "google-key": self.google_keys}[what]


class Rules:
    """The operator's settings for every organisation. Raises `StartupError` for one that is malformed."""

    def __init__(self, settings: Settings) -> None:
        self._hosts = frozenset(_host(entry, "--vault-allow-host") for entry in settings.vault_allow_host)
        self._roots: dict[str, list[Path]] = defaultdict(list)
        for entry in settings.vault_root:
            org, _, directory = entry.partition("=")
            if not org or not directory:
                raise StartupError(f"--vault-root: expected ORG=DIR, such as default=/srv/notes; got {entry!r}.")
            self._roots[org].append(Path(directory).expanduser().resolve())
        self._tokens = _credentials("HIVED_VAULT_TOKENS", settings.vault_tokens, _TOKEN, str)
        self._s3_keys = _credentials("HIVED_VAULT_S3_KEYS", settings.vault_s3_keys, _S3_KEY, S3Key.parse)
        self._google_keys = _credentials(
            "HIVED_VAULT_GOOGLE_KEYS", settings.vault_google_keys, _GOOGLE_KEY, ServiceAccount.load
        )

    def access(self, org: str) -> Access:
        """Takes the organisation's name."""
        roots = tuple(self._roots.get(org, ()))
        return Access(
            self._hosts, roots, self._tokens.get(org, {}), self._s3_keys.get(org, {}), self._google_keys.get(org, {})
        )


def _credentials(
    variable: str, setting: SecretStr | None, form: _Form, parse: Callable[[str], T]
) -> dict[str, dict[Endpoint, T]]:
    """Each organisation's credentials, by the endpoint that they are for. `parse` raises `StartupError`."""
    found: dict[str, dict[Endpoint, T]] = defaultdict(dict)
    entries = setting.get_secret_value().split(",") if setting else []
    for number, entry in enumerate(filter(None, map(str.strip, entries)), 1):
        where = f"{variable}, entry {number}"
        match = _CREDENTIAL.fullmatch(entry)
        if not match or not (match["host"] or form.default_host) or not re.fullmatch(form.value, match["value"]):
            raise StartupError(f"{where}: expected {form.advice}.")
        host, port = _host(match["host"] or form.default_host, where)
        try:
            # Another port may be another person's server, so a credential never goes to a port that was not meant.
            found[match["org"]][host, port or _HTTPS_PORT] = parse(match["value"])
        except StartupError as error:
            raise StartupError(f"{where}: {error}") from None
    return found


def _host(entry: str, where: str) -> tuple[str, int | None]:
    problem = StartupError(f"{where}: expected HOST or HOST:PORT, with no scheme or path, such as wiki.corp:8443.")
    if not (match := _HOST.fullmatch(entry)):
        raise problem
    try:
        host, _ = endpoint_of(httpx2.URL(f"https://{match['host']}"))
    except httpx2.InvalidURL:
        raise problem from None
    return host, int(match["port"]) if match["port"] else None
