from contextlib import closing

import pytest

from bench.harness.postgres import PostgresServer
from tests.daemons import SettableClock, ThreadedDaemon
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import without_background_jobs


def _start_pair(root, store):
    options = {"store": store, "clock": SettableClock(), "encoder": Quick(), "vault_allow_host": ["127.0.0.1"]}
    first = ThreadedDaemon(root / "first", **options)
    second = ThreadedDaemon(root / "second", key=first.operator.key, **options)
    return without_background_jobs(first), without_background_jobs(second)


@pytest.fixture(scope="package")
def replicas(postgres, tmp_path_factory, _own_environment):
    """Two on one database, with one clock."""
    pair = _start_pair(tmp_path_factory.mktemp("replicas"), postgres.new_database())
    yield pair
    for replica in pair:
        replica.stop()


@pytest.fixture
def team(replicas):
    """A new organisation, as each replica serves it."""
    org = replicas[0].new_org()
    return org, replicas[1].rejoin(org)


@pytest.fixture
def hives(team):
    return [org.client for org in team]


@pytest.fixture
def own_server(postgres_programs):
    """One that the test may stop."""
    with closing(PostgresServer(postgres_programs)) as server:
        yield server
