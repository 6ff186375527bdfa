"""An object in S3, or a prefix read like a folder, on AWS or a compatible server."""

import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

import httpx2

from hived.domain.errors import InvalidArgument
from hived.vaults.access import AWS_HOST, Access, endpoint_of, grant
from hived.vaults.source import Copy, FetchFailed, Pointer, Previous, Withdrawn
from hived.vaults.sources import notes
from hived.vaults.sources.formats import Content, format_of, off_loop
from hived.vaults.sources.kind import ApiKind
from hived.vaults.sources.notes import Note
from hived.vaults.sources.replies import Reply
from hived.vaults.sources.session import Request, Session, file_in
from hived.vaults.sources.urls import origin_url, parse_url, server_url, without_scheme

_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9]", re.ASCII)
_HOST_LABEL = re.compile(r"[a-z0-9-]{3,63}")
_AWS = re.compile(r"(?:(?P<bucket>.+)\.)?(?P<server>s3(?:\.dualstack)?(?:[.-][a-z]{2}-[a-z-]+-\d+)?\.amazonaws\.com)")
_CONSOLE_PATH = re.compile(r"/s3/(?:buckets|object)/(?P<bucket>[^/]+)")
_REGION_IN_HOST = re.compile(r"(?:^|\.)s3[.-]([a-z]{2}-[a-z0-9-]+)\.")
_REGION = re.compile(r"[\w-]{1,40}", re.ASCII)

_BAD_KEY = "The server does not accept the key in HIVED_VAULT_S3_KEYS. The operator must replace it."
_ERRORS: Mapping[str, tuple[type[FetchFailed], str]] = {
    "NoSuchBucket": (Withdrawn, "There is no such bucket."),
    "NoSuchKey": (Withdrawn, "There is no such object, and no notes under that prefix."),
    "InvalidAccessKeyId": (Withdrawn, _BAD_KEY),
    "SignatureDoesNotMatch": (Withdrawn, _BAD_KEY),
    "InvalidToken": (Withdrawn, _BAD_KEY),
    "ExpiredToken": (Withdrawn, "The session token in HIVED_VAULT_S3_KEYS has expired. The operator must replace it."),
    "InvalidObjectState": (Withdrawn, "The object is archived. Restore it first."),
    "RequestTimeTooSkewed": (FetchFailed, "The daemon's clock is too far from the server's."),
}


class S3(ApiKind):
    name = "s3"
    hosted = f"https://{AWS_HOST}"
    pasted = re.compile(
        r"s3://|https://([^/]+\.)?(s3(?![.-]website)[^/]*\.amazonaws\.com|console\.aws\.amazon\.com/s3)/"
    )

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        site = server_url(base_url)
        if reference.startswith(("https://", "http://")):
            site, reference = _from_url(parse_url(reference, "reference"), site)
        bucket, _, key = reference.removeprefix("s3://").partition("/")
        # A URL cannot carry a key with . or .. between its slashes.
        if not _BUCKET.fullmatch(bucket) or {".", ".."} & set(key.split("/")):
            raise InvalidArgument("reference: expected bucket/key or bucket/prefix/, such as ops/runbooks/.")
        # One key serves every region but GovCloud's, and a fetch finds the bucket's own.
        if site and _AWS.fullmatch(httpx2.URL(site).host) and "us-gov-" not in site:
            site = ""
        return Pointer(self.name, f"{bucket}/{key}", site)

    def label(self, pointer: Pointer) -> str:
        return f"{without_scheme(pointer.base_url)}/{pointer.reference}".strip("/")

    async def fetch(self, pointer: Pointer, session: Session, previous: Previous) -> Copy:
        name, _, key = pointer.reference.partition("/")
        bucket = _Bucket(session, self.site(pointer), name)
        if not key or key.endswith("/"):
            return await notes.read_folder(await bucket.notes(key), session, previous)
        etag, is_empty = await bucket.head(key)
        # People leave the slash off a prefix, and some servers then show it as an empty object.
        if is_empty and (found := await bucket.notes_if_allowed(f"{key}/")):
            return await notes.read_folder(found, session, previous)
        note = Note("", etag, format_of(key), 0, partial(bucket.read, key, by_media_type=True))
        return await notes.read_file(note, session, previous)


def _from_url(url: httpx2.URL, site: str) -> tuple[str, str]:
    """The server, and `bucket/key`, in an object's URL or the address of a page of the AWS console."""
    if f".{url.host}".endswith(".console.aws.amazon.com") and (page := _CONSOLE_PATH.match(url.path)):
        return site, f"{page['bucket']}/{url.params.get('prefix', '')}"
    if aws := _AWS.fullmatch(url.host):
        return site or f"https://{aws['server']}", f"{aws['bucket'] or ''}{url.path}".removeprefix("/")
    site = site or origin_url(url)
    if not str(url).startswith(site + "/"):
        raise InvalidArgument("base_url: the reference is a URL on another site. Leave base_url out.")
    return site, url.path.removeprefix(httpx2.URL(site).path.rstrip("/") + "/")


