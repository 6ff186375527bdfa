import pytest

from tests.vaults.web import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server
