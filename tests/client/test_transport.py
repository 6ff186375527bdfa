"""Retries, deadlines, errors and fail-soft, against a server that fails as scripted. Each test runs on both clients."""

import inspect
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import grpc
import pytest
from grpc import StatusCode

import hived_client as hc
from hived_client import retries
from hived_client.methods import METHODS
from hived_client.v1 import memory_pb2 as pb

BUSY = (StatusCode.RESOURCE_EXHAUSTED, "1")
DOWN = (StatusCode.UNAVAILABLE, "1")
HANG = object()


class Scripted(grpc.GenericRpcHandler):
    def __init__(self):
        self.script, self.requests, self.keys = [], [], []
        self.released = threading.Event()

    def service(self, details):
        if (method := METHODS.get(details.method.rpartition("/")[2])) is None:
            return None  # As a daemon of release 0.1 does, it has no RecallStream.

        def answer(body, context):
            self.requests.append(method.request_type.FromString(body))
            self.keys.append(dict(context.invocation_metadata()).get("authorization"))
            step = self.script.pop(0) if self.script else method.reply_type()
            if step is HANG:
                self.released.wait()
                return b""
            if isinstance(step, tuple):
                code, pushback_ms = step
                context.set_trailing_metadata([("grpc-retry-pushback-ms", pushback_ms)] if pushback_ms else [])
                context.abort(code, "scripted")
            return step.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(answer)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_BACKOFF_S", 0.001)
    handler = Scripted()
    running = grpc.server(ThreadPoolExecutor(2), handlers=[handler])
    handler.address = f"127.0.0.1:{running.add_insecure_port('127.0.0.1:0')}"
    running.start()
    yield handler
    handler.released.set()
    running.stop(None).wait()


@pytest.fixture(params=[hc.Client, hc.AsyncClient])
async def connect(request, server):
    opened = []

    def make(address=server.address, api_key="secret", **options):
        opened.append(request.param(address, api_key, **options))
        return opened[-1]

    yield make
    for each in opened:
        await done(each.close())


@pytest.fixture
def dead_address():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


async def done(result):
    if inspect.isasyncgen(result):
        return [item async for item in result]
    if inspect.isgenerator(result):
        return list(result)
    return await result if inspect.isawaitable(result) else result


async def test_a_retried_write_keeps_its_request_id_and_the_next_gets_another(server, connect):
    server.script = [DOWN, BUSY]
    request = pb.RememberRequest(content="x")
    await done(connect().call("Remember", request))
    await done(connect().call("Remember", request))
    first, second, third, fourth = (each.request_id for each in server.requests)
    assert first == second == third != fourth
    assert first and not request.request_id


async def test_the_callers_request_id_is_kept(server, connect):
    await done(connect().remember("x", request_id="mine"))
    assert server.requests[0].request_id == "mine"


async def test_a_call_that_is_unsafe_to_repeat_is_retried_only_when_nothing_was_done(server, connect):
    server.script = [BUSY, DOWN]
    with pytest.raises(hc.Unavailable):
        await done(connect().create_key("viewer"))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("step", "expected", "attempts"),
    [
        (BUSY, hc.Overloaded, 3),
        (DOWN, hc.Unavailable, 3),
        ((StatusCode.UNAVAILABLE, "60000"), hc.Unavailable, 1),
        ((StatusCode.UNAVAILABLE, "-1"), hc.Unavailable, 1),
        ((StatusCode.RESOURCE_EXHAUSTED, None), hc.AllowanceSpent, 1),
        ((StatusCode.INVALID_ARGUMENT, None), hc.InvalidArgument, 1),
        ((StatusCode.ALREADY_EXISTS, None), hc.Conflict, 1),
        ((StatusCode.INTERNAL, None), hc.HivedError, 1),
    ],
)
async def test_errors_are_typed_and_retried_by_kind(server, connect, step, expected, attempts):
    server.script = [step] * 5
    with pytest.raises(hc.HivedError, match="scripted") as raised:
        await done(connect(retries=2, timeout=30).remember("x"))
    assert (type(raised.value), raised.value.code, len(server.requests)) == (expected, step[0], attempts)


async def test_a_hung_daemon_meets_the_deadline(server, connect):
    server.script = [HANG]
    with pytest.raises(hc.DeadlineExceeded):
        await done(connect().with_options(timeout=0.05).recall("x"))


