"""The daemon as an operator meets it: TLS, health, reflection, logs, metrics and stopping."""

import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import grpc
import httpx2
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from pydantic import ValidationError

from hived.config import Settings, split_address
from hived_client import Client, HivedError, Unavailable
from tests.daemons import DaemonProcess, wait_until
from tests.lifecycle.support import files_holding, metric, recalled


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    served = DaemonProcess(tmp_path_factory.mktemp("tokyo") / "data", "--log-level", "debug", env={"TZ": "Asia/Tokyo"})
    yield served
    served.stop()


def test_health_and_reflection_need_no_key(daemon):
    with grpc.insecure_channel(daemon.grpc) as channel:
        services = ProtoReflectionDescriptorDatabase(channel)
        assert {"hived.v1.MemoryService", "hived.v1.AdminService"} <= set(services.get_services())
        assert services.FindFileContainingSymbol("hived.v1.RecallRequest").name == "hived/v1/memory.proto"
        for service in ("", "hived.v1.MemoryService"):
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
            assert reply.status == reply.SERVING
    assert all(daemon.session.get(daemon.url + path).is_success for path in ("/healthz", "/readyz", "/metrics"))


def test_tls_covers_both_ports(start_daemon, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    (tmp_path / "cert.pem").write_bytes(issued.cert_chain_pems[0].bytes() + authority.cert_pem.bytes())
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    served = start_daemon(tls_cert=tmp_path / "cert.pem", tls_key=tmp_path / "key.pem")
    assert served.operator.client.remember("Sent over TLS.").memory.id
    trusting = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    assert httpx2.get(f"{served.url}/readyz", verify=trusting, trust_env=False).is_success
    with pytest.raises(httpx2.TransportError):
        served.session.get(f"{served.url.replace('https', 'http')}/readyz")
    with Client(served.grpc, served.operator.key, tls=False, retries=0) as plain, pytest.raises(Unavailable):
        plain.get_status()


@pytest.mark.parametrize("port", ["grpc", "http"])
@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "hive.example:7420"])
def test_a_bind_beyond_loopback_needs_tls_or_the_operators_word(port, address):
    with pytest.raises(ValidationError, match="--trusted-network"):
        Settings(**{port: address})
    assert Settings(**{port: address}, trusted_network=True)
    assert Settings(**{port: address}, tls_cert="cert.pem", tls_key="key.pem")


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://localhost:6274", 200),
        ("http://[::1]", 200),
        ("vscode-file://vscode-app", 200),
        ("http://page.example:7421", 403),
        ("HTTPS://localhost.page.example", 403),
        ("null", 403),
    ],
)
def test_mcp_refuses_pages_from_other_machines(org, origin, status):
    headers = {"origin": origin, "accept": "application/json, text/event-stream"}
    reply = org.http("POST", "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=headers)
    assert reply.status_code == status


def test_times_are_utc_wherever_the_daemon_and_the_caller_are(process):
    org = process.new_org()
    stated = org.http("POST", "/v1/remember", json={"content": "Cut over.", "createTime": "2024-03-01T05:30:00+09:00"})
    assert stated.json()["memory"]["createTime"] == "2024-02-29T20:30:00Z"
    start = datetime(2024, 2, 29, 12, 30, tzinfo=timezone(timedelta(hours=-8)))
    assert "2024-02-29" in org.client.recall("cut over", start_time=start).payload
    assert not recalled(org.client, "cut over", end_time=start)

    memory = org.client.remember("The lock is held.", ttl=2).memory
    expiry = memory.expire_time.ToDatetime(UTC)
    assert timedelta(0) < expiry - memory.create_time.ToDatetime(UTC) <= timedelta(seconds=2)
    assert recalled(org.client, "is the lock held?") or datetime.now(UTC) >= expiry
    wait_until(lambda: datetime.now(UTC) >= expiry)
    assert not recalled(org.client, "is the lock held?")


def test_logs_and_metrics_hold_no_content_name_or_key(process):
    org = process.new_org("initech")
    hive, url = org.client, "postgres://app:hunter2@db/x"
    memory = hive.remember(f"Swordfish lives at {url}", agent="marlin", metadata={"tuna": url}).memory
    hive.update(memory.id, content=f"Swordfish moved to {url}")
    hive.recall(f"swordfish {url}", agent="marlin")
    org.http("GET", "/v1/memories", params={"contains": url, "agent": "marlin"})
    org.http("POST", "/v1/remember", content=f'{{"content": "swordfish {url}')
    org.http("GET", "/v1/initech/swordfish")
    for name, request in [
        ("Remember", {"content": "swordfish", "kind": url}),
        ("Get", {"id": url}),
        ("List", {"page_token": url}),
        ("DeleteOrg", {"name": url}),
    ]:
        with pytest.raises(HivedError) as refusal:
            hive.call(name, request)
        assert "hunter2" not in str(refusal.value)
    hive.prune()

    assert not files_holding(process.data_dir, "hunter2")
    log, metrics = process.log.read_text(), process.session.get(f"{process.url}/metrics").text
    assert "Recall" in {json.loads(line).get("method") for line in log.splitlines()}
    for private in ("hunter2", "swordfish", "marlin", "tuna", "initech", org.key, process.operator.key):
        assert private not in (log + metrics).lower()


def test_sigterm_lets_the_calls_under_way_finish(start_process):
    served = start_process()
    hive = served.operator.client
    batch = [{"content": f"Line {number} of a long import, which takes a moment."} for number in range(400)]
    with ThreadPoolExecutor(2) as pool:
        over_grpc = pool.submit(hive.remember_batch, batch)
        wait_until(lambda: metric(served, "hived_queue_depth"))
        for _ in range(2):
            served.process.terminate()
        assert len(over_grpc.result().results) == 400
    assert served.process.wait(60) == 0
    assert not [path.name for path in served.data_dir.iterdir() if path.suffix in (".wal", ".json")]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(split_address(served.grpc))
    assert start_process().operator.client.get_stats().memories == 400
