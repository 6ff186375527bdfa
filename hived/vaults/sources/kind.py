"""What a kind of vault provides. A new kind is one subclass, listed in `kinds.py`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import ClassVar, TypeVar

from hived.vaults.access import Access
from hived.vaults.source import Copy, Document, Pointer
from hived.vaults.sources.download import Missing, Page, Request, download, permitted_addresses
from hived.vaults.sources.text import clean, damage

T = TypeVar("T")

# Threads of their own, so that a stuck network mount cannot starve the store or the recalls.
_READERS = ThreadPoolExecutor(max_workers=16, thread_name_prefix="vault-reader")


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_READERS, work)


class Kind(ABC):
    name: ClassVar[str]
    takes_base_url: ClassVar[bool] = False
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
    async def fetch(self, pointer: Pointer, access: Access) -> Copy:
        """Raises `FetchFailed`."""


class WebKind(Kind):
    """One file, behind HTTP."""

    @abstractmethod
    def requests(self, pointer: Pointer) -> list[Request]:
        """Where the file may be, all on one host. Each is tried when the one before is missing."""

    @abstractmethod
    def read(self, page: Page) -> str:
        """The text in a reply. Runs off the event loop."""

    async def admit(self, pointer: Pointer, access: Access) -> None:
        await permitted_addresses(self.requests(pointer)[0].url, access)

    async def fetch(self, pointer: Pointer, access: Access) -> Copy:
        *guesses, last = self.requests(pointer)
        for request in guesses:
            with suppress(Missing):
                return await self._copy(request, access)
        return await self._copy(last, access)

    async def _copy(self, request: Request, access: Access) -> Copy:
        page = await download(request, access)
        text = await off_loop(lambda: clean(self.read(page)))
        return Copy((Document("", text),), page.grants, tuple(filter(None, [damage(text)])))
