"""A Notion page or database, with the pages under it, read through Notion's API with an integration's token."""

import re
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

import httpx2
import orjson

from hived.domain.errors import InvalidArgument
from hived.vaults.access import Access, endpoint_of
from hived.vaults.source import Copy, Document, FetchFailed, Pointer, Previous, Unreadable, Withdrawn
from hived.vaults.sources import notes, notion_markdown
from hived.vaults.sources.formats import off_loop
from hived.vaults.sources.kind import ApiKind
from hived.vaults.sources.notion_markdown import Block
from hived.vaults.sources.session import Request, Session
from hived.vaults.sources.text import clean
from hived.vaults.sources.urls import parse_link, server_url

API_VERSION = "2025-09-03"
# At Notion's three requests a second, these take a quarter of an hour.
MAX_REQUESTS = 2_700
_MAX_DEPTH = 30
_MAX_REPLY_BYTES = 200_000_000
_ID_AT_END = re.compile(r"(?:^|[/-])([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})/?$", re.IGNORECASE)
_PAGES = ("child_page", "child_database")
_ADVICE = {
    401: "The Notion token in HIVED_VAULT_TOKENS has expired or is wrong. The operator must replace it.",
    403: "The integration needs the capability to read content.",
    404: "It is deleted, or not shared with the integration. In Notion, add the integration under Connections.",
}


class Notion(ApiKind):
    name = "notion"
    hosted = "https://api.notion.com"
    pasted = re.compile(r"(https://)?((www\.)?notion\.so|app\.notion\.com|[\w-]+\.notion\.site)/")
    timeout_s = 1800

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        if "/" in reference:
            url = parse_link(reference)
            reference = url.params.get("p", url.path)  # p names a page that is open beside its database.
        if not (match := _ID_AT_END.search(reference)):
            raise InvalidArgument("reference: expected a page's id, or its link from Notion's Share menu.")
        return Pointer(self.name, str(UUID(match[1])), server_url(base_url, self.hosted))

    def label(self, pointer: Pointer) -> str:
        return f"notion/{pointer.reference[-8:]}"

    async def fetch(self, pointer: Pointer, session: Session, previous: Previous) -> Copy:
        site = self.site(pointer)
        if not (credentials := session.token_header(endpoint_of(site))):
            raise Withdrawn(f"The operator must add ORG@{site.netloc.decode()}=TOKEN to HIVED_VAULT_TOKENS.")
        return await _Walk(session, site, credentials).copy(pointer.reference)


class _TokenRejected(Withdrawn):
    """It ends the fetch, where a page that is not shared is only skipped."""


class _Page(NamedTuple):
    id: str
    path: str
    is_database: bool = False
    properties: str = ""


