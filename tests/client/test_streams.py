"""RecallStream, by itself and as the clients use it."""

import asyncio
import inspect
import threading
from queue import SimpleQueue

import grpc
import pytest

import hived_client as hc
from hived_client import streams
from hived_client.v1.memory_pb2 import RecallRequest, RecallResponse
from tests.lifecycle.encoders import Quick

WIKI = "The wiki uses port 8000."


async def done(value):
    return await value if inspect.isawaitable(value) else value


def test_a_stream_answers_in_order_and_ends_only_for_a_revoked_key(org):
    org.client.remember(WIKI)
    made, requests = org.client.create_key("viewer"), SimpleQueue()
    with grpc.insecure_channel(org.daemon.grpc) as channel:
        stub = channel.stream_stream(streams.PATH, None, RecallResponse.FromString)
        replies = stub(iter(requests.get, None), 60, [("authorization", f"Bearer {made.api_key}")])
        for request in ("wiki port", "", b"\xff", "banana bread", "wiki port"):
            requests.put(request if isinstance(request, bytes) else RecallRequest(q=request).SerializeToString())
        first, empty, garbled, unrelated, last = (next(replies) for _ in range(5))
        assert first == last == org.client.recall("wiki port") and unrelated.empty_reason == "nothing_relevant"
        assert empty.error.code == garbled.error.code == "INVALID_ARGUMENT" and "q: is empty" in empty.error.message

        org.client.revoke_key(made.key.id)
        requests.put(RecallRequest(q="wiki port").SerializeToString())
        with pytest.raises(grpc.RpcError) as refusal:
            next(replies)
        requests.put(None)
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


class Holding(Quick):
    released = threading.Event()

    def encode(self, texts, role, spread=False):
        if any(text.startswith("hold") for text in texts):
            self.released.wait(60)
        return super().encode(texts, role, spread)


@pytest.mark.parametrize("kind", [hc.Client, hc.AsyncClient])
async def test_a_client_on_a_stream_keeps_its_errors_deadlines_and_keys(kind, start_daemon):
    Holding.released.clear()
    daemon = start_daemon(encoder=Holding())
    daemon.operator.client.remember(WIKI)
    other = daemon.new_org()
    hive = kind(daemon.grpc, daemon.operator.key, retries=0)

    async def recalled(client, question=WIKI):
        return [memory.content for memory in (await done(client.recall(question))).memories]

    def idle_streams():
        return sum(map(len, hive._connections[0].first_channel()._idle.values()))

    assert [await recalled(hive) for _ in range(3)] == [[WIKI]] * 3 and idle_streams() == 1
    assert [await recalled(hive.with_options(api_key=other.key)) for _ in range(3)] == [[]] * 3
    with pytest.raises(hc.InvalidArgument, match="q: is empty"):
        await recalled(hive, " ")
    assert idle_streams() == 2
    try:
        with pytest.raises(hc.DeadlineExceeded):
            await recalled(hive.with_options(timeout=0.2), "hold " * 50)
    finally:
        Holding.released.set()
    assert await recalled(hive) == [WIKI]

    daemon.operator.client.delete_org(other.name)
    with pytest.raises(hc.Unauthenticated):
        await recalled(hive.with_options(api_key=other.key))
    await asyncio.to_thread(daemon.stop)
    start_daemon(encoder=Holding(), grpc=daemon.grpc)
    assert await recalled(hive.with_options(retries=20)) == [WIKI]
    await done(hive.close())
    with pytest.raises(hc.HivedError, match="closed"):
        await recalled(hive)
