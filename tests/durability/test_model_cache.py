"""A downloaded model file that is damaged later. Built graphs are tested in tests/embedding."""

import pytest

from hived.domain.errors import StartupError
from hived.embedding.hub import fetch
from tests.embedding.test_hub import mirror  # noqa: F401

pytestmark = pytest.mark.parametrize("filename", ["config.json", "1_Pooling/config.json"])


@pytest.mark.parametrize("damaged", [b"", b"{", b"[]", None], ids=["empty", "cut", "garbled", "missing"])
def test_it_is_downloaded_again_once(mirror, filename, damaged):  # noqa: F811
    blob = fetch("acme/model", filename).resolve()
    blob.unlink() if damaged is None else blob.write_bytes(damaged)
    assert fetch("acme/model", filename).read_bytes() == b"{}"
    mirror.status = 403
    assert fetch("acme/model", filename).read_bytes() == b"{}"


def test_it_is_never_used_when_it_cannot_be_downloaded(mirror, filename):  # noqa: F811
    fetch("acme/model", filename).write_bytes(b"[]")
    for mirror.status in (403, 403, 404):
        with pytest.raises(StartupError, match=filename):
            fetch("acme/model", filename)
