"""The kind s3: against SeaweedFS, and for what only AWS does, against a stand-in for the network."""

from contextlib import closing
from ipaddress import ip_address

import httpx2
import pytest

from hived.domain.errors import StartupError
from hived.vaults import credentials
from hived.vaults.source import FetchFailed, Refused, Withdrawn
from hived.vaults.sources import network
from tests.vaults import documents
from tests.vaults.fetches import access, fetch, texts
from tests.vaults.seaweedfs import READER, SeaweedFS
from tests.vaults.web import reply


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with closing(SeaweedFS(tmp_path_factory.mktemp("s3"))) as server:
        server.wait_until_ready()
        yield server


@pytest.fixture
def sent(monkeypatch):
    """The method and path of each request that a fetch makes."""
    requests, send = [], network.Connections.send

    def record(self, method, url, *rest):
        requests.append((method, url.path))
        return send(self, method, url, *rest)

    monkeypatch.setattr(network.Connections, "send", record)
    return requests


async def read(s3, reference, key=READER, org="acme", **options):
    allowed = access(s3.host, org=org, vault_s3_keys=f"acme@{s3.host}={key}")
    return await fetch(reference, allowed, "s3", s3.base, **options)


async def test_a_prefix_of_over_a_thousand_objects_and_then_only_what_changed(s3, sent):
    objects = {f"zone-{number % 3}/{number}.md": f"Note {number}." for number in range(1050)}
    for name, text in {**objects, "binary.txt": "\0", "../many-more/a.md": "outside"}.items():
        s3.call("PUT", f"ops/many/{name}".replace("many/../", ""), text)
    first = await read(s3, "ops/many/")
    assert texts(first) == objects
    s3.call("PUT", "ops/many/zone-1/1.md", "Edited.")
    s3.call("DELETE", "ops/many/zone-2/2.md")
    del objects["zone-2/2.md"]
    sent.clear()
    second = await read(s3, "ops/many/", after=first)
    assert texts(second) == objects | {"zone-1/1.md": "Edited."}
    assert [path for _, path in sent] == ["/ops/", "/ops/", "/ops/many/zone-1/1.md"]
    assert second.warnings == first.warnings != ()


async def test_a_prefix_is_read_like_a_folder_whatever_its_keys(s3):
    names = ["a b+c.md", "100%25 & ?#=.txt", "é/日本.md", "~tilde (1)*.md"]
    others = {"a.pdf": documents.pdf("Fail over."), "b.docx": documents.word("Roll back."), "empty.md": ""}
    for name, body in ({name: name for name in [*names, ".git/x.md", "x.png"]} | others).items():
        s3.call("PUT", f"ops/odd keys+/{name}", body)
    copy = await read(s3, "s3://ops/odd keys+/")
    assert texts(copy) == {name: name for name in names} | {"a.pdf": "# Page 1\n\nFail over.", "b.docx": "Roll back."}
    assert copy.warnings == ()


async def test_one_object_is_fetched_again_only_when_it_changes_and_withdrawn_when_it_goes(s3, sent):
    s3.call("PUT", "ops/one/README", "first")
    first = await read(s3, "ops/one/README")
    sent.clear()
    assert (texts(await read(s3, "ops/one/README", after=first)), sent) == (
        {"": "first"},
        [("HEAD", "/ops/one/README")],
    )
    s3.call("PUT", "ops/one/README", "second")
    assert texts(await read(s3, "ops/one/README", after=first)) == {"": "second"}
    s3.call("PUT", "ops/two/a.md", "A")
    assert texts(await read(s3, "ops/two")) == {"a.md": "A"}
    s3.call("DELETE", "ops/one/README")
    for reference, message in [("ops/one/README", "no such object"), ("ops/one/", "no readable notes")]:
        with pytest.raises(Withdrawn, match=message):
            await read(s3, reference, after=first)


async def test_a_key_serves_one_organisation_and_the_machines_own_is_never_used(s3, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "admin")
    for bucket in ("public", "private"):
        s3.call("PUT", bucket)
    for bucket in ("ops", "public", "private"):
        s3.call("PUT", f"{bucket}/keys/a.md", bucket)
    copy = await read(s3, "ops/keys/")
    assert not access(s3.host).still_grants(copy.grants)
    assert texts(await read(s3, "public", org="beta")) == {"keys/a.md": "public"}
    for reference, options, message in [
        ("ops/keys/", {"org": "beta"}, "must add a key"),
        ("private/keys/", {}, "s3:ListBucket"),
        ("ops/keys/a.md", {"key": "reader:wrong"}, "does not accept the key"),
        ("ops/keys/", {"key": "nobody:wrong"}, "does not accept the key"),
    ]:
        with pytest.raises(Withdrawn, match=message):
            await read(s3, reference, **options)
    with pytest.raises(Refused):
        await fetch("public", access(), "s3", s3.base)


