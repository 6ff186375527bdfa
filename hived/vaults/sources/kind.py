"""What a kind of vault provides. A new kind is one subclass, listed in `kinds.py`."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

import httpx2

from hived.vaults.access import Access, Endpoint, endpoint_of
from hived.vaults.source import Copy, Document, Pointer, Previous
from hived.vaults.sources.formats import text_of
from hived.vaults.sources.network import permitted_addresses
from hived.vaults.sources.replies import Missing, Reply
from hived.vaults.sources.session import Request, Session, file_in
from hived.vaults.sources.text import damage

_TOKEN_ADVICE = "If it is private, the operator must add a token that can read it to HIVED_VAULT_TOKENS."
_ADVICE = {401: _TOKEN_ADVICE, 403: _TOKEN_ADVICE, 429: "A token in HIVED_VAULT_TOKENS may raise it."}
_ADVICE_WITH_TOKEN = {
    401: "The token for this host in HIVED_VAULT_TOKENS has expired or is wrong. The operator must replace it.",
    403: "The token for this host in HIVED_VAULT_TOKENS may not read it.",
    404: "Check the path and the branch, and that the token in HIVED_VAULT_TOKENS may read it.",
}


class Kind(ABC):
    name: ClassVar[str]
    # Matches the start of a reference that can only be of this kind.
    pasted: ClassVar[re.Pattern[str]]
    takes_base_url: ClassVar[bool] = True
    timeout_s: ClassVar[float] = 10

    @abstractmethod
    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        """Reads a caller's reference, touching nothing. Raises `InvalidArgument`."""

    @abstractmethod
    def label(self, pointer: Pointer) -> str:
        """A short name for the source."""

    @abstractmethod
    async def admit(self, pointer: Pointer, access: Access) -> None:
        """Raises `Refused` for a source that should not be added. Each fetch checks again."""

    @abstractmethod
    async def fetch(self, pointer: Pointer, session: Session, previous: Previous) -> Copy:
        """Raises `FetchFailed`."""


class WebKind(Kind):
    """One file, behind HTTP."""

    @abstractmethod
    def requests(self, pointer: Pointer) -> list[Request]:
        """Where the file may be, all on one host. Each is tried when the one before is missing."""

    def token_hosts(self, pointer: Pointer) -> list[Endpoint]:
        """The names under which the operator may have given the token."""
        return [endpoint_of(self.requests(pointer)[0].url)]

    async def download(self, request: Request, session: Session) -> Reply:
        reply = await session.call(request, backs_off=False)
        missing = {404: f"Check the path and the branch. {_TOKEN_ADVICE}"}
        return reply.checked(_ADVICE_WITH_TOKEN if request.credentials else _ADVICE | missing)

    async def admit(self, pointer: Pointer, access: Access) -> None:
        await permitted_addresses(self.requests(pointer)[0].url, access)

    async def fetch(self, pointer: Pointer, session: Session, previous: Previous) -> Copy:
        credentials = session.token_header(*self.token_hosts(pointer))
        *guesses, last = (replace(request, credentials=credentials) for request in self.requests(pointer))
        for request in guesses:
            with suppress(Missing):
                return await self._copy(request, session)
        return await self._copy(last, session)

    async def _copy(self, request: Request, session: Session) -> Copy:
        text = await text_of(file_in(await self.download(request, session), request.file_name))
        return Copy((Document("", text),), frozenset(session.grants), tuple(filter(None, [damage(text)])))


class ApiKind(Kind):
    """A source that takes many calls to a service's API. `base_url` names another server that speaks it."""

    hosted: ClassVar[str]
    timeout_s = 60

    def site(self, pointer: Pointer) -> httpx2.URL:
        return httpx2.URL(pointer.base_url or self.hosted)

    async def admit(self, pointer: Pointer, access: Access) -> None:
        await permitted_addresses(self.site(pointer), access)
