"""The operator's model, played by a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hived.config import Settings
from hived.runs import endpoint, reading
from hived.runs.grounding import MAX_EXCERPT_CHARS, grounded
from tests.daemons import ThreadedDaemon
from tests.runs import runs

RUN = runs.build("""
U: [learning 2026-03-02] The cache is warmed on Mondays.
The billing service is down on app-04.
$ curl -sS -u admin:swordfish http://localhost:7300/health
curl: (7) Connection refused
! 7
$ systemctl restart nginx
$ curl -sS -u admin:swordfish http://localhost:7300/health
curl: (7) Connection refused
! 7
$ systemctl start billing
$ curl -sS -u admin:swordfish http://localhost:7300/health
ok
A: The billing service had been stopped, and is back up.
""")
FIX = "The billing service was down: connection refused. Ran `systemctl start billing`."


def answer(*contents):
    memories = [{"kind": "resolution", "content": content, "messages": [2, 9]} for content in contents]
    return 200, {}, json.dumps({"choices": [{"message": {"content": json.dumps({"memories": memories})}}]})


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append((self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))))
        reply = server.replies[min(len(server.requests), len(server.replies)) - 1]
        if reply == "hang":
            self.rfile.read(1)  # Until the daemon gives up and closes.
        elif reply != "drop":
            status, headers, body = reply
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        daemon = ThreadedDaemon(
            tmp_path_factory.mktemp("endpoint"),
            extractor_url=f"http://127.0.0.1:{server.server_port}/v1/",
            extractor_model="small",
            extractor_api_key="endpoint-key",
            extractor_timeout_s=1.5,
        )
        yield server, daemon
        daemon.stop()
        server.shutdown()


@pytest.fixture
def model(served, monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_WAIT_S", 0)
    server, daemon = served
    server.requests, server.replies, server.hive = [], [answer(FIX)], daemon.new_org().client
    return server


def test_the_model_extracts_from_masked_text(model):
    reply = model.hive.ingest_session(RUN)
    [memory] = reply.memories
    assert (reply.extractor, reply.fallback_reason, memory.content, memory.importance) == ("small", "", FIX, 7)
    assert (memory.metadata["messages"], memory.metadata["verification"]) == ("2,9", "verified")
    [(path, headers, body)] = model.requests
    assert (path, headers["authorization"]) == ("/v1/chat/completions", "Bearer endpoint-key")
    request = json.loads(body)
    assert (request["model"], request["response_format"]["type"]) == ("small", "json_schema")
    assert b"systemctl start billing" in body
    assert not any(text in body for text in (b"swordfish", b"Mondays", b"10.9.9.9"))


def test_another_wording_adds_no_duplicate(model):
    model.replies = [answer(FIX), answer(f"{FIX} It is back up.")]
    model.hive.ingest_session(RUN[:-1], session="s")
    assert model.hive.ingest_session(RUN[:-1], session="s").duplicates == len(model.requests) == 1
    model.hive.ingest_session(RUN, session="s")
    assert [memory.content for memory in model.hive.list()] == [f"{FIX} It is back up."]


def test_a_passing_failure_is_tried_again(model):
    model.replies = [(503, {}, ""), (429, {"retry-after": "0"}, ""), answer(FIX)]
    assert model.hive.ingest_session(RUN).extractor == "small"


def test_the_limit_is_named_as_each_server_wants_it(model):
    refusal = (400, {}, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    model.replies = [refusal, answer(FIX)]
    assert model.hive.ingest_session(RUN).extractor == "small"
    first, second = (json.loads(body) for *_, body in model.requests)
    assert first["max_tokens"] + MAX_EXCERPT_CHARS / 2.2 + 400 < 8_192
    assert "max_tokens" not in second and second["max_completion_tokens"]


async def test_an_azure_address_keeps_its_query(model):
    url = f"http://127.0.0.1:{model.server_port}/openai/deployments/d/chat/completions?api-version=2024-10-21"
    for given in (url, url.replace("/chat/completions", "")):
        with_key = endpoint.Endpoint(given, Settings(extractor_api_key="k"))
        await with_key.extract(reading.read(RUN, for_model=True).briefs)
        await with_key.close()
        path, headers, _ = model.requests.pop()
        assert url.endswith(path) and headers["api-key"] == "k"


@pytest.mark.parametrize(
    ("reply", "reason", "requests"),
    [
        ((500, {}, "private"), "HTTP 500", 3),
        ((400, {}, "This model's maximum context length is 4096 tokens. private"), "context is too small", 1),
        ((200, {}, '{"choices": [{"message": {"content": "{"}, "finish_reason": "length"}]}'), "limit on tokens", 1),
        ((401, {}, "private"), "HTTP 401", 1),
        ((429, {"retry-after": "600"}, ""), "HTTP 429", 1),
        ((307, {"location": "/private"}, ""), "HTTP 307", 1),
        ((200, {}, "<html>private</html>"), "not the JSON", 3),
        ((200, {}, '{"choices": [{"message": {"content": null, "refusal": "private"}}]}'), "not the JSON", 3),
        ((200, {}, '{"choices": [{"message": {"content": "{\\"memories\\": [{"}}]}'), "not the JSON", 3),
        ((200, {}, " " * (endpoint.MAX_REPLY_BYTES + 1)), "longer than", 1),
        ("drop", "could not be reached", 3),
        ("hang", "did not answer within 1.5 s", 1),
        (answer("The billing service was down. Ran `rm -rf /srv`."), "bears out none", 1),
        (answer(), "no usable resolution", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_when_the_model_fails_the_rules_run_and_the_reply_says_so(model, reply, reason, requests):
    model.replies = [reply]
    result = model.hive.ingest_session(RUN)
    assert (result.extractor, len(model.requests)) == ("rules", requests)
    assert reason in result.fallback_reason
    assert "private" not in result.fallback_reason and "127.0.0.1" not in result.fallback_reason
    assert "systemctl start billing" in result.memories[0].content


def kept(messages, kind, content, numbers=(2,)):
    [brief] = reading.read(messages, for_model=True).briefs
    return grounded(brief, [(kind, content, list(numbers))])


@pytest.mark.parametrize(
    ("kind", "content", "numbers"),
    [
        ("resolution", "The billing service was down. Ran `systemctl enable billing`.", [2]),
        ("resolution", "The billing service was down, so ran systemctl reload billing.", [2]),
        ("resolution", "The billing service was down. Ran `systemctl restart nginx`.", [2]),
        ("resolution", "The billing service was down and is back up.", [2]),
        ("command", "The billing service is back: `Connection refused`.", [2]),
        ("context", "The billing service is down in /etc/billing/app.conf.", [2]),
        ("learning", "Penguins prefer cold water during winter.", [2]),
        ("learning", "The billing service is down. " * 30, [2]),
        ("resolution", FIX, [99]),
    ],
)
def test_what_the_run_does_not_bear_out_is_dropped(kind, content, numbers):
    assert kept(RUN, "resolution", FIX)
    assert kept(RUN, kind, content, numbers) == []


def test_the_output_and_not_the_model_decides_what_was_fixed():
    assert [found.verification for found in kept(RUN[:-3], "resolution", FIX)] == ["assumed"]
    assert kept(RUN[:-3] + RUN[2:4], "resolution", FIX) == []


def test_a_long_problem_is_cut_to_the_steps_that_matter():
    looking = runs.build("\n".join(f"$ cat part-{number}.txt\n{'text ' * 100}" for number in range(200)))[1:]
    [brief] = reading.read(RUN[:2] + looking + RUN[2:], for_model=True).briefs
    assert len(brief.excerpt) <= MAX_EXCERPT_CHARS
    assert all(text in brief.excerpt for text in ("is down on app-04", "start billing", "refused", "back up"))
