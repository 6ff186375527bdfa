import pytest

from hived.workspaces import link, operations
from tests.daemons import ThreadedDaemon
from tests.vaults.web import Site
from tests.workspaces.relays import Relay
from tests.workspaces.teams import enrol


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(link, "POLL_S", 0.15)
    monkeypatch.setattr(link, "LONGEST_POLL_S", 0.3)
    monkeypatch.setattr(operations, "_JOIN_POLL_S", 0.05)
    monkeypatch.setattr(operations, "JOIN_WAIT_S", 60)


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def relay(tmp_path):
    relay = Relay(tmp_path / "relay")
    yield relay
    relay.close()


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    """Three that share nothing."""
    started = [
        ThreadedDaemon(tmp_path_factory.mktemp("site") / "data", vault_allow_host=["127.0.0.1"]) for _ in range(3)
    ]
    yield started
    for daemon in started:
        daemon.stop()


@pytest.fixture
def orgs(daemons, relay, site):
    """A new organisation on each daemon. They go before the servers that they call on do."""
    made = [daemon.new_org() for daemon in daemons]
    yield made
    for org in made:
        org.daemon.operator.client.delete_org(org.name)


@pytest.fixture
def ann(orgs, relay):
    """The owner of a new workspace."""
    orgs[0].client.create_workspace("ops", relay.url, relay.key, member_name="ann")
    return orgs[0]


@pytest.fixture
def bob(ann, orgs):
    return enrol(ann, orgs[1], "contributor", "bob")


@pytest.fixture
def cy(ann, orgs):
    return enrol(ann, orgs[2], "viewer", "cy")
