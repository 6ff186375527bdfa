"""Backup, restore and compaction, and indexes that come and go."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hived.domain.errors import StartupError
from hived.store.backup import restore
from hived_client import Conflict, InvalidArgument
from tests.daemons import wait_until
from tests.lifecycle.support import contents, files_holding, fill, metric, recalled, save_indexes

KEPT = "The wiki moved to docs.internal."


def while_writing(hive, work):
    """Runs `work` amid reads and batches of ten. Returns the batches acknowledged before it began, and in all."""
    written, done = [], threading.Event()

    def write():
        while not done.is_set():
            hive.remember_batch({"content": f"job {len(written)}.{number}"} for number in range(10))
            written.append(True)

    def read():
        while not done.is_set():
            assert contents(hive.list(agent="wiki")) == recalled(hive, "where is the wiki?") == [KEPT]

    hive.remember(KEPT, agent="wiki")
    with ThreadPoolExecutor(3) as pool:
        busy = [pool.submit(job) for job in (write, read, read)]
        try:
            wait_until(lambda: len(written) > 2)
            before = len(written)
            work()
        finally:
            done.set()
    for job in busy:
        job.result()
    return before, len(written)


def test_a_backup_made_while_serving_restores_to_one_moment(start, tmp_path):
    served, backup = start(), tmp_path / "copies" / "it's a copy"
    backup.parent.mkdir()
    org = served.new_org()
    viewer = org.as_role("viewer")
    org.client.update_settings(low_days=7)
    org.client.forget(org.client.remember("The code is ozymandias.").memory.id)
    before, _ = while_writing(org.client, lambda: served.operator.client.backup(backup))
    assert [(path, path.stat().st_mode & 0o777) for path in backup.parent.iterdir()] == [(backup, 0o600)]
    assert not files_holding(backup.parent, "ozymandias")

    restore(backup, tmp_path / "restored")
    restored = start(data_dir=tmp_path / "restored")
    hive = restored.rejoin(viewer).client
    stats = hive.get_stats()
    assert stats.memories % 10 == 1
    assert 10 * before < stats.memories == stats.org.writes_this_month - 1
    assert recalled(hive, "where is the wiki?") == [KEPT]
    assert hive.get_settings().low_days == 7
    assert restored.rejoin(served.operator).client.get_status().key.operator


def test_a_backup_goes_only_to_a_new_file_outside_the_data_directory(daemon, tmp_path):
    (tmp_path / "taken").write_text("mine")
    (tmp_path / "link").symlink_to(daemon.data_dir)
    for path in (
        "",
        "relative",
        tmp_path / "no/such",
        tmp_path / "link/copy",
        tmp_path / ("x" * 300),
        "/a\0",
        tmp_path / "a?",
    ):
        with pytest.raises(InvalidArgument, match="path"):
            daemon.operator.client.backup(path)
    with pytest.raises(Conflict):
        daemon.operator.client.backup(tmp_path / "taken")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "taken"]
    assert (tmp_path / "taken").read_text() == "mine"


def test_a_restore_takes_only_a_sound_backup_into_an_empty_directory(start, tmp_path):
    served, backup = start(), tmp_path / "copy"
    served.operator.client.remember(KEPT)
    served.operator.client.backup(backup)
    with pytest.raises(StartupError, match="Another hived"):
        restore(backup, served.data_dir)
    served.stop()
    for _ in ("with its store", "with only an index"):
        with pytest.raises(StartupError, match="empty directory"):
            restore(backup, served.data_dir)
        (served.data_dir / "hived.duckdb").unlink(missing_ok=True)
    backup.write_bytes(backup.read_bytes()[:-100_000])
    with pytest.raises(StartupError, match="damaged"):
        restore(backup, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_compaction_beside_readers_and_writers_loses_nothing(start):
    served = start()
    hive = served.operator.client
    _, batches = while_writing(hive, lambda: [hive.compact() for _ in range(3)])
    served.stop()
    assert start().operator.client.get_stats().memories == 1 + 10 * batches


@pytest.mark.parametrize("restart", [False, True], ids=["loaded", "not loaded"])
def test_after_compaction_forgotten_text_is_in_no_file(start, restart):
    served = start()
    hive, words = served.operator.client, ["xanadu1", "xanadu2", "xanadu3", "xanadu4", "xanadu5", "xanadu6"]
    fill(hive, 50)
    hive.remember(KEPT)
    hive.remember("The code is xanadu1", key="xanadu2", agent="xanadu3", request_id="first")
    memory = hive.remember("The code is xanadu4", key="xanadu2", agent="xanadu3", metadata={"a": "xanadu5"}).memory
    hive.update(memory.id, content="The code is xanadu6")
    assert recalled(hive, "where is the wiki?") == [KEPT]
    save_indexes(served)
    assert files_holding(served.data_dir / "index", "xanadu6")
    hive.forget(memory.id)
    if restart:
        served.stop()
        served = start()
    served.operator.client.compact()
    assert not [word for word in words if files_holding(served.data_dir, word)]

    assert recalled(served.operator.client, "where is the wiki?") == [KEPT]
    wait_until(lambda: save_indexes(served))
    served.stop()
    assert not [word for word in words if files_holding(served.data_dir, word)]


@pytest.mark.parametrize("days", [1, 45])
def test_forgotten_text_leaves_the_disk_by_itself_within_a_day_or_after_a_long_stop(start, days):
    served = start()
    hive = served.operator.client
    hive.remember(KEPT)
    memory = hive.remember("The code is ozymandias.").memory
    save_indexes(served)
    hive.forget(memory.id)
    served.run(served.owner.tidy())
    assert files_holding(served.data_dir, "ozymandias")
    served.clock.advance(days=days)
    served.run(served.owner.tidy())
    assert not files_holding(served.data_dir, "ozymandias")

    store = (served.data_dir / "hived.duckdb").stat().st_ino
    served.clock.advance(days=2)
    served.run(served.owner.tidy())
    assert (served.data_dir / "hived.duckdb").stat().st_ino == store


def test_past_the_limit_indexes_are_unmapped_and_come_back_whole(start):
    served = start(working_set_mib=1)
    hives = [served.new_org().client for _ in range(3)]
    for number, hive in enumerate(hives):
        fill(hive, 700)
        hive.remember(f"The wiki is on host {number}.", key="wiki")
    assert len(served.owner.indexer.searchers._mapped) == 1
    hives[0].forget_many(key="wiki")
    hives[1].import_memories([{"content": "The wiki is gone.", "key": "wiki"}])
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda hive: recalled(hive, "where is the wiki?"), hives * 4))
    assert answers == [[], ["The wiki is gone."], ["The wiki is on host 2."]] * 4
    assert len(served.owner.indexer.searchers._mapped) == 1


def test_the_space_of_forgotten_memories_is_given_back_while_writes_go_on(start):
    served = start()
    hive = served.operator.client
    fill(hive, 2_000, agent="old")
    full = metric(served, "hived_index_bytes")

    def forget():
        hive.forget_many(agent="old")
        wait_until(lambda: metric(served, "hived_index_bytes") < full / 2)

    _, batches = while_writing(hive, forget)
    assert hive.recall("anything", explain=True).explanation.searched == 1 + 10 * batches
