"""A daemon's calls to a relay, under the address rule for vaults. Runs on the event loop.

The relay is trusted with nothing: its replies are bounded in size and time, no redirect is followed, no vault token is
sent, and no message repeats what it said. Its failures are never `Unavailable`, which blames the daemon.
"""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass

import httpx2

from hived.domain.errors import Conflict, HivedError, InvalidArgument, PermissionDenied
from hived.vaults.access import Access
from hived.vaults.source import FetchFailed, Refused
from hived.vaults.sources import network
from hived.vaults.sources.kinds import MAX_REFERENCE_CHARACTERS
from hived.vaults.sources.urls import parse_url
from hived.workspaces.drafts import Draft
from hived.workspaces.mailbox import MAX_MAILBOX_BYTES, MAX_MESSAGE_BYTES, Page, Post, quota_bytes

TIMEOUT_S = 10.0

_NOT_A_RELAY = "The reply is not a hived relay's. Check the relay's URL."
_REFUSALS: Mapping[int, tuple[type[HivedError], str]] = {
    401: (PermissionDenied, "relay_key: the relay refused it. It is in relay.key, in the relay's data directory."),
    403: (PermissionDenied, "The relay does not let this member post. Its copy of the workspace may be damaged."),
    404: (Conflict, "The relay has no such workspace. Check its URL, and that it still has its data directory."),
    507: (Conflict, "The relay's quota is spent. Ask its operator to raise it."),
}


def relay_url(text: str) -> str:
    if len(text) > MAX_REFERENCE_CHARACTERS or (url := parse_url(text.strip(), "relay")).query:
        raise InvalidArgument("relay: expected a short URL with no query, such as https://relay.example.com.")
    return str(url).rstrip("/")


@dataclass(frozen=True)
class Mailbox:
    relay: str
    id: str
    access: Access

    async def read(self, start: int) -> tuple[list[bytes], int]:
        """The entries after the first `start`, and the mailbox's length."""
        entries: list[bytes] = []
        size = 0
        while True:
            try:
                page = Page.model_validate_json(await self._call("GET", f"?after={start + len(entries)}") or b"")
            except ValueError:
                raise Conflict(_NOT_A_RELAY) from None
            entries += page.entries
            if (size := size + sum(map(quota_bytes, page.entries))) > MAX_MAILBOX_BYTES:
                raise Conflict("The relay holds more for this workspace than a daemon will read.")
            if not page.entries or start + len(entries) >= page.length:
                return entries, min(page.length, start + len(entries))

    async def post(self, draft: Draft, length: int) -> bool:
        """False when another member has posted since the mailbox was that long."""
        body = Post(length=length, entry=draft.entry, locks=draft.locks).model_dump_json().encode()
        return await self._call("POST", "", {"authorization": f"Bearer {draft.token}"}, body) is not None

    async def _call(
        self, method: str, query: str, headers: Mapping[str, str] = {}, body: bytes | None = None
    ) -> bytes | None:
        url = httpx2.URL(f"{self.relay}/v1/mailboxes/{self.id}{query}")
        headers = {"accept-encoding": "identity", **headers}
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                aclosing(network.Connections(self.access)) as connections,
                connections.send(method, url, headers, body) as response,
            ):
                return await _reply(response)
        except Refused as refusal:
            raise InvalidArgument(f"relay: {refusal}") from None
        except FetchFailed as failure:
            raise Conflict(f"The relay cannot be reached. {failure}") from None
        except TimeoutError:
            raise Conflict(f"The relay did not answer within {TIMEOUT_S:g} seconds.") from None


async def _reply(response: httpx2.Response) -> bytes | None:
    status = response.status_code
    if status == httpx2.codes.CONFLICT:
        return None
    if status != httpx2.codes.OK:
        kind, message = _REFUSALS.get(status, (Conflict, f"The relay answered HTTP {status}."))
        raise kind(message)
    data = bytearray()
    async for part in response.aiter_raw():
        data += part
        if len(data) > MAX_MESSAGE_BYTES:
            raise Conflict(_NOT_A_RELAY)
    return bytes(data)
