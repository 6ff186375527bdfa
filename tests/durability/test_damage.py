"""Damaged files: what is derived is made again, and the store itself is refused and left as it is."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import structlog

from bench.robustness.damage import contents
from hived.domain.errors import StartupError
from hived.indexing.loader import Loader
from hived.store.duckdb_file import DATABASE_FILE, DuckDbFile
from hived.store.journal import Journal
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import fill, recalled, save_indexes

WIKI, VPN = "The wiki moved to docs.internal.", "The VPN needs the hardware token."


def garbled(data, at):
    return data[:at] + bytes([data[at] ^ 0x5A]) + data[at + 1 :]


def searched(hive):
    return hive.recall("anything", explain=True).explanation.searched


def settled(served):
    """The index's files, once it has merged and saved all that it means to."""
    wait_until(lambda: all(upkeep._task.done() for upkeep in served.owner.indexer._upkeep.values()))
    return {path: path.read_bytes() for path in save_indexes(served)}


def test_a_sound_index_spares_a_restart_the_rebuild(start, monkeypatch):
    served = start()
    served.operator.client.remember(WIKI)
    served.stop()
    monkeypatch.delattr(Loader, "_rows")
    assert recalled(start().operator.client, "where is the wiki?") == [WIKI]


def test_an_index_that_is_damaged_stale_foreign_or_missing_changes_no_answer(start, monkeypatch):
    monkeypatch.setattr("hived.indexing.upkeep.QUIET_S", 0.01)
    monkeypatch.setattr("hived.index.merging.GRAPH_ROWS", 20)
    served = start()
    hive, indexer = served.operator.client, served.owner.indexer
    fill(hive, 30)
    forgotten = hive.remember(VPN).memory
    hive.remember("The wiki is on the intranet.", key="wiki")
    stale = settled(served)
    hive.forget(forgotten.id)
    hive.remember(WIKI, key="wiki")
    sound = settled(served)
    folder = next(iter(sound)).parent
    fill(served.new_org().client, 40)
    foreign = {folder / path.name: data for path, data in settled(served).items() if path.parent != folder}
    assert {path.suffix for path in sound} == {"", ".segment", ".graph"}

    def answers_with(index):
        served.run(indexer.drop(folder.name))
        folder.mkdir()
        for path, data in index.items():
            if data is not None:
                path.write_bytes(data)
        return recalled(hive, "where is the wiki?"), recalled(hive, "what does the VPN need?"), searched(hive)

    rng, damaged = random.Random(0), []
    for path, data in sound.items():
        flipped = [garbled(data, at) for at in rng.sample(range(len(data)), 8 if path.suffix else 40)]
        damaged += [sound | {path: bad} for bad in (None, b"", data[:-1], data[: len(data) // 2], *flipped)]
    for index in ({}, stale, foreign, *damaged):
        assert answers_with(index) == ([WIKI], [], 31)

    hive.update_settings(medium_days=0)
    for _ in ("compacts", "drops the record of what was forgotten"):
        served.clock.advance(days=31)
        served.run(served.owner.tidy())
    with structlog.testing.capture_logs() as logs:
        assert answers_with(stale) == ([WIKI], [], 31)
    assert [entry for entry in logs if "discarded" in entry["event"]]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 10)], ids=["deleted", "truncated"])
def test_a_segment_that_is_damaged_while_it_is_served_is_rebuilt(start, monkeypatch, damage):
    monkeypatch.setattr("hived.indexing.upkeep.QUIET_S", 0.01)
    monkeypatch.setattr("hived.index.searchers._FILES_CHECKED_EVERY_S", 0)
    served = start()
    hive = served.operator.client
    fill(hive, 30)
    for call in (lambda: hive.remember(WIKI), lambda: hive.recall("anything")):
        segments = [path for path in settled(served) if path.suffix == ".segment"]
        damage(segments[0])
        call()
        assert (recalled(hive, "where is the wiki?"), searched(hive)) == ([WIKI], 31)