class _Walk:
    """One fetch. It makes one request at a time, which keeps it near Notion's rate limit."""

    def __init__(self, session: Session, site: httpx2.URL, credentials: dict[str, str]) -> None:
        self._session, self._credentials = session, credentials
        self._api = f"{str(site).rstrip('/')}/v1"
        self._pages: list[_Page] = []
        self._seen: set[str] = set()
        self._warnings: list[str] = []
        self._requests = self._bytes = 0

    async def copy(self, top: str) -> Copy:
        # This endpoint describes a page and a database alike.
        block = await self._call(f"blocks/{top}")
        if _is_trashed(block):
            raise Withdrawn("It is in Notion's trash.")
        if block["type"] not in _PAGES:
            raise Unreadable("It is a block within a page. Give the page's own link.")
        self._queue_block(block, "")
        documents, characters = [], 0
        for number, page in enumerate(self._pages):
            if self._requests >= MAX_REQUESTS:
                left = len(self._pages) - number
                self._warnings.insert(0, f"It is too large: {left:,} or more pages are left out. Add them separately.")
                break
            try:
                text = await self._read(page)
            except (Withdrawn, Unreadable) as error:
                self._skip(page.path, error, is_top=number == 0)
                continue
            documents += [Document(page.path, text)] if text else []
            notes.check_characters(characters := characters + len(text))
        if not documents:
            raise Withdrawn(" ".join(["It holds no text.", *self._warnings[:1]]))
        return Copy(tuple(documents), frozenset(self._session.grants), notes.abridged(self._warnings))

    async def _read(self, page: _Page) -> str:
        if not page.is_database:
            blocks = await self._blocks(page.id, page.path, 0)
            return await off_loop(lambda: clean(f"{page.properties}\n\n{notion_markdown.render(blocks)}"))
        database = await self._call(f"databases/{page.id}")
        for source in database["data_sources"]:
            async for row in self._results(f"data_sources/{source['id']}/query", posted=True):
                if row["object"] == "page" and "properties" in row:
                    title, properties = notion_markdown.title_and_properties(row["properties"])
                    self._queue(_Page(row["id"], _path(page.path, title), properties=properties))
        return await off_loop(partial(clean, notion_markdown.inline(database.get("description", []))))

    async def _blocks(self, parent: str, path: str, depth: int) -> list[Block]:
        if depth > _MAX_DEPTH:
            raise Unreadable(f"Its blocks are nested more than {_MAX_DEPTH} deep.")
        blocks = []
        async for block in self._results(f"blocks/{parent}/children"):
            kind, children = block.get("type", "unsupported"), []
            if kind in _PAGES:
                self._queue_block(block, path)
            elif block.get("has_children") and kind != "unsupported":
                try:
                    children = await self._blocks(block["id"], path, depth + 1)
                except Withdrawn as error:  # Such as a block that is synced from a page that is not shared.
                    self._skip(f"{path}, a block", error)
            blocks.append(Block(kind, block.get(kind, {}), children))
        return blocks

    def _queue_block(self, block: dict[str, Any], parent: str) -> None:
        kind = block["type"]
        self._queue(_Page(block["id"], _path(parent, block[kind]["title"]), kind == "child_database"))

    def _queue(self, page: _Page) -> None:
        if page.id not in self._seen:
            self._seen.add(page.id)
            self._pages.append(page)

    def _skip(self, place: str, error: FetchFailed, *, is_top: bool = False) -> None:
        if is_top or isinstance(error, _TokenRejected):
            raise error
        self._warnings.append(f"{place}: Skipped. {error}")

    async def _results(self, path: str, *, posted: bool = False) -> AsyncIterator[dict[str, Any]]:
        paging: dict[str, Any] = {"page_size": 100}
        while True:
            page = await self._call(path, paging, posted=posted)
            for result in page["results"]:
                if not _is_trashed(result):
                    yield result
            if not page["has_more"]:
                return
            paging["start_cursor"] = page["next_cursor"]

    async def _call(self, path: str, fields: dict[str, Any] | None = None, *, posted: bool = False) -> dict[str, Any]:
        self._requests += 1
        if self._requests > 2 * MAX_REQUESTS or self._bytes > _MAX_REPLY_BYTES:
            raise FetchFailed("It holds too many blocks. Add a part of it.")
        headers = {"notion-version": API_VERSION, "content-type": "application/json"}
        if posted:
            request = Request(
                httpx2.URL(f"{self._api}/{path}"), headers, self._credentials, "POST", orjson.dumps(fields)
            )
        else:
            request = Request(httpx2.URL(f"{self._api}/{path}", params=fields), headers, self._credentials)
        reply = await self._session.call(request)
        self._bytes += len(reply.body)
        if reply.status == httpx2.codes.UNAUTHORIZED:
            raise _TokenRejected(_ADVICE[401])
        if reply.status == httpx2.codes.BAD_REQUEST and b'"validation_error"' in reply.body:
            raise Withdrawn("Notion's API does not serve it. For a linked view, add the original database.")
        answer: dict[str, Any] = reply.checked(_ADVICE).json()
        return answer


def _path(parent: str, title: str) -> str:
    return f"{parent}/{notes.shown(title.replace('/', ' '))[:200] or 'Untitled'}".removeprefix("/")


def _is_trashed(thing: dict[str, Any]) -> bool:
    return bool(thing.get("in_trash") or thing.get("archived"))
