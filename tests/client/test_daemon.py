"""What only a real daemon can show of the client."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from hived_client import AllowanceSpent, AsyncClient, Client


def test_a_client_outlives_a_restart(start_daemon):
    first = start_daemon()
    with Client(first.grpc, first.operator.key, fail_soft=True, retries=0, on_error=lambda *_: None) as hive:
        id = hive.remember("nginx needs a reload after renewal").memory.id
        first.stop()
        assert hive.recall("nginx reload").empty_reason == "unavailable"
        start_daemon(grpc=first.grpc)
        assert hive.with_options(retries=8).recall("nginx reload").memory_ids == [id]


def test_threads_share_a_new_client(daemon, org):
    with Client(daemon.grpc, org.key) as hive, ThreadPoolExecutor(8) as pool:
        ids = {reply.memory.id for reply in pool.map(hive.remember, map(str, range(16)))}
        assert {memory.id for memory in hive.list(page_size=5)} == ids and len(ids) == 16


async def test_an_async_client_may_be_made_outside_its_loop(daemon, org):
    daemon.operator.client.set_allowance(org.name, 2)
    async with await asyncio.to_thread(AsyncClient, daemon.grpc, org.key) as hive:
        id = (await hive.remember("one", ttl=60)).memory.id
        assert not (await hive.update(id, ttl=None)).HasField("expire_time")
        with pytest.raises(AllowanceSpent):
            await hive.remember("two")
