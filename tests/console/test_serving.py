"""What holds without a browser."""

import re
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from hived.server import console

ASSETS = Path(console.__file__).with_name("assets")
TYPES = {".html": "text/html", ".js": "javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@pytest.fixture(scope="module")
def http():
    return TestClient(Starlette(routes=console.routes()))


def test_every_file_is_served_under_the_policy(http):
    files = {f"/assets/{file.relative_to(ASSETS)}": file for file in ASSETS.rglob("*.*")}
    for path, file in {"/": ASSETS / "index.html", **files}.items():
        response = http.get(path)
        assert response.content == file.read_bytes()
        assert TYPES[file.suffix] in response.headers["content-type"]
        assert response.headers["x-content-type-options"] == "nosniff"
        policy = dict(rule.split(" ", 1) for rule in response.headers["content-security-policy"].split("; "))
        assert policy.pop("require-trusted-types-for") == "'script'"
        assert policy["default-src"] == policy["frame-ancestors"] == policy["form-action"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'"}


def test_an_unchanged_file_is_not_sent_again(http):
    first = http.get("/assets/main.js")
    assert first.headers["cache-control"] == "no-cache"
    assert http.get("/assets/main.js", headers={"if-none-match": first.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["nothing.js", "ui", "", "%2e%2e/__init__.py", "%2Fetc/hostname", "a%00b"])
def test_nothing_else_is_served(http, path):
    assert http.get(f"/assets/{path}").status_code == 404


def test_no_script_parses_markup():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|setHTML|\beval\(")
    assert [file.name for file in ASSETS.rglob("*.js") if sinks.search(file.read_text())] == []
