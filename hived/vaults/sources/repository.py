"""What GitHub and GitLab share: a file on a branch of a project, named by a reference or by its browser URL."""

import re
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import httpx2

from hived.domain.errors import InvalidArgument
from hived.vaults.access import Access, Endpoint, endpoint_of
from hived.vaults.source import Pointer, Withdrawn
from hived.vaults.sources.kind import WebKind
from hived.vaults.sources.replies import Reply
from hived.vaults.sources.session import Request, Session
from hived.vaults.sources.text import LFS_POINTER
from hived.vaults.sources.urls import origin_url, parse_url, server_url, without_scheme

# An @ that starts a name belongs to the path, as in packages/@scope/README.md. Any other is written %40.
_BRANCH_MARK = re.compile(r"(?<=[^/])@")
_PROJECT = re.compile(r"[\w.-]+(?:/[\w.-]+)*")
_MAX_BRANCH_SLASHES = 3


@dataclass(frozen=True, slots=True)
class File:
    project: str
    path: str
    branch: str = ""

    def candidates(self) -> list["File"]:
        """A browser URL does not show where a branch such as release/1.2 ends, so each split is a candidate.

        Git cannot hold both `release` and `release/1.2`, so at most one of them is a branch.
        """
        names = self.path.split("/")
        splits = range(min(len(names), _MAX_BRANCH_SLASHES + 1) if self.branch else 1)
        return [replace(self, path="/".join(names[n:]), branch="/".join([self.branch, *names[:n]])) for n in splits]


class RepositoryKind(WebKind):
    hosted: ClassVar[str]
    # Other addresses of the hosted service.
    aliases: ClassVar[tuple[str, ...]]
    api_path: ClassVar[str]
    # A reference's project and the rest of it; what stands between them; and the form in words.
    reference_form: ClassVar[re.Pattern[str]]
    separator: ClassVar[str]
    advice: ClassVar[str]

    @abstractmethod
    def browsed(self, host: str, path: str) -> re.Match[str] | None:
        """The `project`, `branch` and `path` in a browser URL's path."""

    @abstractmethod
    def request(self, site: str, file: File) -> Request:
        """The API call for a file's bytes."""

    @abstractmethod
    async def lfs_request(self, request: Request, session: Session) -> Request:
        """The call for the bytes of a file for which `request` gave a Git LFS pointer."""

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        site = server_url(base_url).removesuffix(self.api_path)
        if reference.startswith(without_scheme(self.hosted) + "/"):
            reference = f"https://{reference}"
        if "://" in reference:
            site, file = self._pasted(parse_url(reference, "reference"), site)
        else:
            file = self._file(reference)
        names = f"{file.project}/{file.path}".split("/")
        if not _PROJECT.fullmatch(file.project) or {"", ".", ".."} & set(names):
            raise self._not_a_file()
        branch = f"@{file.branch}" if file.branch not in ("", "HEAD") else ""
        reference = f"{file.project}{self.separator}{_BRANCH_MARK.sub('%40', file.path)}{branch}"
        return Pointer(self.name, reference, "" if site in (self.hosted, *self.aliases) else site)

    def label(self, pointer: Pointer) -> str:
        return f"{without_scheme(pointer.base_url)}/{pointer.reference}".removeprefix("/")

    def requests(self, pointer: Pointer) -> list[Request]:
        return [self.request(pointer.base_url or self.hosted, f) for f in self._file(pointer.reference).candidates()]

    def token_hosts(self, pointer: Pointer) -> list[Endpoint]:
        # Operators know github.com, though its API is on another host.
        return [*super().token_hosts(pointer), endpoint_of(httpx2.URL(pointer.base_url or self.hosted))]

    async def download(self, request: Request, session: Session) -> Reply:
        reply = await super().download(request, session)
        if reply.body.startswith(LFS_POINTER.encode()):
            reply = await super().download(await self.lfs_request(request, session), session)
        if reply.media_type == "text/html":
            raise Withdrawn("The server sent a web page, such as a sign-in form, and not the file. Check base_url.")
        return reply

    def _file(self, reference: str) -> File:
        if not (match := self.reference_form.fullmatch(reference)):
            raise self._not_a_file()
        path, *branch = _BRANCH_MARK.split(match["rest"], maxsplit=1)
        return File(match["project"], path.replace("%40", "@"), *branch)

    def _pasted(self, url: httpx2.URL, site: str) -> tuple[str, File]:
        site = site or origin_url(url)
        if not str(url).startswith(site + "/"):
            raise InvalidArgument("base_url: the reference is a URL on another site. Leave base_url out.")
        if not (match := self.browsed(url.host, url.path.removeprefix(httpx2.URL(site).path.rstrip("/")))):
            raise self._not_a_file()
        return site, File(match["project"], match["path"], match["branch"])

    def _not_a_file(self) -> InvalidArgument:
        return InvalidArgument(
            f"reference: name one file, not a repository or a directory. Give {self.advice}, or paste the file's "
            "browser URL. For a whole repository, clone it and add it as a folder."
        )
