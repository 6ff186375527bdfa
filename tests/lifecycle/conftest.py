import pytest

from tests.daemons import ThreadedDaemon
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import without_background_jobs


@pytest.fixture(scope="package")
def daemon(tmp_path_factory, _own_environment, new_store):
    """Shared by these tests alone, so they may move its clock on. Each has an organisation of its own."""
    root = tmp_path_factory.mktemp("lifecycle")
    (root / "notes").mkdir()
    (root / "notes" / "dns.md").write_text("The resolver is 10.0.0.53.\n")
    roots = [f"{name}={root / 'notes'}" for name in ("acme", "doomed")]
    shared = without_background_jobs(
        ThreadedDaemon(root / "data", encoder=Quick(), vault_root=roots, store=new_store())
    )
    yield shared
    shared.stop()


@pytest.fixture
def clock(daemon):
    return daemon.clock
