"""From a caller's reference to the request that it stands for. Nothing here opens a socket."""

from dataclasses import astuple

import pytest

from hived.domain.errors import InvalidArgument
from hived.vaults.access import Access
from hived.vaults.source import Pointer
from hived.vaults.sources.kinds import KINDS, default_label, locate

GITHUB = "https://api.github.com/repos/acme/ops/contents"
GITLAB = "api/v4/projects/group%2Fsub%2Fproject/repository/files"


def pointer(kind, reference, base_url=""):
    return locate(kind, reference, base_url, Access())


def urls(*source):
    # The members of a workspace read a stored pointer as a reference.
    assert pointer(*astuple(pointer(*source))) == pointer(*source)
    return [str(request.url) for request in KINDS[source[0]].requests(pointer(*source))]


@pytest.mark.parametrize(
    ("reference", "base_url", "url"),
    [
        ("acme/ops/README.md", "", f"{GITHUB}/README.md"),
        (" acme/ops/README.md@HEAD\n", "", f"{GITHUB}/README.md"),
        ("acme/ops/docs/a b#1?.md@release/1.2", "", f"{GITHUB}/docs/a%20b%231%3F.md?ref=release%2F1.2"),
        ("acme/ops/packages/@acme/a.md@pkg@1", "", f"{GITHUB}/packages/%40acme/a.md?ref=pkg%401"),
        ("acme/ops/%2e%2e/a.md", "", f"{GITHUB}/%252e%252e/a.md"),
        ("https://github.com/acme/ops/blob/main/a%20b.md?plain=1#L3", "", f"{GITHUB}/a%20b.md?ref=main"),
        ("https://github.com/acme/ops/blob/main/unit@.service", "", f"{GITHUB}/unit%40.service?ref=main"),
        ("github.com/acme/ops/raw/refs/heads/main/a.md", "", f"{GITHUB}/a.md?ref=main"),
        ("https://raw.githubusercontent.com/acme/ops/v1/a.md", "", f"{GITHUB}/a.md?ref=v1"),
        ("acme/ops/a.md", "https://api.github.com/", f"{GITHUB}/a.md"),
        ("acme/ops/a.md", "https://git.test/api/v3/", "https://git.test/api/v3/repos/acme/ops/contents/a.md"),
        ("https://git.test/acme/ops/blob/x/a.md", "", "https://git.test/api/v3/repos/acme/ops/contents/a.md?ref=x"),
        ("acme/ops/a.md", "https://acme.ghe.com", "https://api.acme.ghe.com/repos/acme/ops/contents/a.md"),
    ],
)
def test_github_urls(reference, base_url, url):
    assert urls("github", reference, base_url)[0] == url


@pytest.mark.parametrize(
    ("reference", "base_url", "site", "ref"),
    [
        ("group/sub/project:docs/a.md", "", "https://gitlab.com", "HEAD"),
        ("group/sub/project:docs/a.md@v1", "https://git.test:8443/", "https://git.test:8443", "v1"),
        ("https://gitlab.com/group/sub/project/-/blob/main/docs/a.md?ref_type=heads", "", "https://gitlab.com", "main"),
        (
            "https://git.test/lab/group/sub/project/-/raw/x/docs/a.md",
            "https://git.test/lab",
            "https://git.test/lab",
            "x",
        ),
    ],
)
def test_a_gitlab_subgroup_and_a_nested_path_are_each_one_segment(reference, base_url, site, ref):
    assert urls("gitlab", reference, base_url)[0] == f"{site}/{GITLAB}/docs%2Fa.md/raw?ref={ref}"


def test_a_pasted_url_and_a_reference_name_one_place():
    assert pointer("github", "https://github.com/acme/ops/blob/main/a.md") == pointer("github", "acme/ops/a.md@main")


@pytest.mark.parametrize(
    "source", [("https", "https://wiki.test/" + "é" * 400), ("github", "https://github.com/acme/ops/blob/main/a%00.md")]
)
def test_the_limits_hold_for_a_reference_as_it_is_stored(source):
    with pytest.raises(InvalidArgument, match="one line"):
        pointer(*source)


def test_a_github_token_is_found_under_the_name_that_operators_know():
    assert ("github.com", 443) in KINDS["github"].token_hosts(pointer("github", "acme/ops/a.md"))


