"""The kind gdrive, against servers on loopback that answer as Google's API references describe."""

import json
import re
from urllib.parse import parse_qs

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hived.domain.errors import StartupError
from hived.vaults.source import FetchFailed, Refused, Withdrawn
from tests.vaults import documents
from tests.vaults.fetches import access, fetch, texts
from tests.vaults.web import json_reply, redirect, reply

KEY = rsa.generate_private_key(65537, 2048)
EMAIL = "hived@acme.iam.gserviceaccount.test"
DOC, FOLDER, SHEET, SHORTCUT = (
    f"application/vnd.google-apps.{name}" for name in ("document", "folder", "spreadsheet", "shortcut")
)


def error(status, reason, domain="global"):
    return json_reply({"error": {"code": status, "errors": [{"domain": domain, "reason": reason}]}}, status)


class Drive:
    def __init__(self, site, key_file):
        self.site, self.key_file, self.files, self.bodies, self.tokens, self.minted = site, key_file, {}, {}, set(), 0
        self.key = {"type": "service_account", "client_email": EMAIL, "token_uri": f"{site.base}/token"}
        self.key["private_key"] = KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        self.key["private_key_id"] = "key-1"
        site.otherwise = self._answer

    def add(self, name, media_type, body="", parent=None, **fields):
        key = f"file-{len(self.bodies):08}"
        self.files[key] = {"id": key, "name": name, "mimeType": media_type, "version": "1", "parent": parent, **fields}
        self.bodies[key] = body
        return key

    def downloads(self):
        return [path for path, _ in self.site.requests if "alt=media" in path or "/export" in path]

    async def read(self, key, org="acme", **options):
        self.key_file.write_text(json.dumps(self.key))
        allowed = access(self.site.host, org=org, vault_google_keys=f"acme@{self.site.host}={self.key_file}")
        return await fetch(key, allowed, "gdrive", self.site.base, **options)

    def _answer(self, request):
        url = httpx2.URL(request.path)
        if url.path == "/token":
            return self._token(parse_qs(request.body.decode()))
        if request.headers["authorization"].removeprefix("Bearer ") not in self.tokens:
            return error(401, "authError")
        key, _, export = url.path.removeprefix("/drive/v3/files").strip("/").partition("/")
        if not key:
            return self._list(url.params)
        if key not in self.files or not (export or url.params["supportsAllDrives"] == "true"):
            return error(404, "notFound")
        if not export and url.params.get("alt") != "media":
            return json_reply(self.files[key])
        if not self.files[key].get("capabilities", {}).get("canDownload", True):
            return error(403, "cannotDownloadFile")
        if bool(export) != (self.files[key]["mimeType"] == DOC):
            return error(403, "fileNotDownloadable")
        body = self.bodies[key]
        return body[url.params["mimeType"]] if isinstance(body, dict) else body if callable(body) else reply(body)

    def _token(self, form):
        key = jwt.Key.load(KEY.public_key(), "RS256")
        claims = jwt.decode(form["assertion"][0], key, ["RS256"], audience=self.key["token_uri"])
        if form["grant_type"] != ["urn:ietf:params:oauth:grant-type:jwt-bearer"] or claims["iss"] != EMAIL:
            return json_reply({"error": "invalid_grant", "error_description": "Invalid grant: account not found"}, 400)
        assert claims["scope"] == "https://www.googleapis.com/auth/drive.readonly"
        self.minted += 1
        self.tokens.add(token := f"ya29.minted-{self.minted}")
        return json_reply({"access_token": token, "expires_in": 3599, "token_type": "Bearer"})

    def _list(self, query):
        parent = re.fullmatch(r"'(.+)' in parents and trashed = false", query["q"])[1]
        assert query["includeItemsFromAllDrives"] == "true" and "nextPageToken" in query["fields"]
        found = [file for file in self.files.values() if file["parent"] == parent and not file.get("trashed")]
        start = int(query.get("pageToken", 0))  # Drive may give fewer than were asked for.
        more = {"nextPageToken": str(start + 3)} if start + 3 < len(found) else {}
        return json_reply({"files": found[start : start + 3], "incompleteSearch": False, **more})


@pytest.fixture
def drive(tls_site, tmp_path):
    return Drive(tls_site, tmp_path / "key.json")


async def test_a_doc_is_markdown_without_pictures_or_escapes(drive):
    body = "# Deploy\n\nSet DB\\_PASSWORD\\=hunter2Xy9z, then `grep a\\.b`![][image1]\n\n"
    body += "[image1]: <data:image/png;base64,AA>"
    copy = await drive.read(f"https://docs.google.com/document/d/{drive.add('Run/book', DOC, body)}/edit?tab=t.0")
    assert texts(copy) == {"Run book": "# Deploy\n\nSet DB_PASSWORD=[MASKED], then `grep a\\.b`"}
    assert not access(drive.site.host).still_grants(copy.grants)


async def test_a_doc_too_large_to_export_with_its_pictures_comes_as_plain_text(drive):
    key = drive.add("A", DOC, {"text/markdown": error(403, "exportSizeLimitExceeded"), "text/plain": reply("\ufeffa")})
    assert texts(await drive.read(key)) == {"A": "a"}


