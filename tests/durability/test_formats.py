"""A store of every format so far opens whole. Never make one again: if this fails, write a migration."""

import json
import re
import signal
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from hived.domain.errors import StartupError
from hived.store.duckdb_file import DuckDbFile
from hived.store.postgres import SERVING_LOCK, Postgres
from hived.store.schema import FORMAT_VERSION
from hived_client import Unauthenticated
from tests.daemons import Org
from tests.lifecycle.support import recalled

FORMATS = Path(__file__).with_name("formats")


def narrowed(actual, expected):
    """Without the fields that a later version has added."""
    if isinstance(expected, dict):
        return {name: narrowed(actual[name], value) for name, value in expected.items()}
    if isinstance(expected, list):
        return [narrowed(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def unpack(name, folder, url=None):
    """Puts a kept store in `folder`/data, or in the empty database at `url`, and returns what it should answer."""
    with tarfile.open(FORMATS / f"{name}.tar.xz") as archive:
        for member in archive:
            if not (url and member.name.startswith("data/")):
                (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
    if url:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(re.sub(r"(?m)^\\(un)?restrict .*", "", (folder / "postgres.sql").read_text()))
    return json.loads((folder / "expected.json").read_text())


def check_whole(start, expected, url=None):
    served = start(clock=lambda: expected["now"], store=url, key=expected["keys"]["owner"])
    owner, viewer, revoked = (served.rejoin(Org("acme", key, None, None)) for key in expected["keys"].values())
    hive = owner.client

    # Format 2 drops the white space around names, and gives expired text only in the pruned list.
    export = expected["reads"]["/v1/memories:export"]
    export["memories"] = [
        memory | {name: memory[name].strip() for name in ("agent", "key")}
        for memory in export["memories"]
        if memory["pruneReason"] != "expired"
    ]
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
    for printer in hive.list(contains="printer"):
        assert hive.remember("The printer has gone.", agent="office", key="printer").superseded_ids == [printer.id]
    [pruned] = hive.list(state="pruned")
    hive.restore(pruned.id)
    assert recalled(hive, "is there a deploy freeze?") == [pruned.content]

    # These use what format 2 added.
    ada = hive.with_options(api_key=hive.create_key("contributor", user="ada").api_key)
    assert ada.remember("磁盘已满时先清理日志。").memory.user == "ada"
    [old] = hive.list(kinds=["resolution"])
    assert hive.forget(old.id, expected_update_time=old.update_time).forgotten == 1
    assert next(hive.list_audit_events()).target == old.id


def test_a_data_directory_with_an_index_of_the_first_release_opens_whole(start, tmp_path):
    check_whole(start, unpack("1", tmp_path))


@pytest.mark.parametrize("name", ["1-workspace", *map(str, range(2, FORMAT_VERSION + 1))])
def test_a_store_of_each_format_opens_whole(start, tmp_path, new_store, name):
    url = new_store()
    check_whole(start, unpack(name, tmp_path, url), url)


def test_a_migration_that_is_killed_is_done_again(start, tmp_path, new_store):
    url = new_store()
    expected = unpack("1-workspace", tmp_path, url)
    for words in ("ALTER TABLE keys", "UPDATE memories SET update_time", "DELETE FROM facts", "nothing"):
        command = [sys.executable, FORMATS / "killed_migration.py", url or tmp_path / "data/hived.duckdb", words]
        died = subprocess.run(command, capture_output=True, text=True)
        assert (died.returncode, "died during" in died.stdout) == (-signal.SIGKILL, words != "nothing"), died.stderr
    check_whole(start, expected, url)


def test_a_migrated_store_has_the_tables_of_a_new_one(tmp_path, new_store):
    def layout(url, file):
        with closing(Postgres(url) if url else DuckDbFile(file)) as database, database.reading() as sql:
            columns = sql.rows(
                "SELECT table_name::text, column_name::text, data_type::text, collation_name::text "
                "FROM information_schema.columns WHERE table_schema = current_schema() ORDER BY 1, ordinal_position"
            )
            return columns, url and sql.rows("SELECT indexdef FROM pg_indexes WHERE schemaname = 'hived' ORDER BY 1")

    unpack("1-workspace", tmp_path, url := new_store())
    assert layout(url, tmp_path / "data/hived.duckdb") == layout(new_store(), tmp_path / "new.duckdb")


def test_postgresql_is_not_migrated_under_a_running_replica(tmp_path, postgres):
    unpack("1-workspace", tmp_path, url := postgres.new_database())
    with psycopg.connect(url, autocommit=True) as older_replica:
        older_replica.execute(f"SELECT pg_advisory_lock_shared({SERVING_LOCK})")
        with pytest.raises(StartupError, match="Stop them all"):
            Postgres(url)
        assert older_replica.execute("SELECT value FROM hived.facts WHERE name = 'format'").fetchall() == [("1",)]
