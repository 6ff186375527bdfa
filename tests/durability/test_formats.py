"""A data directory of every format so far opens whole. Never make one again: if this fails, write a migration."""

import json
import tarfile
from pathlib import Path

import pytest

from hived.store.schema import FORMAT_VERSION
from hived_client import Unauthenticated
from tests.daemons import Org
from tests.lifecycle.support import recalled


def narrowed(actual, expected):
    """Without the fields that a later version has added."""
    if isinstance(expected, dict):
        return {name: narrowed(actual[name], value) for name, value in expected.items()}
    if isinstance(expected, list):
        return [narrowed(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_data_directory_of_each_format_opens_whole(start, tmp_path, version):
    with tarfile.open(Path(__file__).with_name("formats") / f"{version}.tar.xz") as archive:
        for member in archive:
            (path := tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    expected = json.loads((tmp_path / "expected.json").read_text())
    served = start(clock=lambda: expected["now"])
    owner, viewer, revoked = (served.rejoin(Org("acme", key, None, None)) for key in expected["keys"].values())
    hive = owner.client

    for path, reply in expected["reads"].items():
        assert narrowed(owner.http("GET", path).json(), reply) == reply
    assert [vault.id for vault in hive.list_vaults().vaults] == expected["vaults"]
    assert (hive.get_stats().org.monthly_allowance, hive.get_stats().org.writes_this_month) == (100, expected["writes"])
    with pytest.raises(Unauthenticated):
        revoked.client.get_status()

    assert recalled(viewer.client, "bad gateway from nginx")[0].startswith("nginx gave 502")
    assert "30 degrees" in hive.recall("when does the tape drive jam?").payload
    assert recalled(hive, "磁盘已满") == ["磁盘已满时先清理日志。"]
    assert not recalled(hive, "what does the VPN need?")
    assert "orders is next" in hive.resume_handoff("shop").payload

    # These depend on digests that the store keeps.
    assert owner.http("POST", "/v1/remember", json=expected["retried"]).json()["memory"]["state"] == "superseded"
    assert hive.remember("磁盘已满时先清理日志。").duplicate
    newest = hive.remember("The primary database is db-3.", key="primary", agent="db").memory
    assert len(list(hive.history(newest.id))) == 3
    [pruned] = hive.list(state="pruned")
    hive.restore(pruned.id)
    assert recalled(hive, "is there a deploy freeze?") == [pruned.content]
