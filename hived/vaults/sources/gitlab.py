"""A file on GitLab, hosted or self-managed, read through the repository files API."""

import re
from dataclasses import replace
from urllib.parse import quote

import httpx2

from hived.vaults.sources.repository import File, RepositoryKind
from hived.vaults.sources.session import Request, Session

_PAGE = re.compile(r"/(?P<project>.+?)/-/(?:blob|raw|blame|edit)/(?P<branch>[^/]+)/(?P<path>.+)")


class GitLab(RepositoryKind):
    name = "gitlab"
    hosted = "https://gitlab.com"
    pasted = re.compile(r"(https://(www\.)?)?gitlab\.com/|https?://.+/-/(blob|raw|blame|edit)/")
    aliases = ("https://www.gitlab.com",)
    api_path = "/api/v4"
    reference_form = re.compile(r"(?P<project>[^:]+):(?P<rest>.+)")
    separator = ":"
    advice = "group/project:path[@branch], such as acme/infra/ops:docs/deploy.md"

    def browsed(self, host: str, path: str) -> re.Match[str] | None:
        return _PAGE.fullmatch(path)

    def request(self, site: str, file: File) -> Request:
        # The project and the path are each one segment, so their slashes are escaped.
        project, path = quote(file.project, safe=""), quote(file.path, safe="")
        url = f"{site}{self.api_path}/projects/{project}/repository/files/{path}/raw"
        return Request(httpx2.URL(url, params={"ref": file.branch or "HEAD"}), file_name=file.path)

    async def lfs_request(self, request: Request, session: Session) -> Request:
        return replace(request, url=request.url.copy_set_param("lfs", "true"))