async def test_a_folder_is_paged_and_walked_and_then_only_what_changed_is_fetched(drive):
    top = drive.add("Ops", FOLDER)
    sub = drive.add("DB", FOLDER, parent=top)
    edited, binned, closed = (drive.add(f"{name}.md", "text/markdown", name, sub) for name in "abc")
    drive.add("Plan", DOC, "one", top), drive.add("Plan", DOC, "two", top), drive.add("NOTES", "text/plain", "n", top)
    drive.add("Scan", "application/pdf", documents.pdf("Fail over."), top)
    drive.add("Costs", SHEET, parent=top), drive.add("a.png", "image/png", parent=top)
    for name, target in [("Loop", top), ("Link", drive.add("Far", DOC, "far")), ("Broken", "gone")]:
        drive.add(name, SHORTCUT, parent=top, shortcutDetails={"targetId": target})
    first = await drive.read(top)
    assert [(document.path, document.text) for document in first.documents] == [
        *[("Ops/Far", "far"), ("Ops/NOTES", "n"), ("Ops/Plan", "one"), ("Ops/Plan", "two")],
        *[("Ops/Scan", "# Page 1\n\nFail over."), ("Ops/DB/a.md", "a"), ("Ops/DB/b.md", "b"), ("Ops/DB/c.md", "c")],
    ]
    assert ([warning.split(":")[0] for warning in first.warnings], drive.minted) == (["Ops/Broken"], 1)
    drive.files[edited]["version"], drive.bodies[edited] = "2", "edited"
    drive.files[binned]["trashed"] = True
    drive.files[closed]["capabilities"] = {"canDownload": False}
    drive.site.requests.clear()
    second = await drive.read(top, after=first)
    assert [document.text for document in second.documents[5:]] == ["edited"]
    assert len(drive.downloads()) == 2


async def test_rate_limits_are_waited_out_and_an_expired_token_is_replaced(drive):
    key = drive.add("a.txt", "text/plain", "text")
    limits = [error(403, "userRateLimitExceeded", "usageLimits"), error(429, "rateLimitExceeded", "usageLimits")]
    drive.site.upcoming = [None, *limits, error(503, "backendError"), None, error(401, "authError")]
    assert (texts(await drive.read(key)), drive.minted) == ({"a.txt": "text"}, 2)


async def test_a_file_that_fails_for_now_keeps_its_earlier_text(drive):
    top = drive.add("Ops", FOLDER)
    failing, gone = (drive.add(f"{name}.md", "text/markdown", name, top) for name in "ab")
    first = await drive.read(top)
    drive.files[failing]["version"], drive.bodies[failing] = "2", error(403, "dailyLimitExceeded", "usageLimits")
    del drive.files[gone]
    second = await drive.read(top, after=first)
    assert (texts(second), "rate limit" in str(second.failure)) == ({"Ops/a.md": "a"}, True)
    drive.bodies[failing] = "edited"
    assert texts(await drive.read(top, after=second)) == {"Ops/a.md": "edited"}


async def test_what_is_binned_or_not_shared_or_has_no_key_is_withdrawn(drive, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(drive.key_file))
    key = drive.add("A", DOC, trashed=True)
    with pytest.raises(Withdrawn, match="HIVED_VAULT_GOOGLE_KEYS"):
        await drive.read(key, org="beta")
    assert drive.site.requests == []
    for reference, message in [(key, "bin"), ("file-unknown", f"Share it with {EMAIL}")]:
        with pytest.raises(Withdrawn, match=message):
            await drive.read(reference)
    with pytest.raises(FetchFailed, match="only Docs"):
        await drive.read(drive.add("Costs", SHEET))
    drive.key["client_email"] = "deleted@acme.test"
    with pytest.raises(Withdrawn, match="does not accept the key"):
        await drive.read(key)


async def test_the_address_rule_holds_for_the_token_server_and_for_redirects(drive, other_site):
    key = drive.add("a.md", "text/markdown", redirect(f"https://{other_site.host}/a"))
    with pytest.raises(Refused):
        await drive.read(key)
    drive.key["token_uri"] = f"https://{other_site.host}/token"
    with pytest.raises(Refused):
        await drive.read(key)
    assert other_site.requests == []


async def test_a_caller_cannot_send_the_accounts_token_to_another_server(drive, other_site):
    drive.key_file.write_text(json.dumps(drive.key))
    allowed = access("127.0.0.1", vault_google_keys=f"acme={drive.key_file}")
    with pytest.raises(Withdrawn, match="HIVED_VAULT_GOOGLE_KEYS"):
        await fetch("file-00000000", allowed, "gdrive", other_site.base)
    assert other_site.requests == drive.site.requests == []


@pytest.mark.parametrize("content", [None, "hunter2", '{"type": "external_account"}', '{"private_key": "hunter2"}'])
def test_a_bad_key_file_stops_the_start(tmp_path, content):
    if content:
        (tmp_path / "key.json").write_text(content)
    with pytest.raises(StartupError, match=r"HIVED_VAULT_GOOGLE_KEYS, entry 1: the (key )?file") as error:
        access(vault_google_keys=f"acme={tmp_path / 'key.json'}")
    assert "hunter2" not in str(error.value)
