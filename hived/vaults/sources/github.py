"""A file on GitHub or GitHub Enterprise, read through the contents API."""

import re
from dataclasses import replace
from urllib.parse import quote

import httpx2

from hived.vaults.source import Withdrawn
from hived.vaults.sources.network import origin_of
from hived.vaults.sources.replies import Reply
from hived.vaults.sources.repository import File, RepositoryKind
from hived.vaults.sources.session import Request, Session, web_address

_RAW_HOST = "raw.githubusercontent.com"
_BRANCH_AND_PATH = r"(?:refs/(?:heads|tags)/)?(?P<branch>[^/]+)/(?P<path>.+)"
_PAGE = re.compile(rf"/(?P<project>[^/]+/[^/]+)/(?:blob|raw|blame|edit)/{_BRANCH_AND_PATH}")
_RAW = re.compile(rf"/(?P<project>[^/]+/[^/]+)/{_BRANCH_AND_PATH}")


class GitHub(RepositoryKind):
    name = "github"
    hosted = "https://github.com"
    pasted = re.compile(r"(https://(www\.)?)?github\.com/|https://raw\.githubusercontent\.com/")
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
        url = url.copy_set_param("ref", file.branch) if file.branch else url
        return Request(url, {"accept": "application/vnd.github.raw+json"}, file_name=file.path)

    async def lfs_request(self, request: Request, session: Session) -> Request:
        # The file's description has a URL for its bytes, which for a private repository carries a token of its own.
        described = await session.call(replace(request, headers={"accept": "application/vnd.github.object+json"}))
        if described.status != httpx2.codes.OK or not described.body.startswith(b"{"):
            return request
        url = web_address(request.url, described.json().get("download_url") or "")
        return replace(
            request, url=url, credentials=request.credentials if origin_of(url) == origin_of(request.url) else {}
        )

    async def download(self, request: Request, session: Session) -> Reply:
        reply = await super().download(request, session)
        # A file comes under the raw media type, whatever is in it. Only a listing comes as plain JSON.
        if reply.media_type == "application/json" and reply.body.startswith(b"["):
            raise Withdrawn("It is a directory. Name one file in it.")
        return reply
