"""Any text at a URL. A web page becomes Markdown."""

import subprocess
import sys

import httpx2

from hived.vaults.access import Access
from hived.vaults.source import FetchFailed, Pointer
from hived.vaults.sources.download import Page, Request
from hived.vaults.sources.kind import WebKind
from hived.vaults.sources.text import MAX_FILE_CHARACTERS
from hived.vaults.sources.urls import parse_url, without_scheme

_TO_MARKDOWN = f"""
import sys, markdownify
options = dict(heading_style="atx", strip=["a", "img"], escape_asterisks=False, escape_underscores=False)
sys.stdout.write(markdownify.markdownify(sys.stdin.read(), **options)[:{MAX_FILE_CHARACTERS + 1}])
"""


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
        # Malformed HTML can take a parser quadratic time, and only a process can be stopped.
        command = [sys.executable, "-P", "-X", "utf8", "-c", _TO_MARKDOWN]
        try:
            html = page.text.encode(errors="replace")
            done = subprocess.run(command, input=html, capture_output=True, timeout=self.timeout_s, check=True)
        except subprocess.SubprocessError:
            raise FetchFailed("The page's HTML is too complex to read. Give a text or Markdown version.") from None
        return done.stdout.decode()
