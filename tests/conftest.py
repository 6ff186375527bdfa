"""Fixtures for every test: one shared daemon, a fresh organisation on it, and daemons of a test's own."""

import os
from contextlib import closing

import pytest
import structlog
from hypothesis import HealthCheck, settings

from bench.harness.postgres import PostgresServer, find_programs
from tests.daemons import DaemonProcess, ThreadedDaemon
from tests.tools import lack

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("info"))


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keeps the tests away from a developer's own daemon and data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("HIVED_")]:
            patch.delenv(name)
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        # A command that runs in this process would take the logs away from every later test.
        patch.setattr("hived.logs.configure", lambda _: None)
        yield


@pytest.fixture(scope="session")
def daemon(tmp_path_factory, _own_environment):
    """Shared: leave its clock and its organisation `default` alone."""
    shared = ThreadedDaemon(tmp_path_factory.mktemp("shared") / "data")
    yield shared
    shared.stop()


@pytest.fixture(scope="session")
def postgres_programs():
    return find_programs() or lack("PostgreSQL's server (see .ci/install-postgres)")


@pytest.fixture(scope="session")
def postgres(postgres_programs):
    """Shared: make a database of your own, and leave the server running."""
    with closing(PostgresServer(postgres_programs)) as server:
        yield server


@pytest.fixture(scope="package", params=["duckdb", "postgresql"])
def new_store(request):
    """Runs a test on each kind of store. `new_store()` is the setting `store` for an empty one."""
    return request.getfixturevalue("postgres").new_database if request.param == "postgresql" else lambda: None


@pytest.fixture
def org(daemon):
    return daemon.new_org()


@pytest.fixture
def hive(org):
    return org.client


def _starter(kind, tmp_path):
    started = []

    def start(*arguments, data_dir=tmp_path / "data", **options):
        started.append(kind(data_dir, *arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def start_daemon(tmp_path):
    """`start_daemon(**settings)`. Stop it and call again to restart on the same directory."""
    yield from _starter(ThreadedDaemon, tmp_path)


@pytest.fixture
def start_process(tmp_path):
    """`start_process(*flags, env=...)`, likewise."""
    yield from _starter(DaemonProcess, tmp_path)
