"""Replicas and PostgreSQL die, and nothing that was acknowledged is lost."""

import itertools
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from hived.domain import errors
from hived.store.duckdb_file import DATABASE_FILE
from hived_client import Client, Unavailable
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import contents, fill, recalled


def is_ready(replica):
    return replica.session.get(f"{replica.url}/readyz").is_success


def is_serving(replica):
    with grpc.insecure_channel(replica.grpc) as channel:
        return HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING


class Load:
    """Writers that note what was acknowledged. Every memory is critical, so one recall shows the whole index."""

    def __init__(self):
        self.kept, self.forgotten, self.in_doubt = set(), set(), set()
        self.stopping = threading.Event()
        self._numbers = itertools.count()

    def write(self, hive):
        while not self.stopping.wait(0.02):
            number = next(self._numbers)
            self.in_doubt.add(text := f"job {number} ran")
            try:
                memory = hive.remember(text, importance=10).memory
                if number % 4 == 0:
                    hive.forget(memory.id)
            except Unavailable:
                continue
            (self.kept if number % 4 else self.forgotten).add(text)
            self.in_doubt.remove(text)

    def wait_for_more(self):
        enough = len(self.kept) + 25
        wait_until(lambda: len(self.kept) >= enough)


def test_nothing_acknowledged_is_lost_when_a_replica_and_postgresql_die(own_server, start_process, tmp_path):
    store = own_server.new_database()
    first = start_process("--store", store, data_dir=tmp_path / "first")
    second = start_process(env={"HIVED_STORE": store}, data_dir=tmp_path / "second", key=first.operator.key)
    org, load = first.new_org(), Load()
    orders = ([first.grpc, second.grpc], [first.grpc], [second.grpc])
    clients = [Client(addresses, org.key, retries=1, timeout=120) for addresses in orders]
    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(load.write, hive) for hive in clients * 2]
        try:
            load.wait_for_more()
            first.kill()
            load.wait_for_more()
            clients[0].remember("job 1 ran", importance=10)

            own_server.crash()
            wait_until(lambda: not is_ready(second) and not is_serving(second))
            assert second.session.get(f"{second.url}/healthz").is_success
            refusal = second.rejoin(org).http("POST", "/v1/recall", json={"q": "job"})
            assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
            assert "PostgreSQL" in refusal.text

            own_server.start()
            wait_until(lambda: is_ready(second) and is_serving(second))
            load.wait_for_more()
            third = start_process("--store", store, data_dir=tmp_path / "first")
            load.wait_for_more()
        finally:
            load.stopping.set()
    for writer, hive in zip(writers, clients * 2, strict=True):
        writer.result()
        hive.close()

    stored = contents(second.rejoin(org).client.list())
    assert len(stored) == len(set(stored))
    assert load.forgotten and load.kept <= set(stored) <= load.kept | load.in_doubt | {"job 1 ran"}
    for replica in (second, third):
        assert set(recalled(replica.rejoin(org).client, "job", budget=100_000)) == set(stored)
        assert own_server.password not in replica.log.read_text()
        assert not (replica.data_dir / DATABASE_FILE).exists()


def test_a_server_that_comes_back_without_its_last_commits_is_believed(own_server, start_daemon, tmp_path):
    """As after a failover to a standby that lagged: the lost changes' numbers are given out again."""
    store = own_server.new_database()
    first = start_daemon(store=store, encoder=Quick())
    second = start_daemon(store=store, encoder=Quick(), data_dir=tmp_path / "second", key=first.operator.key)

    def restart(meanwhile):
        own_server.crash()
        wait_until(lambda: not is_ready(first) and not is_ready(second))
        with pytest.raises(Unavailable):
            first.operator.client.recall("job")
        meanwhile()
        own_server.start()
        wait_until(lambda: is_ready(first) and is_ready(second))

    def copy(source, target):
        subprocess.run(["cp", "-Rp", source, target], check=True)  # With its owner.

    def go_back():
        shutil.rmtree(own_server.directory)
        copy(tmp_path / "backup", own_server.directory)

    fill(first.operator.client, 2_000)
    restart(lambda: copy(own_server.directory, tmp_path / "backup"))
    first.operator.client.remember("The primary is db-lost.")
    restart(go_back)
    second.operator.client.remember("The primary is db-kept.")
    assert recalled(first.operator.client, "which db is the primary") == ["The primary is db-kept."]


def test_a_replica_that_hangs_in_a_write_holds_up_others_only_for_a_time(postgres, start_daemon, monkeypatch):
    served = start_daemon(store=postgres.new_database())
    database = served.owner.store.database
    with pytest.raises(errors.Unavailable, match="PostgreSQL"), monkeypatch.context() as patch:
        patch.setattr("hived.store.postgres._LONGEST_PAUSE", "'300ms'")
        with database.writing() as sql:
            patch.undo()
            sql.run("DELETE FROM keys")
            served.operator.client.remember("The write went through.")
    assert served.operator.client.get_stats().memories == 1
