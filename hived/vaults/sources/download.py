"""Fetches one URL under the address rule, on the event loop.

Each hop resolves its name once and connects to an address from that answer. Requests go straight to a transport, so no
proxy, .netrc or cookie takes part. The caller sets the time limit.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from ipaddress import ip_address

import httpx2

from hived.domain.masking import MARKER
from hived.vaults.access import Access, Endpoint, endpoint_of, grant
from hived.vaults.source import FetchFailed, Refused
from hived.vaults.sources.addresses import Address, is_public
from hived.vaults.sources.text import MAX_FILE_CHARACTERS, TOO_LARGE
from hived.vaults.sources.urls import is_web

MAX_REDIRECTS = 5
# Short enough that a dead first address leaves time for the next.
_CONNECT_TIMEOUT_S = 4.0
_BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")
_TOKEN_ADVICE = "If it is private, the operator must add a token that can read it to HIVED_VAULT_TOKENS."
_ADVICE = {
    401: _TOKEN_ADVICE,
    403: f"{_TOKEN_ADVICE} A token also raises the host's rate limit.",
    404: f"Check the path and the branch. {_TOKEN_ADVICE}",
    429: "The host's rate limit is spent. A token in HIVED_VAULT_TOKENS may raise it.",
}


class Missing(FetchFailed):
    """The server answered 404."""


@dataclass(frozen=True, slots=True)
class Request:
    url: httpx2.URL
    headers: Mapping[str, str] = field(default_factory=dict)
    # The site that operators know an API by, when that is another host. Its token serves too.
    site: Endpoint | None = None


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    media_type: str
    grants: frozenset[str]


async def resolve(endpoint: Endpoint) -> list[Address]:
    try:
        answers = await asyncio.get_running_loop().getaddrinfo(*endpoint, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise FetchFailed("The host's name does not resolve. Check its spelling.") from None
    return list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))


async def permitted_addresses(url: httpx2.URL, access: Access) -> list[Address]:
    """The addresses to connect to for a URL. Raises `Refused` unless every one of them is permitted."""
    endpoint = endpoint_of(url)
    if access.allows(endpoint):
        return await resolve(endpoint)
    if url.scheme != "https":
        raise Refused("Plain HTTP is refused. Use https://, or ask the operator for --vault-allow-host.")
    addresses = await resolve(endpoint)
    if not all(map(is_public, addresses)):
        raise Refused(
            "The host has a loopback, private or link-local address. Ask the operator for --vault-allow-host."
        )
    return addresses


async def download(request: Request, access: Access) -> Page:
    url, grants, token = request.url, set(), None
    credentials = {}
    for endpoint in filter(None, (endpoint_of(url), request.site)):
        if token := access.token(endpoint):
            credentials["authorization"] = f"Bearer {token}"
            grants.add(grant("token", endpoint))
            break
    for _ in range(MAX_REDIRECTS + 1):
        if access.allows(endpoint_of(url)):
            grants.add(grant("host", endpoint_of(url)))
        async with send("GET", url, access, {**request.headers, **credentials}) as response:
            if not response.has_redirect_location:
                text, media_type = await _read(response)
                # A server that echoes its request must not hand the token to the organisation's readers.
                return Page(text.replace(token, MARKER) if token else text, media_type, frozenset(grants))
            url, credentials = _redirected(url, response.headers["location"]), {}
    raise FetchFailed(f"It redirects more than {MAX_REDIRECTS} times. Give the final URL.")


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@asynccontextmanager
async def send(
    method: str, url: httpx2.URL, access: Access, headers: Mapping[str, str], body: bytes | None = None
) -> AsyncIterator[httpx2.Response]:
    """One hop, with no token added."""
    addresses = await permitted_addresses(url, access)
    headers = {"host": url.netloc.decode("ascii"), "user-agent": "hived", "accept-encoding": "gzip", **headers}
    extensions = {"sni_hostname": endpoint_of(url)[0], "timeout": {"connect": _CONNECT_TIMEOUT_S}}
    problem = "No connection could be made. Check the host and the port."
    # Loading the trusted certificates takes tens of milliseconds.
    async with httpx2.AsyncHTTPTransport(verify=await asyncio.to_thread(_tls)) as transport:
        for address in addresses:
            target = url.copy_with(host=str(address))
            pinned = httpx2.Request(method, target, headers=headers, content=body, extensions=extensions)
            try:
                async with aclosing(await transport.handle_async_request(pinned)) as response:
                    response.request = pinned
                    yield response
                    return
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    problem = "The host's certificate is not trusted for its name. For a private CA, set SSL_CERT_FILE."
            except (httpx2.RequestError, ssl.SSLError):
                raise FetchFailed("The server broke off, or its reply was malformed.") from None
    raise FetchFailed(problem)


def _redirected(url: httpx2.URL, location: str) -> httpx2.URL:
    problem = FetchFailed("It redirects to something other than a plain web address.")
    try:
        target = url.join(location)
    except (httpx2.InvalidURL, ValueError):
        raise problem from None
    if not is_web(target) or target.userinfo:
        raise problem
    return target


async def _read(response: httpx2.Response) -> tuple[str, str]:
    status = response.status_code
    if status != httpx2.codes.OK:
        failure = Missing if status == httpx2.codes.NOT_FOUND else FetchFailed
        raise failure(f"The server answered HTTP {status}. {_ADVICE.get(status, '')}".rstrip())
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.startswith(_BINARY_TYPES):
        raise FetchFailed("It is binary. A vault must be text.")
    # One layer is unpacked in bounded steps. Stacked layers could spin without ever yielding a character.
    if len(response.headers.get_list("content-encoding", split_commas=True)) > 1:
        raise FetchFailed("It is compressed more than once.")
    parts, length = [], 0
    async for part in response.aiter_text():
        parts.append(part)
        if (length := length + len(part)) > MAX_FILE_CHARACTERS:
            raise FetchFailed(TOO_LARGE)
    return "".join(parts), media_type
