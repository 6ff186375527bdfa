"""Workers come and go with their owner."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from hived.config import Settings, split_address
from hived_client import Client, Unavailable
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import metric, recalled

WIKI = "The wiki uses port 8000."


def workers_of(daemon):
    return psutil.Process(daemon.process.pid).children()


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_a_worker_that_dies_is_replaced_and_none_outlives_the_owner(start_process, each_worker):
    daemon = start_process("--workers", "2")
    key = daemon.operator.key
    with Client(daemon.grpc, key) as hive:
        hive.remember(WIKI)
        assert [recalled(hive, "wiki port") for _ in range(3)] == [[WIKI]] * 3
        counted = metric(daemon, "hived_payload_tokens_count")
        for worker in workers_of(daemon):
            worker.kill()
        wait_until(lambda: daemon.log.read_text().count("worker ended") == 2)
        assert recalled(hive.with_options(retries=50), "wiki port") == [WIKI]
    wait_until(lambda: metric(daemon, "hived_workers") == 2)
    assert metric(daemon, "hived_payload_tokens_count") == counted + 1
    assert all(worker.recalled(key, "wiki port") == [WIKI] for worker in each_worker(daemon))

    workers = workers_of(daemon)
    workers[0].send_signal(signal.SIGSTOP)
    daemon.kill()
    wait_until(lambda: all(map(has_ended, workers)), 10)


def test_a_second_daemon_cannot_share_the_port_and_a_stop_fails_no_call(start_process, tmp_path):
    daemon = start_process("--workers", "2")
    for workers in ("1", "2"):
        second = start_process("--workers", workers, "--grpc", daemon.grpc, data_dir=tmp_path / workers, wait=False)
        assert second.process.wait(120) == 1 and "Cannot listen for gRPC" in second.log.read_text()

    workers = workers_of(daemon)
    with Client(daemon.grpc, daemon.operator.key, retries=100, timeout=120) as hive, ThreadPoolExecutor(3) as pool:
        hive.remember(WIKI)
        answers, done = [], []

        def ask():
            while not done:
                answers.append(recalled(hive, "wiki port"))

        asking = [pool.submit(ask) for _ in range(3)]
        try:
            wait_until(lambda: len(answers) > 20)
            assert daemon.stop() == 0 and all(map(has_ended, workers))
            before = len(answers)
            start_process("--grpc", daemon.grpc)
            wait_until(lambda: len(answers) > before + 20 or any(each.done() for each in asking))
        finally:
            done.append(True)
        assert [each.result() for each in asking] == [None] * 3 and all(answer == [WIKI] for answer in answers)


class OnAGpu(Quick):
    device = "cuda"
    is_lost = False

    def device_failure(self):
        return "an illegal memory access" if self.is_lost else None


def test_on_a_gpu_the_owner_embeds_for_the_workers_and_their_use_is_recorded(start_daemon, each_worker):
    daemon = start_daemon(workers=2, encoder=OnAGpu())
    hive = daemon.operator.client
    hive.remember(WIKI)
    hive.remember("Lunch is at noon.")
    daemon.clock.advance(days=300)
    assert all(worker.recalled(daemon.operator.key, WIKI) == [WIKI] for worker in each_worker(daemon))
    assert hive.get_stats().cached_embeddings == 1
    hive.prune()
    daemon.clock.advance(days=100)
    assert [memory.content for memory in hive.prune().sample] == ["Lunch is at noon."]


@pytest.mark.parametrize(
    ("settings", "device", "cores", "expected"),
    [
        ({}, "cpu", 64, 1),
        ({"grpc": "0.0.0.0:7420", "trusted_network": True}, "cpu", 2, 1),
        ({"grpc": "0.0.0.0:7420", "trusted_network": True}, "cpu", 16, 4),
        ({}, "cuda", 16, 14),
        ({"workers": 3}, "cpu", 2, 3),
    ],
)
def test_the_number_of_workers_suits_the_device_and_the_cores(settings, device, cores, expected):
    assert Settings(**settings).worker_count(device, cores) == expected


def test_idle_connections_cannot_take_the_last_descriptor(start_process):
    limited = "from resource import *; setrlimit(RLIMIT_NOFILE, (300, 300)); from hived.__main__ import main; main()"
    daemon = start_process(command=("-c", limited))
    hive = daemon.operator.client
    hive.forget(hive.remember(WIKI).memory.id)
    with ExitStack() as stack:
        for _ in range(320):
            stack.enter_context(socket.create_connection(split_address(daemon.grpc), 60))
        assert daemon.session.get(f"{daemon.url}/readyz").is_success
        assert hive.compact().bytes_after


def test_a_gpu_that_fails_for_good_ends_the_daemon_and_one_bad_batch_does_not(start_daemon):
    daemon = start_daemon(workers=1, encoder=(gpu := OnAGpu()))
    lost = daemon.owner.embedder.device_lost
    for is_lost in (False, True):
        gpu.is_lost = is_lost
        with pytest.raises(Unavailable):
            daemon.operator.client.recall("poison")
        assert lost.done() == is_lost
    assert lost.result() == "an illegal memory access"
