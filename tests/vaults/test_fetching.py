"""Fetches, all from this test's own servers on loopback."""

import gzip
import tracemalloc
from ipaddress import ip_address

import pytest

from hived.domain.errors import InvalidArgument
from hived.vaults.source import FetchFailed, Refused
from hived.vaults.sources import kinds, network
from hived.vaults.sources.kind import Kind
from tests.vaults.fetches import access, fetch
from tests.vaults.web import redirect, reply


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


async def test_colour_codes_and_no_break_spaces_do_not_reach_a_command(site):
    assert await text_of(site, "\x1b[1;32mmake\xa0release\x1b[0m") == "make release"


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


async def test_the_checked_address_is_used_and_the_certificate_must_match_the_name(tls_site, monkeypatch):
    lookups = []

    async def resolve(endpoint):
        lookups.append(endpoint[0])
        return [ip_address("127.0.0.1")]

    # Only this stand-in knows the names, so a fetch that succeeds made no look-up of its own.
    monkeypatch.setattr(network, "resolve", resolve)
    tls_site.serve("/a", redirect("/b")), tls_site.serve("/b", "over TLS")
    copy = await fetch(f"https://wiki.test:{tls_site.port}/a", access("wiki.test"))
    assert (copy.documents[0].text, lookups) == ("over TLS", ["wiki.test"])
    assert tls_site.requests[0][1]["host"] == f"wiki.test:{tls_site.port}"
    with pytest.raises(FetchFailed, match="certificate"):
        await fetch(f"https://other.test:{tls_site.port}/a", access("other.test"))
    with pytest.raises(Refused):
        await fetch(f"https://wiki.test:{tls_site.port}/a", access())


async def test_a_token_goes_to_its_own_origin_for_its_own_organisation_until_a_redirect_leaves_it(site, other_site):
    tokens = f"acme@{site.host}=first,acme@{other_site.host}=second"
    site.serve("/b", redirect(other_site.serve("/c", redirect(site.serve("/d", "arrived")))))
    url = site.serve("/a", redirect("/b"))
    await fetch(url, access("127.0.0.1", tokens=tokens))
    await fetch(url, access("127.0.0.1", tokens=tokens, org="beta"))
    sent = [headers["authorization"] for _, headers in site.requests + other_site.requests]
    assert sent == ["Bearer first"] * 2 + [None] * 6


async def test_an_s3_key_is_never_sent_as_a_token(site):
    await fetch(site.serve("/a", "text"), access(site.host, vault_s3_keys=f"acme@{site.host}=id:secret"))
    assert site.requests[0][1]["authorization"] is None


async def test_an_echoed_token_is_masked(site):
    copy = await fetch(
        site.serve("/a", "you sent opensesame"), access(site.host, tokens=f"acme@{site.host}=opensesame")
    )
    assert copy.documents[0].text == "you sent [MASKED]"


async def test_a_copy_depends_on_every_host_and_token_that_it_used(site, other_site):
    tokens = f"acme@{site.host}=t0ken"
    url = site.serve("/a", redirect(other_site.serve("/b", "text")))
    grants = (await fetch(url, access(site.host, other_site.host, tokens=tokens))).grants
    assert access("127.0.0.1", tokens=tokens).still_grants(grants)
    assert not access(site.host, tokens=tokens).still_grants(grants)
    assert not access("127.0.0.1").still_grants(grants)
    assert "t0ken" not in str(grants)
