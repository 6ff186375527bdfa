"""The requests of one fetch: credentials, redirects, retries and limits on size. Runs on the event loop."""

import asyncio
import random
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx2

from hived.domain.masking import MARKER
from hived.vaults.access import Access, Endpoint, endpoint_of, grant
from hived.vaults.source import FetchFailed, Unreadable
from hived.vaults.sources.formats import Content, check_size, format_of
from hived.vaults.sources.network import BrokenOff, Connections, origin_of
from hived.vaults.sources.replies import Reply
from hived.vaults.sources.urls import is_web

MAX_REDIRECTS = 5
MAX_RETRIES = 4
FIRST_BACKOFF_S = 1.0
_MAX_ERROR_BYTES = 64_000
_BINARY_TYPES = ("image/", "audio/", "video/", "font/")


@dataclass(frozen=True, slots=True)
class Request:
    url: httpx2.URL
    headers: Mapping[str, str] = field(default_factory=dict)
    # Headers that go to the URL's own origin and no other.
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    method: str = "GET"
    body: bytes | None = field(default=None, repr=False)
    # The name of the file that it asks for, since a PDF may be larger than a text.
    file_name: str = ""
    follows_redirects: bool = True


class Session:
    """Collects in `grants` the operator's permissions that its requests relied on."""

    def __init__(self, access: Access, seconds: float) -> None:
        self.access = access
        self.grants: set[str] = set()
        self._loop = asyncio.get_running_loop()
        self._end = self._loop.time() + seconds
        self._paused_until = 0.0
        self._secrets: set[str] = set()
        self._connections = Connections(access)

    @property
    def seconds_left(self) -> float:
        return self._end - self._loop.time()

    def token_header(self, *endpoints: Endpoint) -> dict[str, str]:
        """Carries the operator's token for the first of the endpoints that has one. Empty if none has."""
        for endpoint in endpoints:
            if token := self.access.token(endpoint):
                self.grants.add(grant("token", endpoint))
                self.hide(token)
                return {"authorization": f"Bearer {token}"}
        return {}

    def hide(self, secret: str) -> None:
        """Masks it in every later reply. A server that echoes its request must not hand a token to the readers."""
        self._secrets.add(secret)

    async def call(self, request: Request, *, backs_off: bool = True) -> Reply:
        """The reply, whatever its status. A temporary failure is tried again while there is time.

        Without `backs_off`, it is tried again only when the server says how long to wait.
        """
        for attempt in range(MAX_RETRIES):
            backoff = FIRST_BACKOFF_S * (2**attempt + random.random())
            try:
                reply = await self._follow(request)
            except BrokenOff:
                if not backs_off or backoff >= self.seconds_left:
                    raise
                await asyncio.sleep(backoff)
                continue
            asked = reply.retry_after_s
            wait = backoff if asked is None else asked
            if not reply.is_temporary or (asked is None and not backs_off) or wait + 1 >= self.seconds_left:
                return reply
            if reply.is_rate_limited:  # The limit is on all of this session's requests.
                self._paused_until = max(self._paused_until, self._loop.time() + wait)
            await asyncio.sleep(wait)
        return await self._follow(request)

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def _follow(self, request: Request) -> Reply:
        if (pause := self._paused_until - self._loop.time()) > 0:
            await asyncio.sleep(pause)
        url, credentials = request.url, request.credentials
        for _ in range(MAX_REDIRECTS + 1):
            if self.access.allows(endpoint_of(url)):
                self.grants.add(grant("host", endpoint_of(url)))
            headers = {**request.headers, **credentials}
            async with self._connections.send(request.method, url, headers, request.body) as response:
                if not (response.has_redirect_location and request.follows_redirects and request.method == "GET"):
                    return await self._read(response, request.file_name)
                url = web_address(url, response.headers["location"])
            if origin_of(url) != origin_of(request.url):
                credentials = {}  # For all later redirects too: another host must not choose where they are used.
        raise FetchFailed(f"It redirects more than {MAX_REDIRECTS} times. Give the final URL.")

    async def _read(self, response: httpx2.Response, file_name: str) -> Reply:
        media_type = Reply(response.status_code, response.headers, b"").media_type
        is_file = response.status_code == httpx2.codes.OK
        if is_file and media_type.startswith(_BINARY_TYPES):
            raise Unreadable("It is binary. A vault must be text, PDF or Word.")
        # One layer is unpacked in bounded steps. Stacked layers could spin without ever yielding a byte.
        if len(response.headers.get_list("content-encoding", split_commas=True)) > 1:
            raise FetchFailed("It is compressed more than once.")
        parts, size, file_format = [], 0, format_of(file_name, media_type)
        async for part in response.aiter_bytes():
            parts.append(part)
            size += len(part)
            if is_file:
                check_size(file_format, size)
            elif size > _MAX_ERROR_BYTES:
                break
        body = b"".join(parts)
        for secret in self._secrets:
            body = body.replace(secret.encode(), MARKER.encode())
        return Reply(response.status_code, response.headers, body, response.encoding or "utf-8")


def file_in(reply: Reply, name: str) -> Content:
    return Content(reply.body, format_of(name, reply.media_type), reply.encoding)


def web_address(base: httpx2.URL, location: str) -> httpx2.URL:
    """The URL that a server's redirect or link leads to."""
    problem = FetchFailed("It redirects to something other than a plain web address.")
    try:
        target = base.join(location)
    except (httpx2.InvalidURL, ValueError):
        raise problem from None
    if not is_web(target) or target.userinfo:
        raise problem
    return target