class Another(Quick):
    fingerprint, name, dimensions = "another", "another", 256

    def _encode(self, texts, role):
        vectors = self._real.encode(texts, role)[:, -self.dimensions :]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_new_model_embeds_everything_again_pruned_memories_too(start):
    served = start()
    served.operator.client.remember(WIKI)
    pruned = served.operator.client.remember(VPN, ttl=1).memory
    served.clock.advance(seconds=2)
    served.operator.client.prune()
    served.stop()
    with structlog.testing.capture_logs() as logs:
        hive = start(encoder=Another(), clock=served.clock).operator.client
    assert [entry["total"] for entry in logs if entry["event"].startswith("embedded again")] == [2]
    hive.restore(pruned.id)
    assert recalled(hive, "where is our documentation wiki?") == [WIKI]
    assert recalled(hive, "how do I log in to the VPN?") == [VPN]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """A directory after a clean stop, and one as a crash leaves it, with commits in its log."""
    stopped, crashed = (tmp_path_factory.mktemp(name) for name in ("stopped", "crashed"))
    database = DuckDbFile(stopped / DATABASE_FILE)
    for number in range(4):
        with database.writing() as sql:
            sql.insert("receipts", [("org", n, n, random.Random(n).randbytes(200).hex(), 0) for n in range(2_000)])
        if number < 2:
            database.close()
    shutil.copytree(stopped, crashed, dirs_exist_ok=True)
    database.close()
    return {"stopped": stopped, "crashed": crashed}


@pytest.mark.parametrize(
    ("how", "suffix", "damage"),
    [
        ("stopped", "", lambda data: b""),
        ("stopped", "", lambda data: b"SQLite format 3\0" * 1_000),
        ("stopped", "", lambda data: data[: len(data) // 2]),
        ("stopped", "", lambda data: garbled(data, data.index(random.Random(1_000).randbytes(200).hex().encode()))),
        ("crashed", ".wal", lambda data: garbled(data, len(data) // 4)),
        ("crashed", "", lambda data: None),
    ],
    ids=["empty", "not ours", "cut", "one bit of text", "one bit of the log", "only the log"],
)
def test_a_damaged_store_is_refused_with_advice_and_left_untouched(start, stores, tmp_path, how, suffix, damage):
    directory = shutil.copytree(stores[how], tmp_path / "data")
    if how == "stopped":
        DuckDbFile(directory / DATABASE_FILE).close()
    path = directory / f"{DATABASE_FILE}{suffix}"
    path.unlink() if (damaged := damage(path.read_bytes())) is None else path.write_bytes(damaged)
    before = contents(directory)
    with pytest.raises(StartupError, match="hived restore"):
        start()
    assert contents(directory) == before


def test_a_commit_that_a_crash_cut_short_is_absent_and_the_rest_are_there(stores, tmp_path):
    directory = shutil.copytree(stores["crashed"], tmp_path / "data")
    log = directory / f"{DATABASE_FILE}.wal"
    log.write_bytes(log.read_bytes()[:-1_000])
    journal = Journal(directory / DATABASE_FILE)
    journal.acknowledge(journal.acknowledged - 1)  # The crash came before it was counted.
    journal.close()
    for expected in (6_000, 6_001):
        database = DuckDbFile(directory / DATABASE_FILE)
        with database.writing() as sql:
            assert sql.rows("SELECT count(*) FROM receipts") == [(expected,)]
            sql.insert("receipts", [("org", 0, 0, "", 0)])
        database.close()


def test_a_newer_format_is_refused_and_left_untouched(start, tmp_path, monkeypatch):
    (directory := tmp_path / "data").mkdir()
    with monkeypatch.context() as newer:
        newer.setattr("hived.store.duckdb_file.FORMAT_VERSION", 999)
        DuckDbFile(directory / DATABASE_FILE).close()
    before = contents(directory)
    with pytest.raises(StartupError, match=r"format 999.*Upgrade"):
        start()
    assert contents(directory) == before


def test_a_second_daemon_on_the_same_directory_or_port_is_refused(start, start_process, tmp_path):
    served = start()
    served.operator.client.compact()
    second = start_process(wait=False)
    assert second.process.wait(60) == 1
    assert second.log.read_text().count("\n") == 1
    assert "Another hived is using" in second.log.read_text()
    for port, address in {"grpc": served.grpc, "http": served.url.removeprefix("http://")}.items():
        with pytest.raises(StartupError, match=f"--{port}"):
            start(data_dir=tmp_path / "other", **{port: address})
    assert served.operator.client.remember(WIKI).memory.id


def test_a_path_that_the_store_cannot_use_is_refused(start, tmp_path):
    with pytest.raises(StartupError, match="--data-dir"):
        start(data_dir=tmp_path / "why?")