async def test_fail_soft_outlives_a_dead_daemon_but_never_hides_a_failed_forget(connect, dead_address):
    failed = []
    hive = connect(dead_address, fail_soft=True, on_error=lambda method, error: failed.append((method, type(error))))
    recalled = await done(hive.recall("x"))
    assert (recalled.payload, recalled.memory_ids, recalled.empty_reason) == ("", [], "unavailable")
    assert (await done(hive.remember("x"))).memory.id == ""
    assert failed == [("Recall", hc.Unavailable), ("Remember", hc.Unavailable)]
    assert len((await done(hive.recall_batch(["a", "b"]))).results) == 2
    assert len((await done(hive.remember_batch({"content": text} for text in "abc"))).results) == 3
    with pytest.raises(hc.Unavailable, match=dead_address):
        await done(hive.forget("id"))


async def test_fail_soft_logs_a_write_that_could_not_be_sent(connect, caplog):
    await done(connect(fail_soft=True).remember("bad \ud800"))
    assert "Remember failed" in caplog.text


async def test_pages_are_followed(server, connect):
    server.script = [
        pb.ListResponse(memories=[{"id": "a"}], next_page_token="more"),
        pb.ListResponse(next_page_token="last"),
        pb.ListResponse(memories=[{"id": "b"}]),
    ]
    assert [memory.id for memory in await done(connect().list(agent="web"))] == ["a", "b"]
    assert [(each.agent, each.page_token) for each in server.requests] == [("web", t) for t in ("", "more", "last")]


async def test_a_reply_may_pass_grpcs_default_size(server, connect):
    server.script = [pb.Memory(content="x" * (5 << 20))]
    assert len((await done(connect().get("id"))).content) == 5 << 20


async def test_python_values_become_fields(server, connect):
    tokyo = datetime(2024, 1, 2, 9, tzinfo=timezone(timedelta(hours=9)))
    hive = connect()
    await done(hive.remember_batch([{"content": "x", "ttl": 1.5, "create_time": tokyo, "agent": None}]))
    await done(hive.recall_batch(["a", {"q": "b", "budget": 9}], kinds="error", budget=5))
    await done(hive.update("id", ttl=None, importance=7))
    await done(hive.ingest_session([{"role": "user", "content": [{"text": "hi"}], "fields": None}]))
    batch, recalls, update, run = server.requests
    assert batch.memories[0].ttl.ToMilliseconds() == 1500
    assert batch.memories[0].create_time.ToDatetime(UTC) == datetime(2024, 1, 2, tzinfo=UTC)
    assert [(r.q, r.budget, r.kinds) for r in recalls.requests] == [("a", 5, ["error"]), ("b", 9, ["error"])]
    assert update.update_mask.paths == ["ttl", "importance"] and not update.HasField("ttl")
    assert run.messages[0]["content"][0]["text"] == "hi"


@pytest.mark.parametrize(
    "field",
    [
        {"knd": "error"},
        {"importance": "high"},
        {"importance": 1 << 40},
        {"agent": "\ud800"},
        {"metadata": {"port": 22}},
        {"ttl": float("inf")},
        {"ttl": "1h"},
        {"expire_time": datetime(2030, 1, 1)},
    ],
)
async def test_a_value_that_cannot_be_sent_is_refused_by_name(connect, field):
    with pytest.raises(hc.InvalidArgument, match=rf"^memories\[1\]\.{next(iter(field))}: "):
        await done(connect().remember_batch([{"content": "x"}, {"content": "y", **field}]))


async def test_an_empty_filter_never_widens_a_forget(server, connect):
    with pytest.raises(hc.InvalidArgument, match=r"^agent: "):
        await done(connect().forget_many(agent="", kinds=["error"]))
    assert not server.requests


async def test_an_oversized_request_is_not_sent(server, connect):
    with pytest.raises(hc.InvalidArgument, match="limit"):
        await done(connect().remember("x" * (41 << 20)))
    assert not server.requests


async def test_the_environment_names_the_daemon_and_no_proxy_sees_a_local_key(
    server, connect, dead_address, monkeypatch
):
    monkeypatch.setenv("HIVED_GRPC", server.address)
    monkeypatch.setenv("HIVED_API_KEY", "from-env\n")
    monkeypatch.setenv("grpc_proxy", f"http://{dead_address}")
    monkeypatch.setenv("no_grpc_proxy", "")
    hive = connect(None, None)
    await done(hive.get_status())
    await done(hive.with_options(api_key="other").get_status())
    assert server.keys == ["Bearer from-env", "Bearer other"]


async def test_every_rpc_has_a_method(server, connect):
    hive = connect()
    values = {"memories": [], "requests": [], "messages": [], "agents": [], "monthly_allowance": 1}
    for name, method in inspect.getmembers(type(hive), lambda member: hasattr(member, "__wrapped__")):
        parameters = list(inspect.signature(method).parameters.values())[1:]
        required = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
        await done(getattr(hive, name)(*(values.get(each, "x") for each in required)))
    assert {type(each) for each in server.requests} == {method.request_type for method in METHODS.values()}
