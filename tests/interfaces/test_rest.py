"""What is particular to REST: bodies, query strings, headers and the routes that need no key."""

import http.client
import json

import httpx2
import pytest
import trustme

from hived.config import MAX_MESSAGE_BYTES, MIB
from hived.server import large_body
from tests.interfaces.node_packages import run
from tests.tools import need


def error_of(response):
    error = response.json()["error"]
    return response.status_code, f"{error['code']}: {error['message']}"


def announce(org, length, key):
    """Sends the head of a request and none of its body, and gives the status of the reply."""
    connection = http.client.HTTPConnection(org.daemon.url.removeprefix("http://"), timeout=20)
    connection.request("POST", "/v1/remember", headers={"authorization": f"Bearer {key}", "content-length": length})
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize(
    ("method", "target", "body", "message"),
    [
        ("POST", "/v1/remember", b'{"content": "hunter2', "not JSON"),
        ("POST", "/v1/remember", b'{"content": "hunter2 \\ud800"}', "surrogate"),
        ("POST", "/v1/remember", b'{"content": "hunter2 \xe9"}', "UTF-8"),
        ("POST", "/v1/remember", '{"content": "hunter2"}'.encode("utf-16"), "UTF-8"),
        ("POST", "/v1/remember", b'["hunter2"]', "must be a JSON object"),
        ("POST", "/v1/remember", b'{"content": "hunter2", "sorceRef": "a"}', "sorceRef is not a field"),
        ("POST", "/v1/remember", b'{"content": "hunter2", "ttl": "9999999999999999s"}', "ttl"),
        ("POST", "/v1/remember", b"", "content"),
        ("POST", "/v1/sessions:ingest", b"[" * 5_000, "depth"),
        ("POST", "/v1/sessions:ingest", b'{"messages": [' + b'{"a":' * 200 + b"1" + b"}" * 200 + b"]}", "nested"),
        ("POST", "/v1/memories:prune?dryRun=true", b"", "dryRun is in the query string"),
        ("GET", "/v1/memories?contain=hunter2", b"", "contain is not a field"),
        ("GET", "/v1/memories", b'{"contains": "hunter2"}', "takes no body"),
        ("PATCH", "/v1/memories/a", b'{"id": "b"}', "id differs"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_malformed_request_is_a_400_that_quotes_no_content(org, method, target, body, message):
    status, error = error_of(org.http(method, target, content=body))
    assert (status, error.partition(":")[0]) == (400, "INVALID_ARGUMENT")
    assert message in error and "hunter2" not in error


def test_an_empty_post_is_an_empty_message(org):
    response = org.http("POST", "/v1/memories:prune")
    assert response.json() == {"pruned": 0, "reasons": {}, "sample": [], "erased": 0}
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    "flags", [[], ["--http2"], ["-H", "transfer-encoding: chunked"], ["-H", "expect: 100-continue"]]
)
def test_curl_needs_no_content_type(org, flags):
    request = ["-H", f"authorization: Bearer {org.key}", "-d", '{"content": "a+b & c%20d"}', *flags]
    reply = run(need("curl"), "-sS", "--noproxy", "*", *request, f"{org.daemon.url}/v1/remember")
    assert json.loads(reply)["memory"]["content"] == "a+b & c%20d"


def test_a_wrong_key_or_size_is_refused_before_the_body_is_sent(org):
    assert announce(org, 100, "not-a-key") == 401
    assert announce(org, MAX_MESSAGE_BYTES + 1, org.key) == 413


def test_a_caller_that_sends_everything_before_it_reads_still_gets_the_refusal(org):
    connection = http.client.HTTPConnection(org.daemon.url.removeprefix("http://"), timeout=20)
    headers = {"authorization": f"Bearer {org.key}", "connection": "close"}
    connection.request("POST", "/v1/remember", b" " * (MAX_MESSAGE_BYTES + 1), headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_no_content_or_key_reaches_the_log(start_process):
    daemon = start_process("--log-level", "debug")
    org, as_json = daemon.operator, {"accept": "application/json, text/event-stream"}
    org.http("POST", "/v1/remember", json={"content": "zebra"})
    org.http("POST", "/v1/remember", content=b'{"content": zebra}')
    org.http("GET", "/v1/memories?contains=zebra")
    for params in ({"name": "remember", "arguments": {"content": "zebra"}}, {"arguments": "zebra"}, "zebra"):
        org.http(
            "POST", "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers=as_json
        )
    assert daemon.stop() == 0
    log = daemon.log.read_text()
    assert "Remember" in log and "zebra" not in log and org.key not in log


def test_a_body_of_unstated_size_is_cut_off_at_the_limit(org):
    chunks = (b" " * MIB for _ in range(MAX_MESSAGE_BYTES // MIB + 1))
    assert error_of(org.http("POST", "/v1/remember", content=chunks))[0] == 413


def test_too_many_large_bodies_at_once_are_told_to_come_back(org, monkeypatch):
    monkeypatch.setattr(large_body, "MAX_BYTES_IN_FLIGHT", 2 * MIB)
    response = org.http("POST", "/v1/memories:prune", content=b" " * 3 * MIB)
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    assert org.http("POST", "/v1/memories:prune", content=b" " * 2 * MIB).status_code == 200


def test_large_requests_and_replies_arrive_whole(org):
    memories = [{"content": f"Note {n}.", "metadata": {"note": "é" * 500}} for n in range(400)]
    reply = org.http("POST", "/v1/remember:batch", content=json.dumps({"memories": memories})).json()
    assert [{name: result["memory"][name] for name in memories[0]} for result in reply["results"]] == memories


def test_an_unknown_route_or_method_is_an_error_like_any_other(org):
    assert error_of(org.http("POST", "/v1/recall/")) == (404, "NOT_FOUND: No such route. /openapi.json lists them.")
    response = org.http("PUT", "/v1/memories/a")
    assert error_of(response)[0] == 405
    assert set(response.headers["allow"].split(", ")) == {"GET", "HEAD", "PATCH", "DELETE"}


def test_health_metrics_and_the_api_description_need_no_key(daemon):
    def get(path):
        return daemon.session.get(daemon.url + path)

    assert get("/healthz").status_code == get("/readyz").status_code == 200
    assert "/v1/recall" in get("/openapi.json").json()["paths"]
    assert get("/v1/settings").headers["www-authenticate"] == "Bearer"
    assert 'hived_errors_total{code="UNAUTHENTICATED",method="GetSettings"}' in get("/metrics").text


def test_tls_is_served_and_plain_http_is_not(start_daemon, tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    daemon = start_daemon(tls_cert=pem, tls_key=pem)
    assert daemon.url.startswith("https://")
    assert daemon.operator.http("GET", "/v1/status").json()["org"] == "default"
    with pytest.raises(httpx2.TransportError):
        daemon.session.get(daemon.url.replace("https", "http") + "/healthz")
