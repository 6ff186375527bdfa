import pytest

from tests.recall.fixes import FIXES


@pytest.fixture
def fixes(hive):
    """An organisation that holds the thirty fixes."""
    hive.remember_batch([{"content": content, "kind": "resolution"} for content in FIXES.values()])
    return hive
