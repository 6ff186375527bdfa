"""A file on GitHub or GitHub Enterprise, read through the contents API."""

import re
from urllib.parse import quote

import httpx2

from hived.vaults.access import endpoint_of
from hived.vaults.source import FetchFailed
from hived.vaults.sources.download import Page, Request
from hived.vaults.sources.repository import File, RepositoryKind

_RAW_HOST = "raw.githubusercontent.com"
_BRANCH_AND_PATH = r"(?:refs/(?:heads|tags)/)?(?P<branch>[^/]+)/(?P<path>.+)"
_PAGE = re.compile(rf"/(?P<project>[^/]+/[^/]+)/(?:blob|raw|blame|edit)/{_BRANCH_AND_PATH}")
_RAW = re.compile(rf"/(?P<project>[^/]+/[^/]+)/{_BRANCH_AND_PATH}")


class GitHub(RepositoryKind):
    name = "github"
    hosted = "https://github.com"
    aliases = ("https://www.github.com", "https://api.github.com", f"https://{_RAW_HOST}")
    api_path = "/api/v3"
    reference_form = re.compile(r"(?P<project>[^/]+/[^/]+)/(?P<rest>.+)")
    separator = "/"
    advice = "owner/repo/path[@branch], such as acme/ops/README.md"

    def browsed(self, host: str, path: str) -> re.Match[str] | None:
        return (_RAW if host == _RAW_HOST else _PAGE).fullmatch(path)

    def request(self, site: str, file: File) -> Request:
        # The cloud editions serve the API from a host of its own, and Enterprise Server from a path.
        cloud = site == self.hosted or site.endswith(".ghe.com")
        api = site.replace("://", "://api.") if cloud else site + self.api_path
        url = httpx2.URL(f"{api}/repos/{quote(file.project)}/contents/{quote(file.path)}")
        return Request(
            url.copy_set_param("ref", file.branch) if file.branch else url,
            {"accept": "application/vnd.github.raw+json"},
            endpoint_of(httpx2.URL(site)),
        )

    def read(self, page: Page) -> str:
        # A file comes under the raw media type, whatever is in it. Only a listing comes as plain JSON.
        if page.media_type == "application/json" and page.text.startswith("["):
            raise FetchFailed("It is a directory. Name one file in it.")
        return super().read(page)
