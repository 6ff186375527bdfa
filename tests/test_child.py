import asyncio
import os
import time

import psutil
import pytest

from hived import child
from hived.domain.errors import InvalidArgument
from hived.domain.memory import identifier


async def test_the_result_or_the_refusal_comes_back():
    assert await child.run(bytes.upper, b"a" * 1_000_000, seconds=60) == b"A" * 1_000_000
    assert await child.run(print, "noise", seconds=60) is None
    with pytest.raises(InvalidArgument, match="id"):
        await child.run(identifier, "id", "", seconds=60)


async def test_time_and_memory_are_limited():
    with pytest.raises(child.ChildFailed, match="time"):
        await child.run(time.sleep, 60, seconds=0.05)
    with pytest.raises(child.ChildFailed, match="memory"):
        await child.run(bytearray, 200 << 20, seconds=60, memory_bytes=100 << 20)


async def test_the_child_gets_none_of_the_daemons_credentials(monkeypatch):
    monkeypatch.setenv("HIVED_VAULT_TOKENS", "a@b=c")
    assert await child.run(os.getenv, "HIVED_VAULT_TOKENS", seconds=60) is None


async def test_cancelling_ends_the_process():
    before = set(psutil.Process().children())
    call = asyncio.create_task(child.run(time.sleep, 600, seconds=600))
    await asyncio.sleep(0)
    [process] = set(psutil.Process().children()) - before
    call.cancel()
    _, alive = await asyncio.to_thread(psutil.wait_procs, [process], timeout=60)
    assert alive == []
