"""Any text at a URL. A web page becomes Markdown."""

import httpx2
from markdownify import markdownify

from hived.vaults.access import Access
from hived.vaults.download import Page, Request
from hived.vaults.kind import WebKind
from hived.vaults.source import Pointer
from hived.vaults.urls import parse_url, without_scheme


class Https(WebKind):
    name = "https"

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        return Pointer(self.name, str(parse_url(reference, "reference")))

    def label(self, pointer: Pointer) -> str:
        return without_scheme(pointer.reference)

    def requests(self, pointer: Pointer) -> list[Request]:
        return [Request(httpx2.URL(pointer.reference), {"accept": "text/markdown, text/plain, */*;q=0.5"})]

    def read(self, page: Page) -> str:
        if page.media_type != "text/html":
            return page.text
        return markdownify(
            page.text, heading_style="atx", strip=["a", "img"], escape_asterisks=False, escape_underscores=False
        )
