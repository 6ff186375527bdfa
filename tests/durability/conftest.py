import pytest

from hived.recall import working_sets
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import without_background_jobs


@pytest.fixture
def start(start_daemon, monkeypatch):
    """Starts a daemon that makes a snapshot of any size, and does nothing unasked."""
    monkeypatch.setattr(working_sets, "SNAPSHOT_ROWS", 1)
    return lambda **options: without_background_jobs(start_daemon(**{"encoder": Quick()} | options))
