"""The DuckDB store as a crash leaves it: every acknowledged commit is there, or the start is refused."""

import shutil
from contextlib import closing

import pytest

from bench.robustness.damage import ORG, contents, crashed_store, every_row, flip_bits, new_store, remember
from hived.domain.errors import StartupError, Unavailable
from hived.store import accounts, backup
from hived.store.duckdb_connections import Connections
from hived.store.duckdb_file import DATABASE_FILE, DuckDbFile
from hived.store.journal import Journal


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return crashed_store(tmp_path_factory.mktemp("crash"))


@pytest.fixture
def crashed(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "data")


def texts(directory):
    with closing(DuckDbFile(directory / DATABASE_FILE)) as database:
        return {row[0] for row in every_row(database)["memories"]}


def test_no_flipped_bit_goes_unnoticed(tmp_path):
    outcomes = flip_bits(tmp_path, 25, seed=1)
    assert {outcome for _, outcome in outcomes} <= {"refused", "whole"}
    assert outcomes["hived.duckdb.wal", "refused"] and outcomes["hived.duckdb.journal", "refused"]


@pytest.mark.parametrize("torn_tail", [b"", b"\xff\x07\0\0half a record", bytes(4_096)])
def test_a_crashed_store_opens_whole_and_takes_more_commits(original, crashed, tmp_path, torn_tail):
    with (crashed / "hived.duckdb.journal").open("ab") as journal:
        journal.write(torn_tail)
    with closing(DuckDbFile(crashed / DATABASE_FILE)) as database:
        assert every_row(database) == original[1]
        remember(database, "after the crash")
        again = shutil.copytree(crashed, tmp_path / "again")
    assert texts(again) == {row[0] for row in original[1]["memories"]} | {"after the crash"}


def test_a_journal_that_was_taken_in_but_not_yet_emptied_is_not_run_twice(original, crashed):
    journal = (crashed / "hived.duckdb.journal").read_bytes()
    DuckDbFile(crashed / DATABASE_FILE).close()
    (crashed / "hived.duckdb.journal").write_bytes(journal)
    with closing(DuckDbFile(crashed / DATABASE_FILE)) as database:
        assert every_row(database) == original[1]


@pytest.mark.parametrize("suffix", [".wal", ".journal"])
@pytest.mark.parametrize("kept", [None, 0.5, 0.999], ids=["deleted", "halved", "last commit cut"])
def test_lost_commits_are_refused_until_the_operator_accepts_the_loss(original, crashed, suffix, kept):
    path = crashed / f"{DATABASE_FILE}{suffix}"
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)]) if kept else path.unlink()
    before = contents(crashed)
    with pytest.raises(StartupError, match=r"were acknowledged.*hived restore.*delete .*hived.duckdb.commits"):
        DuckDbFile(crashed / DATABASE_FILE)
    assert contents(crashed) == before

    (crashed / "hived.duckdb.commits").unlink()
    with closing(DuckDbFile(crashed / DATABASE_FILE)) as database:
        remember(database, "after the loss")
    left = texts(crashed)
    assert {"job 299 ran", "after the loss"} <= left
    assert "job 9 ran again" not in left


@pytest.mark.parametrize("left", ["hived.duckdb.wal", "hived.duckdb.commits", "owner.key"])
def test_a_used_directory_without_its_store_is_refused(crashed, left):
    (crashed / "owner.key").write_text("the only copy")
    for path in crashed.iterdir():
        if path.name != left:
            path.unlink()
    before = contents(crashed)
    with pytest.raises(StartupError, match=r"hived.duckdb is missing.*hived restore"):
        DuckDbFile(crashed / DATABASE_FILE)
    assert contents(crashed) == before


def test_a_backup_holds_the_journal_and_opens_once_restored(original, crashed, tmp_path):
    with pytest.raises(StartupError, match="latest writes"):
        backup.restore(crashed / DATABASE_FILE, tmp_path / "restored")
    with closing(DuckDbFile(crashed / DATABASE_FILE)) as database:
        backup.back_up(database, crashed, tmp_path / "copy")
    backup.restore(tmp_path / "copy", tmp_path / "restored")
    with closing(DuckDbFile(tmp_path / "restored" / DATABASE_FILE)) as database:
        assert every_row(database) == original[1]
        remember(database, "after the restore")
    assert "after the restore" in texts(tmp_path / "restored")


def test_a_new_memory_runs_no_statement_and_the_next_reader_sees_it(tmp_path, monkeypatch):
    with closing(new_store(tmp_path)) as database:
        remember(database, "the first", request_id="1")
        with monkeypatch.context() as patch:
            patch.delattr(Connections, "cursor")
            second = remember(database, "the second", request_id="2")
        assert remember(database, "the second") == remember(database, "the second", request_id="2") == second
        assert len(every_row(database)["memories"]) == 2


def test_the_writer_notices_a_change_to_the_organisation_and_forgets_a_failed_commit(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    with closing(new_store(tmp_path)) as database:
        remember(database, "the first")
        with database.writing() as sql:
            accounts.update_org(sql, ORG, counter=100)
        with monkeypatch.context() as patch, pytest.raises(Unavailable, match="disk is full"):
            patch.setattr(Journal, "append", fail)
            remember(database, "never stored")
        remember(database, "the second")
        with database.reading() as sql:
            assert sql.rows("SELECT serial, change FROM memories ORDER BY 1") == [(1, 1), (101, 2)]