PAGE, PAGE_ID = "1a2b3c4d00004000800000000000beef", "1a2b3c4d-0000-4000-8000-00000000beef"
FILE = "1AbC-dEf_GhIjKlMnOpQrStUvWxYz0123456789abcde"
PASTED = {
    "https://github.com/acme/ops/blob/main/a.md": ("github", "acme/ops/a.md@main"),
    "https://git.test/g/p/-/blob/main/a.md": ("gitlab", "g/p:a.md@main", "https://git.test"),
    "s3://ops": ("s3", "ops/"),
    "s3://ops/a b%20.md": ("s3", "ops/a b%20.md"),
    "https://ops.acme.s3.eu-west-2.amazonaws.com/a%20b.md": ("s3", "ops.acme/a b.md"),
    "https://s3.amazonaws.com/ops/docs/": ("s3", "ops/docs/"),
    "https://s3.us-gov-west-1.amazonaws.com/ops/a": ("s3", "ops/a", "https://s3.us-gov-west-1.amazonaws.com"),
    "https://ops.s3.us-gov-west-1.amazonaws.com/a": ("s3", "ops/a", "https://s3.us-gov-west-1.amazonaws.com"),
    "https://eu-west-2.console.aws.amazon.com/s3/buckets/ops?region=eu-west-2&prefix=docs/": ("s3", "ops/docs/"),
    f"https://www.notion.so/acme/Cafe-deadbeef-{PAGE}?pvs=4#{'0' * 32}": ("notion", PAGE_ID),
    f"https://www.notion.so/{'0' * 32}?v={'1' * 32}&p={PAGE}": ("notion", PAGE_ID),
    f"https://acme.notion.site/{PAGE.upper()}?v={'1' * 32}": ("notion", PAGE_ID),
    f"https://app.notion.com/p/Runbook-{PAGE}": ("notion", PAGE_ID),
    f"https://docs.google.com/document/u/1/d/{FILE}/edit?usp=sharing": ("gdrive", FILE),
    f"https://drive.google.com/drive/u/0/folders/{FILE}": ("gdrive", FILE),
    f"https://drive.google.com/file/d/{FILE}/view?resourcekey=0-aB3dE5fG7hI9&token=1": ("gdrive", FILE),
    f"drive.google.com/open?id={FILE}": ("gdrive", FILE),
    "https://docs.google.com/document/d/e/2PAC/pub": ("https", "https://docs.google.com/document/d/e/2PAC/pub"),
    "https://ops.s3-website-us-east-1.amazonaws.com/a": ("https", "https://ops.s3-website-us-east-1.amazonaws.com/a"),
    "https://notion.so.test/a": ("https", "https://notion.so.test/a"),
    "/srv/notes/": ("folder", "/srv/notes"),
}


@pytest.mark.parametrize("url", PASTED)
def test_a_pasted_url_picks_its_kind(url):
    assert pointer("", url) == Pointer(*PASTED[url]) == pointer(*PASTED[url])


def test_different_places_get_different_labels():
    sources = [
        ("gitlab", "group/sub/project:docs/a.md"),
        ("gitlab", "group/sub/project:docs/b.md"),
        ("gitlab", "group/sub/project:docs/a.md@v1"),
        ("gitlab", "group/sub/project:docs/a.md", "https://git.test"),
        ("github", "acme/ops/a/README.md"),
        ("github", "acme/ops/b/README.md"),
        ("https", "https://wiki.test/page?id=1"),
        ("https", "https://wiki.test/page?id=2"),
    ]
    assert len({default_label(pointer(*source)) for source in sources}) == len(sources)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (("github", "acme/ops"), "reference: name one file.*owner/repo/path"),
        (("github", "acme/ops/"), "name one file"),
        (("github", "acme/ops@release/1"), "name one file"),
        (("github", "acme/ops/../../../user"), "name one file"),
        (("github", "https://github.com/acme/ops"), "name one file"),
        (("github", "https://github.com/acme/ops/tree/main/docs"), "name one file"),
        (("gitlab", "group/sub/project"), "name one file.*group/project:path"),
        (("gitlab", "https://gitlab.com/group/project"), "name one file"),
        (("gitlab", "https://a.test/g/p/-/blob/x/a.md", "https://b.test"), "base_url: .*another site"),
        (("gitlab", "g/p:a.md", "git.test"), "base_url: expected a URL"),
        (("https", "file:///etc/hosts"), "reference: expected a URL"),
        (("https", "https://wiki.test:99999/"), "reference: expected a URL"),
        (("https", "https://[oops/"), "reference: expected a URL"),
        (("https", "https://wiki.test/", "https://wiki.test"), "base_url: .*Leave it out"),
        (("https", " "), "reference: .*required"),
        (("folder", "/notes\0"), "reference: expected one line"),
        (("https", "https://wiki.test/" + "a" * 2000), "at most 2,000"),
        (("s3", "o/a.md"), "expected bucket/key"),
        (("s3", "ops?x=1/a.md"), "expected bucket/key"),
        (("s3", "ops/../other/a.md"), "expected bucket/key"),
        (("notion", "https://www.notion.so/acme"), "expected a page's id"),
        (("gdrive", "x' or name contains 'a"), "expected the id"),
        (("gdrive", "https://drive.google.com/drive/my-drive"), "expected the id"),
        (("", "acme/ops/a.md"), "kind: expected one of"),
        (("svn", "a"), "kind: .*github, gitlab, https, folder"),
    ],
)
def test_a_bad_reference_is_refused_with_advice(source, message):
    with pytest.raises(InvalidArgument, match=message):
        pointer(*source)


@pytest.mark.parametrize(
    "source",
    [
        ("https", "https://me:hunter2@wiki.test/a"),
        ("https", "https://hunter2@wiki.test/a"),
        ("https", "https://wiki.test/a?private_token=hunter2"),
        ("github", "https://raw.githubusercontent.com/acme/ops/main/a.md?token=hunter2"),
        ("gitlab", "g/p:a.md", "https://oauth2:hunter2@git.test"),
    ],
)
def test_a_url_with_a_credential_is_refused_and_not_repeated(source):
    with pytest.raises(InvalidArgument, match="credential") as error:
        pointer(*source)
    assert "hunter2" not in str(error.value)
