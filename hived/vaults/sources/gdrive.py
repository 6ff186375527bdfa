"""A Google Doc, a file or a folder in Google Drive, read with a service account through the Drive API v3."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode

import httpx2

from hived.domain.errors import InvalidArgument
from hived.vaults.access import DRIVE_HOST, Access, endpoint_of, grant
from hived.vaults.source import Copy, FetchFailed, Pointer, Previous, Unreadable, Withdrawn
from hived.vaults.sources import notes
from hived.vaults.sources.formats import Content, format_of, off_loop
from hived.vaults.sources.kind import ApiKind
from hived.vaults.sources.notes import Note
from hived.vaults.sources.replies import Reply
from hived.vaults.sources.session import Request, Session
from hived.vaults.sources.urls import parse_link, server_url

File = Mapping[str, Any]

_ID = re.compile(r"[\w-]{10,200}", re.ASCII)
_ID_IN_PATH = re.compile(r"/(?:d|folders)/([^/]+)")
_SCOPE = "https://www.googleapis.com/auth/drive.readonly"
_FIELDS = "id,name,mimeType,size,version,trashed,driveId,shortcutDetails/targetId,capabilities/canDownload"
_GOOGLE_TYPES = "application/vnd.google-apps."
_FOLDER, _DOC, _SHORTCUT = (_GOOGLE_TYPES + name for name in ("folder", "document", "shortcut"))
_TEXT_TYPES = ("text/plain", "text/markdown")
# Docs exports each picture as a line of base64, and escapes punctuation outside code, as in DB\_PASSWORD.
_PICTURE = re.compile(rb"^\[image\d+\]: <data:[^\n]*|!\[\]\[image\d+\]", re.MULTILINE)
_CODE_OR_ESCAPE = re.compile(rb"(```(?s:.*?)(?:```|\Z)|`[^`\n]*`|^\\#)|\\([!-/:-@\[-`{-~])", re.MULTILINE)


class GoogleDrive(ApiKind):
    name = "gdrive"
    hosted = f"https://{DRIVE_HOST}"
    # An address with /d/e/ is of a document published as a web page.
    pasted = re.compile(r"(https://)?(docs|drive)\.google\.com/(?!.*/d/e/)")
    timeout_s = 600  # Listing takes a request for each subfolder.

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        if "/" in reference:
            url = parse_link(reference)
            reference = in_path[1] if (in_path := _ID_IN_PATH.search(url.path)) else url.params.get("id", "")
        if not _ID.fullmatch(reference):
            raise InvalidArgument("reference: expected the id of a document or a folder, or its address from Drive.")
        return Pointer(self.name, reference, server_url(base_url, self.hosted))

    def label(self, pointer: Pointer) -> str:
        return f"gdrive/{pointer.reference[-8:]}"

    async def fetch(self, pointer: Pointer, session: Session, previous: Previous) -> Copy:
        drive = _Drive(session, self.site(pointer))
        top = await drive.resolved(await drive.file(pointer.reference))
        if top["mimeType"] == _FOLDER:
            found, warnings = await drive.notes(top)
            return await notes.read_folder(found, session, previous, warnings)
        if top["mimeType"] != _DOC and top["mimeType"].startswith(_GOOGLE_TYPES):
            raise Unreadable("Of Google's own formats, only Docs are read. Save it as text or PDF.")
        return await notes.read_file(drive.note(top, ""), session, previous)


class _Drive:
    """The calls of one fetch."""

    def __init__(self, session: Session, site: httpx2.URL) -> None:
        if not (account := session.access.google_keys.get(endpoint_of(site))):
            raise Withdrawn("The operator must add a service account for this organisation to HIVED_VAULT_GOOGLE_KEYS.")
        session.grants.add(grant("google-key", endpoint_of(site)))
        self._session, self._account = session, account
        self._files = f"{str(site).rstrip('/')}/drive/v3/files"
        self._token = ""
        self._minting = asyncio.Lock()

    async def file(self, file_id: str) -> File:
        file: File = self._checked(await self._get(f"/{file_id}", fields=_FIELDS, supportsAllDrives="true")).json()
        if file.get("trashed"):
            raise Withdrawn("It is in the bin.")
        return file

    async def resolved(self, file: File) -> File:
        """What a shortcut leads to. Any other file is itself."""
        return await self.file(file["shortcutDetails"]["targetId"]) if file["mimeType"] == _SHORTCUT else file

    async def notes(self, top: File) -> tuple[list[Note], list[str]]:
        """Each file under a folder once, however many shortcuts lead to it, and warnings."""
        found, warnings, seen, folders = [], [], {top["id"]}, [(f"{_name(top)}/", top)]
        for prefix, folder in folders:
            async for entry in self._children(folder):
                try:
                    file = await self.resolved(entry)
                except Withdrawn as error:
                    warnings.append(f"{prefix}{_name(entry)}: Skipped. {error}")
                    continue
                if file["id"] in seen or notes.is_hidden(file["name"]):
                    continue
                seen.add(file["id"])
                if file["mimeType"] == _FOLDER:
                    folders.append((f"{prefix}{_name(file)}/", file))
                elif _is_note(file):
                    found.append(self.note(file, prefix))
                notes.check_count(len(found), len(seen))
        return found, warnings

    def note(self, file: File, prefix: str) -> Note:
        # With no version it is asked for again, and Drive's refusal then withdraws it.
        version = f"{file['id']} {file['version']}" if file.get("capabilities", {}).get("canDownload", True) else ""
        if file["mimeType"] == _DOC:
            return Note(prefix + _name(file), version, "text", 0, partial(self._export, file))
        file_format = format_of(file["name"], file["mimeType"])
        return Note(prefix + _name(file), version, file_format, int(file.get("size", 0)), partial(self._download, file))

    async def _children(self, folder: File) -> AsyncIterator[File]:
        query = {
            "q": f"'{folder['id']}' in parents and trashed = false",
            "fields": f"nextPageToken,incompleteSearch,files({_FIELDS})",
            "orderBy": "name",
            "pageSize": "1000",
            "supportsAllDrives": "true",
            "includeItemsFromAllDrives": "true",
            **({"corpora": "drive", "driveId": folder["driveId"]} if "driveId" in folder else {}),
        }
        while True:
            page = self._checked(await self._get("", **query)).json()
            if page.get("incompleteSearch"):
                raise FetchFailed("Drive gave only part of the folder's listing.")
            for file in page["files"]:
                yield file
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    async def _download(self, file: File) -> Content:
        reply = await self._get(f"/{file['id']}", file["name"], alt="media", supportsAllDrives="true")
        return Content(self._checked(reply).body, format_of(file["name"], file["mimeType"]))

    async def _export(self, file: File) -> Content:
        reply = await self._get(f"/{file['id']}/export", mimeType="text/markdown")
        if _reason(reply) == "exportSizeLimitExceeded":  # Pictures count towards the 10 MB, and plain text has none.
            return Content(self._checked(await self._get(f"/{file['id']}/export", mimeType="text/plain")).body, "text")
        markdown = self._checked(reply).body
        return Content(await off_loop(lambda: _CODE_OR_ESCAPE.sub(rb"\1\2", _PICTURE.sub(b"", markdown))), "text")

    async def _get(self, path: str, file_name: str = "", **query: str) -> Reply:
        """A token that Drive rejects is replaced once."""
        url, token = httpx2.URL(self._files + path, params=query), ""
        for _ in range(2):
            token = await self._token_other_than(token)
            credentials = {"authorization": f"Bearer {token}"}
            reply = await self._session.call(Request(url, {}, credentials, file_name=file_name))
            if reply.status != httpx2.codes.UNAUTHORIZED:
                break
        return reply

    async def _token_other_than(self, rejected: str) -> str:
        async with self._minting:
            if self._token == rejected:
                self._token = await self._mint()
                self._session.hide(self._token)
            return self._token

    async def _mint(self) -> str:
        assertion = await off_loop(lambda: self._account.assertion(_SCOPE))
        form = urlencode({"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion})
        headers = {"content-type": "application/x-www-form-urlencoded"}
        reply = await self._session.call(Request(self._account.token_url, headers, method="POST", body=form.encode()))
        if reply.status in (httpx2.codes.BAD_REQUEST, httpx2.codes.UNAUTHORIZED):
            if b"reasonable timeframe" in reply.body:
                raise FetchFailed("The daemon's clock is too far from Google's.")
            raise Withdrawn("Google does not accept the key in HIVED_VAULT_GOOGLE_KEYS. The operator must replace it.")
        return str(reply.checked({}).json()["access_token"])

    def _checked(self, reply: Reply) -> Reply:
        reason = _reason(reply)
        if reason == "accessNotConfigured":
            raise FetchFailed("The Drive API is not enabled in the service account's Google Cloud project.")
        if reason == "exportSizeLimitExceeded":
            raise Unreadable("It is larger than the 10 MB that Drive exports. Split it into smaller documents.")
        share = f"Share it with {self._account.email} as a viewer"
        return reply.checked({403: f"{share}, and let viewers download it.", 404: f"{share}, and check its id."})


def _name(file: File) -> str:
    return notes.shown(file["name"].replace("/", " "))


def _is_note(file: File) -> bool:
    media_type = file["mimeType"]
    if media_type.startswith(_GOOGLE_TYPES):
        return bool(media_type == _DOC)
    # A file in Drive need have no suffix.
    unnamed = "." not in file["name"] and media_type in _TEXT_TYPES
    return unnamed or notes.is_note(file["name"]) or format_of("", media_type) in ("pdf", "word")


def _reason(reply: Reply) -> str:
    try:
        return "" if reply.status == httpx2.codes.OK else str(reply.json()["error"]["errors"][0]["reason"])
    except (ValueError, LookupError, TypeError):
        return ""