def test_a_daemon_keeps_no_key_and_fetches_no_object_again_after_a_restart(s3, start_daemon, sent):
    s3.call("PUT", "ops/kept/db.md", "Dumps run nightly at two.")
    settings = {"vault_allow_host": [s3.host], "vault_s3_keys": f"default@{s3.host}={READER}"}
    daemon = start_daemon(**settings)
    vault = daemon.operator.client.add_vault("s3", f"{s3.base}/ops/kept/").vault
    assert (vault.status, vault.reference, vault.base_url) == ("ready", "ops/kept/", s3.base)
    daemon.stop()
    assert not any(b"s3cret" in file.read_bytes() for file in daemon.data_dir.rglob("*") if file.is_file())
    sent.clear()
    client = start_daemon(**settings).operator.client
    assert client.preview_vault(vault.id).vault.status == "ready"
    assert "nightly" in client.build_context("when are dumps taken?", vault_budget=100).payload
    assert set(sent) == {("GET", "/ops/"), ("HEAD", "/ops/kept/db.md")}


def test_an_object_that_is_still_listed_but_may_no_longer_be_read_is_withdrawn_within_a_day(team, site):
    listing = "".join(f"<Contents><Key>{name}.md</Key><Size>1</Size><ETag>1</ETag></Contents>" for name in "ab")
    site.otherwise = lambda _: reply(f"<ListBucketResult>{listing}</ListBucketResult>")
    site.serve("/ops/a.md", "Open."), site.serve("/ops/b.md", "Closed later.")
    vault = team.client.add_vault("s3", "ops/", base_url=site.base).vault
    assert "Closed later." in team.client.preview_vault(vault.id).text
    assert len(site.requests) == 4
    site.serve("/ops/b.md", reply(status=403))
    team.daemon.clock.advance(days=1)
    preview = team.client.preview_vault(vault.id)
    assert (preview.text, preview.vault.warnings[0][:5]) == ("File: a.md\nOpen.", "b.md:")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(credentials, "find_spec", lambda _: None)
    with pytest.raises(StartupError, match=r"hived\[s3\]"):
        access(vault_s3_keys="acme=id:secret")


@pytest.fixture
def aws(monkeypatch):
    """`aws(*responses)` answers in turn in place of the network, and gives the list of requests."""

    async def resolve(endpoint):
        return [ip_address("127.0.0.1")]

    def answer(*responses):
        requests = []
        transport = httpx2.MockTransport(lambda request: requests.append(request) or responses[len(requests) - 1])
        monkeypatch.setattr(network, "resolve", resolve)
        monkeypatch.setattr(network, "is_public", lambda _: True)
        monkeypatch.setattr(httpx2, "AsyncHTTPTransport", lambda **_: transport)
        return requests

    return answer


def error(status, code, more="", **options):
    return httpx2.Response(status, text=f"<Error><Code>{code}</Code>{more}</Error>", **options)


LISTING = """<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><EncodingType>url</EncodingType>
<IsTruncated>false</IsTruncated><Contents><Key>a+b%2B.md</Key><Size>1</Size><ETag>"1"</ETag></Contents></ListBucketResult>"""


@pytest.mark.parametrize(
    "elsewhere",
    [
        error(301, "PermanentRedirect", headers={"x-amz-bucket-region": "eu-west-2", "location": "https://a.test/"}),
        error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>"),
    ],
)
@pytest.mark.parametrize(("bucket", "host"), [("ops", "ops.s3"), ("ops.acme", "s3")])
async def test_a_buckets_region_is_found_and_a_slow_down_is_waited_out(aws, elsewhere, bucket, host):
    requests = aws(elsewhere, error(503, "SlowDown"), *(httpx2.Response(200, text=text) for text in (LISTING, "A")))
    copy = await fetch(bucket, access(vault_s3_keys="acme=id:secret:session"), "s3")
    assert texts(copy) == {"a b+.md": "A"}
    assert requests[-1].headers["host"] == f"{host}.eu-west-2.amazonaws.com"
    assert requests[-1].url.raw_path.endswith(b"/a%20b%2B.md")
    assert "/eu-west-2/s3/aws4_request" in requests[-1].headers["authorization"]
    assert requests[-1].headers["x-amz-security-token"] == "session"


@pytest.mark.parametrize(
    ("response", "withdrawn", "message"),
    [
        (error(400, "ExpiredToken"), True, "has expired"),
        (error(404, "NoSuchBucket"), True, "no such bucket"),
        (error(403, "RequestTimeTooSkewed"), False, "clock"),
        (error(301, "PermanentRedirect", headers={"x-amz-bucket-region": "a.test/"}), False, "HTTP 301"),
        (httpx2.Response(200, text="<html/>"), False, "not an S3 listing"),
        (httpx2.Response(200, text=f'<!DOCTYPE a [<!ENTITY a "a">]>{LISTING}'), False, "not an S3 listing"),
    ],
)
async def test_an_error_names_its_cause(aws, response, withdrawn, message):
    aws(response)
    with pytest.raises(FetchFailed, match=message) as failure:
        await fetch("ops", access(), "s3")
    assert isinstance(failure.value, Withdrawn) == withdrawn
