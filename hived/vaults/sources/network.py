"""Connections under the address rule. Runs on the event loop, and the caller sets the time limit.

A host's name is resolved once, and every connection goes to an address from that answer. Requests go straight to a
transport, so no proxy, .netrc or cookie takes part.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import cache
from ipaddress import ip_address

import httpx2

from hived.vaults.access import Access, Endpoint, endpoint_of
from hived.vaults.source import FetchFailed, Refused
from hived.vaults.sources.addresses import Address, is_public

# Connecting is given little time, so that a dead first address leaves some for the next.
_TIMEOUTS_S = {"connect": 4.0, "read": 30.0}


class BrokenOff(FetchFailed):
    """The server took the connection and gave no whole reply. Another try may work."""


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


def origin_of(url: httpx2.URL) -> tuple[str, Endpoint]:
    return url.scheme, endpoint_of(url)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class Connections:
    """Keeps connections open from one request to the next, until `aclose`."""

    def __init__(self, access: Access) -> None:
        self._access = access
        # A pool for each origin: two names at one address must not share a connection that was verified for one.
        self._pools: dict[tuple[str, Endpoint], tuple[list[Address], httpx2.AsyncHTTPTransport]] = {}

    @asynccontextmanager
    async def send(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """One request. It adds no credential and follows no redirect."""
        addresses, transport = await self._pool(url)
        headers = {"host": url.netloc.decode("ascii"), "user-agent": "hived", "accept-encoding": "gzip", **headers}
        extensions = {"sni_hostname": endpoint_of(url)[0], "timeout": _TIMEOUTS_S}
        problem = "No connection could be made. Check the host and the port."
        for address in tuple(addresses):
            target = url.copy_with(host=str(address))
            pinned = httpx2.Request(method, target, headers=headers, content=body, extensions=extensions)
            try:
                async with aclosing(await transport.handle_async_request(pinned)) as response:
                    response.request = pinned
                    yield response
                    return
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                addresses.remove(address)
                addresses.append(address)  # Later requests try it last.
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    problem = "The host's certificate is not trusted for its name. For a private CA, set SSL_CERT_FILE."
            except (httpx2.RequestError, ssl.SSLError):
                raise BrokenOff("The server broke off, or its reply was malformed.") from None
        raise FetchFailed(problem)

    async def aclose(self) -> None:
        for _, transport in self._pools.values():
            await transport.aclose()

    async def _pool(self, url: httpx2.URL) -> tuple[list[Address], httpx2.AsyncHTTPTransport]:
        if (origin := origin_of(url)) not in self._pools:
            addresses = await permitted_addresses(url, self._access)
            tls = await asyncio.to_thread(_tls)  # Loading the trusted certificates takes tens of milliseconds.
            self._pools.setdefault(origin, (addresses, httpx2.AsyncHTTPTransport(verify=tls)))
        return self._pools[origin]
