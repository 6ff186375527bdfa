"""Downloads, against a small mirror on the loopback interface."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants, hf_hub_download

from hived.domain.errors import StartupError
from hived.embedding.hub import fetch, fetch_optional


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(self.server.status or (200 if self.path.endswith("/config.json") else 404))
        if self.path.endswith("/config.json"):
            for name, value in {"ETag": '"abc"', "X-Repo-Commit": "1" * 40, "Content-Length": "2"}.items():
                self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Mirror)
    server.requests, server.status = 0, None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    yield server
    server.shutdown()
    server.server_close()


def test_present_and_absent_files_are_each_asked_for_once(mirror):
    def ask():
        assert fetch("acme/model", "config.json").read_text() == "{}"
        assert fetch_optional("acme/model", "1_Pooling/config.yaml") is None
        return mirror.requests

    assert 0 < ask() == ask()


def test_only_the_hubs_client_writes_in_its_cache(mirror, tmp_path):
    hf_hub_download("acme/model", "config.json")
    before = sorted((tmp_path / "hub").rglob("*"))
    fetch("acme/model", "config.json")
    assert fetch_optional("acme/model", "modules.json") is None
    assert sorted((tmp_path / "hub").rglob("*")) == before


def test_a_refusal_is_not_taken_for_an_absent_file(mirror):
    fetch("acme/model", "config.json")
    mirror.status = 403
    with pytest.raises(StartupError, match=r"Cannot download modules\.json"):
        fetch_optional("acme/model", "modules.json")


def test_a_missing_folder_or_file_is_named(mirror, tmp_path):
    with pytest.raises(StartupError, match="neither a folder nor a model"):
        fetch(str(tmp_path / "typo"), "config.json")
    with pytest.raises(StartupError, match=r"has no tokenizer\.json"):
        fetch(str(tmp_path), "tokenizer.json")
    assert mirror.requests == 0
