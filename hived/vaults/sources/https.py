"""Any text, PDF or Word file at a URL. A web page becomes Markdown."""

import re

import httpx2

from hived.vaults.access import Access
from hived.vaults.source import Pointer
from hived.vaults.sources.kind import WebKind
from hived.vaults.sources.session import Request
from hived.vaults.sources.urls import parse_url, without_scheme


class Https(WebKind):
    name = "https"
    pasted = re.compile(r"https?://", re.IGNORECASE)
    takes_base_url = False

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        return Pointer(self.name, str(parse_url(reference, "reference")))

    def label(self, pointer: Pointer) -> str:
        return without_scheme(pointer.reference)

    def requests(self, pointer: Pointer) -> list[Request]:
        url = httpx2.URL(pointer.reference)
        return [Request(url, {"accept": "text/markdown, text/plain, */*;q=0.5"}, file_name=url.path)]
