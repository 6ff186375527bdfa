"""Checks the URLs that callers give. They are stored and shown to others, so one that holds a credential is refused."""

import re

import httpx2

from hived.domain.errors import InvalidArgument
from hived.domain.masking import mask

_HOST = re.compile(rb"[\w.:-]+")
_SECRET_PARAMETER = re.compile(
    r"(?:.*[-_])?(?:token|secret|password|passwd|api[-_]?key|sig|signature|credential)|auth", re.IGNORECASE
)


def is_web(url: httpx2.URL) -> bool:
    has_port = url.port is None or 0 < url.port < 65536
    return url.scheme in ("http", "https") and has_port and _HOST.fullmatch(url.raw_host) is not None


def parse_url(text: str, field: str) -> httpx2.URL:
    problem = InvalidArgument(f"{field}: expected a URL that starts with https:// and names a host.")
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        raise problem from None
    if not is_web(url):
        raise problem
    if url.userinfo or any(map(_SECRET_PARAMETER.fullmatch, url.params)) or mask(text)[1]:
        raise InvalidArgument(
            f"{field}: the URL holds a credential, which every member could read. Remove it, and ask the operator to "
            "add a token for the host to HIVED_VAULT_TOKENS."
        )
    return url.copy_with(fragment=None)


def without_scheme(url: str) -> str:
    return url.partition("://")[2]


def origin_url(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode('ascii')}"


def server_url(base_url: str, hosted: str = "") -> str:
    """A caller's `base_url` as it is stored. Empty for the hosted service."""
    site = base_url and str(parse_url(base_url, "base_url").copy_with(query=None)).rstrip("/")
    return "" if site == hosted else site


def parse_link(text: str) -> httpx2.URL:
    """For a link of which only an id is kept. The rest is not checked, since a page's title can look like a secret."""
    try:
        return httpx2.URL(text if "://" in text else f"https://{text}")
    except httpx2.InvalidURL:
        raise InvalidArgument("reference: expected an id, or a link that starts with https://.") from None