class _Bucket:
    """The calls of one fetch. Without a key for the server they are unsigned, which reads a public bucket."""

    def __init__(self, session: Session, site: httpx2.URL, name: str) -> None:
        self._session, self._site, self._name = session, site, name
        self._region = named[1] if (named := _REGION_IN_HOST.search(site.host)) else "us-east-1"
        self._key = session.access.s3_keys.get(endpoint_of(site))
        if self._key:
            session.grants.add(grant("s3-key", endpoint_of(site)))
            if self._key.session_token:
                session.hide(self._key.session_token)

    async def head(self, key: str) -> tuple[str, bool]:
        """An object's ETag, and whether it is missing or empty. Failures are left to the GET, whose body says why."""
        reply = await self._call("HEAD", key)
        if reply.status != httpx2.codes.OK:
            return "", reply.status == httpx2.codes.NOT_FOUND
        return reply.headers.get("etag", ""), reply.headers.get("content-length") == "0"

    async def notes_if_allowed(self, prefix: str) -> list[Note]:
        try:
            return await self.notes(prefix)
        except Withdrawn:
            return []

    async def notes(self, prefix: str) -> list[Note]:
        found: list[Note] = []
        query, listed = {"list-type": "2", "prefix": prefix, "encoding-type": "url"}, 0
        while True:
            reply = self._checked(await self._call("GET", "", query))
            page = await off_loop(partial(_xml, reply))
            if not page.tag.endswith("ListBucketResult"):
                raise FetchFailed("The reply is not an S3 listing. Check that base_url names the server's S3 API.")
            found += await off_loop(partial(self._listed, page, prefix))
            listed += len(page)
            notes.check_count(len(found), listed)
            if page.findtext("{*}IsTruncated") != "true":
                return found
            if not (token := page.findtext("{*}NextContinuationToken")):
                raise FetchFailed("The server cut its listing short. It must support ListObjectsV2.")
            query["continuation-token"] = token

    def _listed(self, page: ElementTree.Element, prefix: str) -> list[Note]:
        found, encoded = [], page.findtext("{*}EncodingType") == "url"
        for entry in page.iterfind("{*}Contents"):
            key = unquote_plus(entry.findtext("{*}Key", "")) if encoded else entry.findtext("{*}Key", "")
            path, size = key.removeprefix(prefix), int(entry.findtext("{*}Size", "0"))
            if size and notes.is_note(path) and not any(map(notes.is_hidden, path.split("/"))):
                calls = partial(self.read, key), partial(self._is_forbidden, key)
                found.append(Note(notes.shown(path), entry.findtext("{*}ETag", ""), format_of(key), size, *calls))
        return found

    async def _is_forbidden(self, key: str) -> bool:
        return (await self._call("HEAD", key)).status == httpx2.codes.FORBIDDEN

    async def read(self, key: str, *, by_media_type: bool = False) -> Content:
        reply = self._checked(await self._call("GET", key))
        return file_in(reply, key) if by_media_type else Content(reply.body, format_of(key), reply.encoding)

    async def _call(self, method: str, key: str, query: Mapping[str, str] = {}) -> Reply:
        """A bucket in another region answers with that region's name, and the request is then signed for it."""
        region = self._region
        reply = await self._send(method, key, query)
        if reply.status != httpx2.codes.OK:
            named = reply.headers.get("x-amz-bucket-region") or _xml(reply).findtext("{*}Region", "")
            if named != region and _REGION.fullmatch(named):
                self._region = named
                return await self._send(method, key, query)
        return reply

    async def _send(self, method: str, key: str, query: Mapping[str, str]) -> Reply:
        root = f"{str(self._site).rstrip('/')}/{self._name}"
        if self._site.host == AWS_HOST:
            host = f"s3.{self._region}.amazonaws.com"
            # AWS's certificates do not cover a bucket's name that has dots.
            in_host = _HOST_LABEL.fullmatch(self._name)
            root = f"https://{self._name}.{host}" if in_host else f"https://{host}/{self._name}"
        url = httpx2.URL(f"{root}/{quote(key)}" + (f"?{urlencode(query, quote_via=quote)}" if query else ""))
        # The first signature imports botocore, which would hold up the event loop.
        signed = await off_loop(partial(self._key.sign, method, url, self._region)) if self._key else {}
        # A signature holds for one URL only.
        return await self._session.call(Request(url, {}, signed, method, file_name=key, follows_redirects=False))

    def _checked(self, reply: Reply) -> Reply:
        if reply.status != httpx2.codes.OK and (known := _ERRORS.get(_xml(reply).findtext("{*}Code", ""))):
            raise known[0](known[1])
        denied = (
            "The key in HIVED_VAULT_S3_KEYS needs s3:GetObject and s3:ListBucket there."
            if self._key
            else "If the bucket is private, the operator must add a key for this server to HIVED_VAULT_S3_KEYS."
        )
        return reply.checked({401: denied, 403: denied})


def _xml(reply: Reply) -> ElementTree.Element:
    """An empty element for a reply that is not XML. S3 sends no DTD, and one could expand to any size."""

    class Builder(ElementTree.TreeBuilder):
        def doctype(self, *_: object) -> None:
            raise ElementTree.ParseError

    try:
        return ElementTree.fromstring(reply.body, ElementTree.XMLParser(target=Builder()))
    except ElementTree.ParseError:
        return ElementTree.Element("none")
