"""The router and the Python client each keep an organisation on one replica, and go elsewhere when it stops."""

import re
import subprocess
from pathlib import Path

import httpx2
import pytest

from bench.harness.daemon import free_addresses
from hived_client import AsyncClient, Client
from tests.daemons import wait_until
from tests.tools import need

CONFIGURATION = (Path(__file__).parents[2] / "deploy/replicas/haproxy.cfg").read_text()


@pytest.fixture
def pair(postgres, start_daemon, tmp_path):
    first = start_daemon(store=(store := postgres.new_database()))
    return first, start_daemon(store=store, data_dir=tmp_path / "second", key=first.operator.key)


@pytest.fixture
def router(pair, tmp_path):
    """The shipped configuration, with this test's addresses. Yields the router's."""
    grpc, http, no_dns = free_addresses(3)
    places = {" :7420": f" {grpc}", " :7421": f" {http}", "parse-resolv-conf": f"nameserver unused {no_dns}"}
    for number, replica in enumerate(pair):
        host = f"hived-{number}${{REPLICA_DOMAIN}}"
        places |= {f"{host}:7420": replica.grpc, f"{host}:7421": replica.url.removeprefix("http://")}
    configuration = re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], CONFIGURATION)
    (tmp_path / "haproxy.cfg").write_text(configuration.replace("maxconn 20000", "maxconn 100"))

    def is_up():
        try:
            return pair[0].session.get(f"http://{http}/readyz").is_success
        except httpx2.TransportError:
            return False

    with subprocess.Popen([need("haproxy"), "-db", "-f", tmp_path / "haproxy.cfg"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_up())
            assert process.poll() is None
            yield grpc, f"http://{http}"
        finally:
            process.kill()


def orgs_with_two_keys(replica):
    # So many that all going to one replica has odds of one in a million.
    orgs = [replica.new_org() for _ in range(24)]
    return [(org.key, org.as_role("contributor").key) for org in orgs]


def assert_spread(pair, count):
    first, second = (set(replica.owner.indexer.opened) for replica in pair)
    assert first and second and not first & second and len(first | second) == count


def test_the_router(pair, router):
    (grpc, url), keys = router, orgs_with_two_keys(pair[0])
    with Client(grpc, retries=8) as hive:
        for one, other in keys:
            hive.with_options(api_key=one).remember("The resolver is 10.0.0.53.")
            headers = {"authorization": f"Bearer {other}"}
            assert "10.0.0.53" in pair[0].session.post(f"{url}/v1/recall", json={"q": "resolver"}, headers=headers).text
        assert_spread(pair, len(keys))
        pair[0].stop()
        assert all(hive.with_options(api_key=key).recall("resolver").memories for key, _ in keys)


async def test_the_client(pair):
    keys, addresses = orgs_with_two_keys(pair[0]), [replica.grpc for replica in pair]
    with Client(addresses, retries=0) as hive:
        async with AsyncClient(", ".join(reversed(addresses)), retries=0) as other_hive:
            for one, other in keys:
                hive.with_options(api_key=one).remember("The resolver is 10.0.0.53.")
                assert (await other_hive.with_options(api_key=other).recall("resolver")).memories
            assert_spread(pair, len(keys))
            pair[0].stop()
            for one, other in keys:
                assert (await other_hive.with_options(api_key=other).recall("resolver")).memories
                assert hive.with_options(api_key=one).create_key("viewer").api_key  # A call that is never repeated.
