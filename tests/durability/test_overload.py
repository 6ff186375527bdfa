"""Full queues, noisy neighbours and slow callers. Nothing is timed here: bench.robustness.overload does that."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import pytest

from hived.api import dispatch
from hived.config import split_address
from hived.server import connection
from hived_client import Overloaded
from hived_client.methods import METHODS
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import contents, metric, recalled

WIKI, QUESTION = "The wiki moved to docs.internal.", "where is the wiki?"


@pytest.fixture
def served(start):
    served = start(encoder=(encoder := Quick()), threads=1)
    served.encoder = encoder
    served.operator.client.remember(WIKI)
    yield served
    encoder.release.set()


@contextmanager
def held(served, *calls):
    """The calls, each of which writes one text, wait for the model until the body ends. Then all must succeed."""
    with ThreadPoolExecutor(len(calls)) as pool:
        try:
            replies = [pool.submit(calls[0])]
            assert served.encoder.stalled.wait(60)
            replies += map(pool.submit, calls[1:])
            wait_until(lambda: metric(served, "hived_queue_depth") == len(calls) - 1)
            yield
        finally:
            served.encoder.release.set()
    for reply in replies:
        reply.result()


def writes(org, count):
    return [lambda number=number: org.client.remember(f"job {number} stall") for number in range(count)]


def assert_told_to_come_back(org):
    with pytest.raises(Overloaded) as refusal:
        org.client.remember_batch([{"content": "job refused"}])
    assert refusal.value.retry_after_s > 0
    reply = org.http("POST", "/v1/remember:batch", json={"memories": [{"content": "job refused"}]})
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")


def test_an_organisation_past_its_share_is_refused_with_a_hint_and_the_others_are_served(served, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_CALLS_OF_ONE_ORG", 4)
    noisy = served.new_org()
    with held(served, *writes(noisy, 4)):
        assert_told_to_come_back(noisy)
        assert recalled(served.operator.client, QUESTION) == [WIKI]
    assert sorted(contents(noisy.client.list())) == [f"job {number} stall" for number in range(4)]


def test_a_full_daemon_refuses_everyone_and_still_answers_its_probes(served, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_CALLS", 4)
    with held(served, *writes(served.new_org(), 2), *writes(served.new_org(), 2)):
        assert_told_to_come_back(served.operator)
        assert served.session.get(f"{served.url}/healthz").is_success
    assert contents(served.operator.client.list()) == [WIKI]


def test_waiting_batches_are_bounded_in_bytes_too(served, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BULK_BYTES_OF_ONE_ORG", 1_000)
    noisy = served.new_org()
    with held(served, lambda: noisy.client.import_memories([{"content": "stall", "metadata": {"a": "x" * 1_000}}])):
        assert_told_to_come_back(noisy)
        assert not recalled(noisy.client, QUESTION)
        assert served.operator.client.recall_batch([QUESTION]).results[0].memory_ids
    assert noisy.client.remember_batch([{"content": "job accepted"}]).results


def test_a_recall_overtakes_another_organisations_huge_questions(served):
    logs = [{"q": "".join(f"error {n} in step {m} of stall\n" for m in range(2_000))} for n in range(256)]
    method, key = METHODS["RecallBatch"], [("authorization", f"Bearer {served.new_org().key}")]
    with grpc.insecure_channel(served.grpc) as channel, ThreadPoolExecutor(1) as pool:
        embedded, encode = [], served.encoder._encode
        served.encoder._encode = lambda texts, role: embedded.extend(texts) or encode(texts, role)
        noise = channel.unary_unary(method.path).future(method.encode(method.build({"requests": logs})), metadata=key)
        assert served.encoder.stalled.wait(60)
        waiting = metric(served, "hived_queue_depth")
        quiet = pool.submit(recalled, served.operator.client, QUESTION)
        wait_until(lambda: metric(served, "hived_queue_depth") > waiting)
        served.encoder.release.set()
        assert quiet.result() == [WIKI]
        noise.cancel()
    assert embedded.index(QUESTION) < 20 < waiting


@pytest.mark.parametrize(("key", "code"), [(None, "INVALID_ARGUMENT"), ("wrong", "UNAUTHENTICATED")])
def test_a_grpc_call_whose_request_never_comes_is_ended(org, monkeypatch, key, code):
    monkeypatch.setattr(connection, "BODY_S", 600 if key else 0.05)
    never = threading.Event()
    with grpc.insecure_channel(org.daemon.grpc) as channel, pytest.raises(grpc.RpcError) as refusal:
        call = channel.stream_unary(METHODS["Remember"].path)
        try:
            call(iter(never.wait, True), metadata=[("authorization", f"Bearer {key or org.key}")], timeout=60)
        finally:
            never.set()
    assert refusal.value.code().name == code


def test_http_connections_past_the_limit_are_closed(served, monkeypatch):
    monkeypatch.setattr(connection, "MAX_CONNECTIONS", 2)
    monkeypatch.setattr(connection, "HEAD_S", 600)
    address = split_address(served.url.removeprefix("http://"))
    with ExitStack() as stack:
        first, _, extra = (stack.enter_context(socket.create_connection(address, 60)) for _ in range(3))
        assert extra.recv(1) == b""
        first.sendall(b"GET /healthz HTTP/1.1\r\nhost: hived\r\n\r\n")
        assert first.recv(12) == b"HTTP/1.1 200"
