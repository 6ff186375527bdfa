"""The kinds github and gitlab, over TLS, against a server on loopback that answers as their API references describe."""

import time

import pytest

from hived.vaults.source import FetchFailed, Withdrawn
from hived.vaults.sources.replies import RateLimited
from tests.vaults import documents
from tests.vaults.fetches import access, fetch, texts
from tests.vaults.web import json_reply, reply

REFERENCES = {"github": "acme/ops/docs/a.md", "gitlab": "acme/sub/ops:docs/a.md"}
PATHS = {
    "github": "/api/v3/repos/acme/ops/contents/docs/a.md",
    "gitlab": "/api/v4/projects/acme%2Fsub%2Fops/repository/files/docs%2Fa.md/raw?ref=HEAD",
}
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d7a' * 16}\nsize 12345\n"
each_kind = pytest.mark.parametrize("kind", REFERENCES)


def private(route):
    """Both services hide a private file from a request that has no token."""
    return lambda request: (route if request.headers["authorization"] == "Bearer t0ken" else reply(status=404))(request)


async def read(site, kind, reference=None):
    allowed = access("127.0.0.1", tokens=f"acme@{site.host}=t0ken")
    return texts(await fetch(reference or REFERENCES[kind], allowed, kind, site.base))[""]


async def test_a_pasted_github_url_finds_a_branch_with_a_slash(tls_site):
    tls_site.serve(f"{PATHS['github']}?ref=release%2F1.2", "the file")
    assert await read(tls_site, "github", f"{tls_site.base}/acme/ops/blob/release/1.2/docs/a.md") == "the file"
    assert tls_site.requests[-1][1]["accept"] == "application/vnd.github.raw+json"


@each_kind
async def test_a_renamed_private_repository_is_followed_with_its_token(tls_site, kind):
    tls_site.serve(PATHS[kind], private(reply(status=301, location=tls_site.serve("/moved", private(reply("text"))))))
    assert await read(tls_site, kind) == "text"


async def test_a_github_file_in_lfs_is_fetched_from_its_own_url_without_the_token(tls_site, other_site):
    described = json_reply({"type": "file", "download_url": other_site.serve("/media/a.md?token=short", "the file")})
    tls_site.serve(PATHS["github"], lambda r: (reply(POINTER) if "raw" in r.headers["accept"] else described)(r))
    assert await read(tls_site, "github") == "the file"
    assert other_site.requests[0][1]["authorization"] is None


async def test_a_gitlab_pdf_in_lfs_is_fetched(tls_site):
    path = PATHS["gitlab"].replace("a.md", "a.pdf")
    tls_site.serve(path, POINTER)
    tls_site.serve(f"{path}&lfs=true", private(reply(documents.pdf("Text"), content_type="application/octet-stream")))
    assert await read(tls_site, "gitlab", "acme/sub/ops:docs/a.pdf") == "# Page 1\n\nText"


@each_kind
async def test_an_lfs_pointer_is_never_taken_for_the_file(tls_site, kind):
    tls_site.otherwise = lambda _: reply(POINTER)
    with pytest.raises(Withdrawn, match="Git LFS pointer"):
        await read(tls_site, kind)


@each_kind
async def test_a_short_rate_limit_is_waited_out(tls_site, kind):
    tls_site.serve(PATHS[kind], "text")
    tls_site.upcoming = [reply("Retry later", 429, retry_after="1")]
    started = time.monotonic()
    assert await read(tls_site, kind) == "text"
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize("status", [403, 429])
async def test_a_spent_rate_limit_is_no_loss_of_access_and_says_when_it_ends(tls_site, status):
    spent = {"x_ratelimit_remaining": "0", "x_ratelimit_reset": str(int(time.time()) + 1800)}
    tls_site.upcoming = [json_reply({"message": "API rate limit exceeded"}, status, **spent)]
    with pytest.raises(RateLimited) as error:
        await read(tls_site, "github")
    assert (1500 < error.value.retry_after_s <= 1800, len(tls_site.requests)) == (True, 1)


@each_kind
@pytest.mark.parametrize(
    ("route", "message"),
    [
        (json_reply({"message": "Bad credentials"}, 401), "has expired or is wrong"),
        (json_reply({"message": "Forbidden"}, 403), "may not read it"),
        (json_reply({"message": "Not Found"}, 404), "Check the path"),
        (reply("<p>", content_type="text/html"), "sign-in"),
    ],
)
async def test_an_expired_token_or_a_removed_file_withdraws_the_text(tls_site, kind, route, message):
    tls_site.serve(PATHS[kind], route)
    with pytest.raises(Withdrawn, match=message):
        await read(tls_site, kind)


async def test_a_listing_is_not_taken_for_the_file(tls_site):
    tls_site.serve(PATHS["github"], json_reply([{}]))
    with pytest.raises(FetchFailed, match="directory"):
        await read(tls_site, "github")
