import ssl

import pytest
import trustme

from hived.vaults.sources import network, session
from tests.daemons import ThreadedDaemon
from tests.vaults.web import Site

_NAMES = [f"library-{number}" for number in range(60)]


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """A test that names a real service by mistake fails, and looks nothing up. Retries take no time."""
    resolve = network.resolve

    async def resolve_loopback(endpoint):
        assert endpoint[0] in ("127.0.0.1", "localhost", "2130706433"), endpoint
        return await resolve(endpoint)

    monkeypatch.setattr(network, "resolve", resolve_loopback)
    monkeypatch.setattr(session, "FIRST_BACKOFF_S", 0.001)


@pytest.fixture
def tls_site(monkeypatch):
    """Its certificate is for 127.0.0.1 and wiki.test, and fetches trust it."""
    authority, server_tls, client_tls = (
        trustme.CA(),
        *map(ssl.SSLContext, (ssl.PROTOCOL_TLS_SERVER, ssl.PROTOCOL_TLS_CLIENT)),
    )
    authority.issue_cert("127.0.0.1", "wiki.test").configure_cert(server_tls)
    authority.configure_trust(client_tls)
    monkeypatch.setattr(network, "_tls", lambda: client_tls)
    with Site(server_tls) as server:
        yield server


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server


@pytest.fixture(scope="session")
def _open_daemon(tmp_path_factory):
    """A daemon that may fetch from loopback, and organisations that each have a root."""
    base = tmp_path_factory.mktemp("vaults")
    roots = [f"{name}={base / name}" for name in _NAMES]
    daemon = ThreadedDaemon(base / "data", vault_allow_host=["127.0.0.1"], vault_root=roots)
    yield daemon, iter(_NAMES)
    daemon.stop()


@pytest.fixture
def team(_open_daemon):
    daemon, names = _open_daemon
    org = daemon.new_org(next(names))
    yield org
    # Or a later refresh would call on this test's ports, which may be another program's by then.
    daemon.operator.client.delete_org(org.name)


@pytest.fixture
def notes(team):
    """An empty folder that `team` may add."""
    folder = team.daemon.data_dir.parent / team.name / "notes"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def embedded(monkeypatch):
    """`embedded(daemon)` gives a list of the passages that it embeds from then on."""

    def watch(daemon):
        embedder, texts = daemon.owner.embedder, []
        passages = embedder.passages
        monkeypatch.setattr(embedder, "passages", lambda org, new: texts.extend(new) or passages(org, new))
        return texts

    return watch
