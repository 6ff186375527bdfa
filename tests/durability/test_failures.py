"""A full disk, a failing model, callers that hang up, and no network."""

import asyncio
import os
import resource
import subprocess
import sys
import threading
from contextlib import contextmanager

import grpc
import pytest

from hived.memories.ledger import Ledger
from hived.store import duckdb_connections
from hived_client import Unavailable
from hived_client.methods import METHODS
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import contents, recalled
from tests.tools import need

WIKI = "The wiki moved to docs.internal."


@pytest.fixture(params=["small disk", "file size limit"])
def disk(request, tmp_path):
    """A directory, and a context in which only so many bytes more can be written there."""
    directory = tmp_path / "disk"
    directory.mkdir()

    @contextmanager
    def nearly_full(free):
        status = os.statvfs(directory)
        (directory / "ballast").write_bytes(bytes(status.f_bavail * status.f_frsize - free))
        yield
        (directory / "ballast").unlink()

    @contextmanager
    def limited(free):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (free, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    if request.param == "file size limit":
        yield directory, limited
        return
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", directory], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield directory, nearly_full
    subprocess.run(["umount", "--lazy", directory], check=True)


@pytest.mark.parametrize("checkpoint_mib", [16, 1], ids=["in the log", "in a checkpoint"])
def test_a_full_disk_fails_writes_clearly_while_reads_go_on(disk, start, monkeypatch, checkpoint_mib):
    monkeypatch.setattr(duckdb_connections, "_CHECKPOINT_MIB", checkpoint_mib)
    directory, nearly_full = disk
    served = start(data_dir=directory / "data")
    hive, batches = served.operator.client, 0
    memory = hive.remember(WIKI).memory

    def write():
        hive.remember_batch({"content": f"job {batches}.{number}"} for number in range(200))

    def agreed_count():
        assert hive.get(memory.id) == memory
        assert recalled(hive, "where is the wiki?") == [WIKI]
        count = hive.get_stats().memories
        assert hive.recall("anything", explain=True).explanation.searched == count
        return count

    with nearly_full(1_400_000):
        with pytest.raises(Unavailable, match="disk is full"):
            while batches < 100:
                write()
                batches += 1
        # A commit can be durable though the checkpoint after it fails.
        assert agreed_count() in (1 + 200 * batches, 201 + 200 * batches)
        for work in (hive.compact, lambda: hive.backup(directory / "copy")):
            with pytest.raises(Unavailable, match="disk is full"):
                work()
        assert not list(directory.rglob("*.partial*"))
        count = agreed_count()

        served.stop()
        served = start(data_dir=directory / "data")
        hive = served.operator.client
        assert agreed_count() == count
        with pytest.raises(Unavailable, match="disk is full"):
            for batches in range(200, 300):  # noqa: B007
                write()
        count = agreed_count()
    batches = 300
    write()
    hive.compact()
    assert agreed_count() == count + 200
    served.stop()


def test_a_model_that_runs_out_of_memory_fails_that_call_only(start):
    hive = start().operator.client
    for call in (hive.remember, hive.recall):
        with pytest.raises(Unavailable, match="embedding model failed"):
            call("poison")
    hive.remember(WIKI)
    assert contents(hive.list()) == recalled(hive, "where is the wiki?") == [WIKI]


@contextmanager
def abandoned(served, monkeypatch, *memories):
    """Sends a batch, hangs up when the body ends, and waits until the daemon has noticed."""
    method, key = METHODS["RememberBatch"], [("authorization", f"Bearer {served.operator.key}")]
    remember, cancelled = served.owner.memories.remember, threading.Event()

    async def watched(*arguments):
        try:
            return await remember(*arguments)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    monkeypatch.setattr(served.owner.memories, "remember", watched)
    with grpc.insecure_channel(served.grpc) as channel:
        body = method.encode(method.build({"memories": memories}))
        call = channel.unary_unary(method.path).future(body, metadata=key)
        yield
        call.cancel()
        assert cancelled.wait(60)


def test_a_write_cancelled_before_its_commit_leaves_nothing(start, monkeypatch):
    served = start(encoder=(encoder := Quick()))
    hive = served.operator.client
    with abandoned(served, monkeypatch, {"content": "job 1"}, {"content": "stall"}):
        assert encoder.stalled.wait(60)
    encoder.release.set()
    hive.remember(WIKI)
    assert contents(hive.list()) == [WIKI]


def test_a_write_cancelled_during_its_commit_is_stored_and_recallable(start, monkeypatch):
    served = start()
    hive, flush = served.operator.client, Ledger.flush
    hive.remember("The wiki is on the intranet.", key="wiki")
    committing, go_on = threading.Event(), threading.Event()

    def held_flush(ledger):
        committing.set()
        assert go_on.wait(60)
        return flush(ledger)

    monkeypatch.setattr(Ledger, "flush", held_flush)
    with abandoned(served, monkeypatch, {"content": WIKI, "key": "wiki"}):
        assert committing.wait(60)
    go_on.set()
    wait_until(lambda: recalled(hive, "where is the wiki?") == [WIKI])
    assert contents(hive.list()) == [WIKI]


def test_with_its_model_cached_a_daemon_serves_and_tries_no_connection(daemon, start_process, tmp_path, monkeypatch):
    trace, python = tmp_path / "trace", sys.executable
    tracing = ["-f", "--seccomp-bpf", "-qq", "-D", "-e", "trace=connect,sendto,sendmsg,sendmmsg,listen", "-o", trace]
    for name in ("HF_HUB_OFFLINE", "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "executable", need("strace"))
    served = start_process(command=(*tracing, python, "-m", "hived"))
    served.operator.client.remember(WIKI)
    assert served.operator.http("POST", "/v1/recall", json={"q": "where is the wiki?"}).json()["memoryIds"]
    assert served.stop() == 0
    calls = trace.read_text().splitlines()
    assert [call for call in calls if "listen(" in call]
    assert not [call for call in calls if "AF_INET" in call]
