"""Fetches, all from this test's own servers on loopback."""

import gzip
import ssl
import tracemalloc
from ipaddress import ip_address

import pytest
import trustme

from hived.config import Settings
from hived.domain.errors import InvalidArgument
from hived.vaults.access import Rules
from hived.vaults.source import FetchFailed, Refused
from hived.vaults.sources import download, kinds
from hived.vaults.sources.kind import Kind
from tests.vaults.web import Site, redirect, reply


def access(*hosts, tokens=None, org="acme"):
    return Rules(Settings(vault_allow_host=list(hosts), vault_tokens=tokens)).access(org)


async def fetch(reference, allowed, kind="https", base_url=""):
    return await kinds.fetch(kinds.locate(kind, reference, base_url, allowed), allowed)


async def text_of(site, route):
    return (await fetch(site.serve("/a", route), access(site.host))).documents[0].text


@pytest.mark.parametrize(
    "route",
    [
        reply("café\nthé\n"),
        reply("\ufeffcafé\r\nthé\r\n"),
        reply("café\nthé".encode("latin-1"), content_type="text/plain; charset=ISO-8859-1"),
        reply("café\nthé".encode("utf-16"), content_type="text/plain; charset=utf-16"),
        reply("café\nthé", content_type="application/octet-stream"),
        reply(gzip.compress("café\nthé".encode()), content_encoding="gzip"),
    ],
)
async def test_text_arrives_the_same_however_it_was_saved_or_sent(site, route):
    assert await text_of(site, route) == "café\nthé"


async def test_undeclared_latin_1_comes_with_a_warning(site):
    copy = await fetch(site.serve("/a", "café au lait".encode("latin-1")), access(site.host))
    assert "UTF-8" in copy.warnings[0]


async def test_a_web_page_becomes_markdown(site):
    page = "<style>p{}</style><script>x()</script><h1>Deploy</h1><p>Set <a href='/x'>max_conn</a> &amp; wait.</p>"
    assert await text_of(site, reply(page, content_type="text/html")) == "# Deploy\n\nSet max_conn & wait."


async def test_credentials_in_the_text_are_masked(site):
    assert await text_of(site, "Use postgres://app:hunter2@db/x") == "Use postgres://app:[MASKED]@db/x"


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (reply(b"\x7fELF\0\0"), "binary"),
        (reply(bytes(range(128, 256)) * 9), "binary"),
        (reply("GIF89a", content_type="image/gif"), "binary"),
        (reply("secret detail", status=500), r"^The server answered HTTP 500\.$"),
        (reply(status=404), "HTTP 404.*HIVED_VAULT_TOKENS"),
        (reply("short", content_length="100"), "broke off"),
        (reply("not gzip", content_encoding="gzip"), "malformed"),
        (reply(gzip.compress(gzip.compress(b"a")), content_encoding="gzip, gzip"), "more than once"),
        (reply("<div>" * 5000, content_type="text/html"), "too complex"),
        (redirect("/a"), "more than 5 times"),
        (redirect("file:///notes.md"), "redirects to something other"),
    ],
)
async def test_what_is_not_text_fails_with_the_cause(site, route, message):
    with pytest.raises(FetchFailed, match=message):
        await text_of(site, route)


async def test_an_endless_body_and_a_decompression_bomb_stop_at_the_limit(site):
    bomb = reply(gzip.compress(b"a" * 10_000_000) * 100, content_encoding="gzip")
    tracemalloc.start()
    try:
        for route in (site.endless, bomb):
            with pytest.raises(FetchFailed, match="longer than 4,000,000"):
                await text_of(site, route)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("manner", ["hang", "drip"])
async def test_the_time_limit_covers_the_whole_fetch(site, monkeypatch, manner):
    monkeypatch.setattr(Kind, "timeout_s", 0.2)
    with pytest.raises(FetchFailed, match="did not arrive"):
        await text_of(site, getattr(site, manner))


@pytest.mark.parametrize("origin", ["http://127.0.0.1", "https://127.0.0.1", "https://localhost", "https://2130706433"])
async def test_loopback_is_refused_unless_allowed(site, origin):
    url = f"{origin}:{site.port}/a"
    with pytest.raises(InvalidArgument, match=r"reference: .*--vault-allow-host"):
        await kinds.admit(kinds.locate("https", url, "", access()), access())
    with pytest.raises(Refused):
        await fetch(url, access())
    assert site.requests == []


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_each_redirect_is_checked(site, other_site, scheme):
    with pytest.raises(Refused):
        await text_of(site, redirect(f"{scheme}://{other_site.host}/a"))
    assert other_site.requests == []


