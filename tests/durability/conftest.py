import pytest

from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import without_background_jobs


@pytest.fixture
def start(start_daemon):
    """Starts a daemon that does nothing unasked."""
    return lambda **options: without_background_jobs(start_daemon(**{"encoder": Quick()} | options))
