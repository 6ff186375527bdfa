"""PostgreSQL with a full disk, and the ways in which forgotten text could outlive its compaction."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from bench.harness.postgres import ORPHANS, PostgresServer
from bench.robustness.damage import ORG, remember
from hived.domain import errors
from hived.domain.accounts import Org
from hived.domain.memory import Memory, digest
from hived.store import accounts, memories, receipts
from hived.store.postgres import Postgres
from hived_client import Unavailable
from tests.daemons import wait_until
from tests.lifecycle.support import recalled

SECRET, WIKI = "quetzalcoatl", "The wiki moved to docs.internal."


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory() as directory:  # Not under tmp_path, which the server's user cannot enter.
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "x", directory], capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root")
        yield Path(directory)
        subprocess.run(["umount", "--lazy", directory], check=True)


def test_a_full_disk_fails_writes_clearly_while_reads_go_on(postgres_programs, small_disk, start):
    with closing(PostgresServer(postgres_programs, small_disk)) as server:
        server.execute("SELECT pg_switch_wal()")  # So that the next segment of its log is there before the disk fills.
        served = start(store=(store := server.new_database()))
        hive, batches = served.operator.client, 0
        memory = hive.remember(WIKI).memory
        status = os.statvfs(small_disk)
        (small_disk / "ballast").write_bytes(bytes(status.f_bavail * status.f_frsize - 1_000_000))
        with pytest.raises(Unavailable, match="disk is full"):
            while batches < 100:
                hive.remember_batch({"content": f"job {batches}.{number}"} for number in range(200))
                batches += 1
        with pytest.raises(Unavailable, match="disk is full"):
            hive.compact()
        served.stop()

        served = start(store=store)
        hive = served.operator.client
        assert hive.get(memory.id) == memory
        assert recalled(hive, "where is the wiki?") == [WIKI]
        (small_disk / "ballast").unlink()
        hive.remember("There is space again.")
        hive.compact()
        searched = hive.recall("anything", explain=True).explanation.searched
        assert searched == hive.get_stats().memories == 2 + 200 * batches
        served.stop()


def keep_secrets(database, count):
    with database.writing() as sql:
        sql.insert("vault_documents", [("org", "source", "path", number, SECRET * 20) for number in range(count)])


def forget_secrets(database):
    with database.writing() as sql:
        sql.run("DELETE FROM vault_documents")


def holds_secrets(server, url):
    return any(SECRET.encode() in file.read_bytes() for file in server.files(url))


def test_a_compaction_does_not_claim_to_erase_what_an_old_transaction_can_read(postgres, monkeypatch):
    monkeypatch.setattr("hived.store.postgres_erasure._LONGEST_WAIT_S", 0.2)
    with closing(Postgres(url := postgres.new_database())) as database:
        keep_secrets(database, 3)
        with psycopg.connect(url, user="admin", autocommit=True) as report:
            report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")  # It holds no lock on hived's tables.
            forget_secrets(database)
            with pytest.raises(errors.Unavailable, match="long transaction"):
                database.compact(lambda _: pytest.fail("noted as done"))
        monkeypatch.undo()
        database.compact(lambda _: None)
    assert not holds_secrets(postgres, url)


def test_after_a_crash_in_a_compaction_erasure_is_not_promised_until_the_copy_is_removed(postgres_programs, request):
    with closing(PostgresServer(postgres_programs)) as server:
        url = server.new_database()
        with closing(Postgres(url)) as database, ThreadPoolExecutor(1) as pool:
            keep_secrets(database, 2_000)
            # The rewrite stalls at this index, when it has copied the table.
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(
                    "CREATE FUNCTION hived.stall(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN "
                    "PERFORM pg_sleep(600) WHERE current_query() LIKE 'VACUUM%'; RETURN $1; END $$; "
                    "CREATE INDEX stalling ON hived.vault_documents (hived.stall(digest))"
                )
                compaction = pool.submit(database.compact, lambda _: None)
                asleep = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
                wait_until(lambda: connection.execute(asleep).fetchall())
            server.crash()
            assert isinstance(compaction.exception(), errors.Unavailable)
        server.start()

        with closing(Postgres(url)) as database:
            with database.writing() as sql:
                sql.run("DROP INDEX stalling")
            forget_secrets(database)
            for _ in range(2):
                with pytest.raises(errors.Conflict, match="cannot promise"):
                    database.compact(lambda _: None)
            assert holds_secrets(server, url)
            server.remove_orphans(url)
            database.compact(lambda _: None)
        assert not holds_secrets(server, url)
    assert ORPHANS in (request.config.rootpath / "docs" / "guarantees.md").read_text()


def test_a_write_in_a_new_database_reads_few_rows_without_waiting_for_autovacuum(postgres):
    with closing(Postgres(postgres.new_database())) as database:
        with database.writing() as sql:
            accounts.add_org(sql, Org(ORG, ORG, 0))
        for number in range(320):
            remember(database, f"job {number} ran", request_id=str(number))
        with database.writing([ORG]) as sql:
            fetched = "SELECT sum(idx_tup_fetch + seq_tup_read) FROM pg_stat_xact_user_tables"
            [(before,)] = sql.rows(fetched)
            assert len(memories.in_slots(sql, ORG, [Memory("job 7 ran").slot])) == 1
            assert len(receipts.find(sql, ORG, [digest("7")])) == 1
            assert sql.rows(fetched)[0][0] - before < 10