async def test_proxies_in_the_environment_are_ignored(site, other_site, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, other_site.base)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert await text_of(site, "direct") == "direct"
    assert other_site.requests == []


async def test_the_checked_address_is_used_and_the_certificate_must_match_the_name(monkeypatch):
    authority, server_tls, client_tls = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.create_default_context(),
    )
    authority.issue_cert("wiki.test").configure_cert(server_tls)
    authority.configure_trust(client_tls)
    lookups = []

    async def resolve(endpoint):
        lookups.append(endpoint[0])
        return [ip_address("127.0.0.1")]

    # Only this stand-in knows the names, so a fetch that succeeds made no look-up of its own.
    monkeypatch.setattr(download, "resolve", resolve)
    monkeypatch.setattr(download, "_tls", lambda: client_tls)
    with Site(server_tls) as site:
        site.serve("/a", "over TLS")
        copy = await fetch(f"https://wiki.test:{site.port}/a", access("wiki.test"))
        assert (copy.documents[0].text, lookups) == ("over TLS", ["wiki.test"])
        assert site.requests[0][1]["host"] == f"wiki.test:{site.port}"
        with pytest.raises(FetchFailed, match="certificate"):
            await fetch(f"https://other.test:{site.port}/a", access("other.test"))
        with pytest.raises(Refused):
            await fetch(f"https://wiki.test:{site.port}/a", access())


async def test_a_token_goes_to_its_own_host_for_its_own_organisation_and_never_across_a_redirect(site, other_site):
    tokens = f"acme@{site.host}=first,acme@{other_site.host}=second"
    site.serve("/b", redirect(other_site.serve("/c", "arrived")))
    url = site.serve("/a", redirect("/b"))
    await fetch(url, access("127.0.0.1", tokens=tokens))
    await fetch(url, access("127.0.0.1", tokens=tokens, org="beta"))
    sent = [headers["authorization"] for _, headers in site.requests + other_site.requests]
    assert sent == ["Bearer first", None, None, None, None, None]


async def test_an_echoed_token_is_masked(site):
    copy = await fetch(
        site.serve("/a", "you sent opensesame"), access(site.host, tokens=f"acme@{site.host}=opensesame")
    )
    assert copy.documents[0].text == "you sent [MASKED]"


async def test_a_copy_depends_on_every_host_and_token_that_it_used(site, other_site):
    tokens = f"acme@{site.host}=t0ken"
    url = site.serve("/a", redirect(other_site.serve("/b", "text")))
    grants = (await fetch(url, access(site.host, other_site.host, tokens=tokens))).grants
    assert access("127.0.0.1", tokens=tokens).upholds(grants)
    assert not access(site.host, tokens=tokens).upholds(grants)
    assert not access("127.0.0.1").upholds(grants)
    assert "t0ken" not in str(grants)


async def test_a_pasted_github_url_finds_a_branch_with_a_slash(site):
    site.serve("/api/v3/repos/acme/ops/contents/docs/a.md?ref=release%2F1.2", "the file")
    copy = await fetch(f"{site.base}/acme/ops/blob/release/1.2/docs/a.md", access(site.host), "github")
    assert copy.documents[0].text == "the file"
    assert site.requests[-1][1]["accept"] == "application/vnd.github.raw+json"


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (reply("[{}]", content_type="application/json"), "directory"),
        (reply("<p>", content_type="text/html"), "sign-in"),
    ],
)
async def test_a_listing_or_a_sign_in_page_is_not_taken_for_the_file(site, route, message):
    site.serve("/api/v3/repos/acme/ops/contents/docs", route)
    with pytest.raises(FetchFailed, match=message):
        await fetch("acme/ops/docs", access(site.host), "github", site.base)


async def test_a_gitlab_path_reaches_the_server_still_escaped(site):
    site.serve("/api/v4/projects/group%2Fsub%2Fproject/repository/files/docs%2Fa.md/raw?ref=HEAD", "the file")
    copy = await fetch("group/sub/project:docs/a.md", access(site.host), "gitlab", site.base)
    assert copy.documents[0].text == "the file"
