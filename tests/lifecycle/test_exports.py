"""Exports of one moment, and importing them back."""

from datetime import UTC, datetime

import pytest

from hived.domain.errors import Unavailable
from hived.store import exports
from hived_client import Conflict, InvalidArgument
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import contents, files_holding


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def lived_in(hive, clock):
    """Gives an organisation a memory in every state and every kind of history, and returns the edited one."""
    hive.remember("Lapsed.", ttl=1)
    clock.advance(seconds=2)
    hive.prune()
    for port in (1, 2, 1):
        hive.remember(f"The port is {port}.", key="port", agent="web", metadata={"verification": "verified"})
    hive.remember("Replaced by id.", supersedes=hive.remember("Original.", create_time=day(1)).memory.id, ttl=9_000)
    hive.remember("Said twice.", kind="decision", importance=10, session="s", source_ref="p")
    hive.remember("Said twice.", kind="decision", session="s", source_ref="p")
    return hive.update(hive.remember("Before the edit.").memory.id, content="After the edit.")


@pytest.mark.parametrize("batch", [1, 1_000])
def test_an_export_imports_back_whole_and_only_once(hive, daemon, clock, batch):
    lived_in(hive, clock)
    exported, copy = list(hive.export_memories()), daemon.new_org().client
    assert copy.import_memories(exported, dry_run=True).imported == len(exported) == 8
    assert not list(copy.export_memories())
    for start in range(0, len(exported), batch):
        copy.import_memories(exported[start : start + batch])
    assert list(copy.export_memories()) == exported
    assert copy.recall("which port?").payload == hive.recall("which port?").payload
    assert copy.import_memories(exported).duplicates == len(exported)
    assert list(copy.export_memories()) == exported
    assert copy.get_stats().org.writes_this_month == len(exported)


def test_a_later_export_brings_a_copy_up_to_date_and_an_earlier_one_does_not_undo_it(hive, daemon, clock):
    edited = lived_in(hive, clock)
    earlier, copy = list(hive.export_memories()), daemon.new_org().client
    copy.import_memories(earlier)
    hive.update(edited.id, content="After the second edit.")
    hive.remember("The port is 3.", key="port", agent="web")
    for memories in (list(hive.export_memories()), earlier):
        copy.import_memories(memories)
        assert list(copy.export_memories()) == list(hive.export_memories())


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_imported_memories_with_one_key_the_later_is_current(hive, order):
    hive.import_memories([{"content": f"v{n}", "key": "k", "create_time": day(n)} for n in (1, 2)][::order])
    [current] = hive.list()
    assert current.content == "v2"
    assert sorted(contents(hive.history(current.id))) == ["v1", "v2"]


@pytest.mark.parametrize("link", ["history_id", "superseded_by"])
def test_an_imported_history_with_one_kind_of_link_is_forgotten_whole(hive, link):
    hive.import_memories([{"content": "old", "state": "superseded", link: "new"}, {"content": "new", "id": "new"}])
    assert hive.forget("new").forgotten == 2


@pytest.mark.parametrize(
    "change", [{"ttl": 600}, {"importance": 9}, {"metadata": {"a": "2"}}, {"user": "ada"}], ids=str
)
def test_importing_an_earlier_export_undoes_no_update(hive, change):
    memory = hive.remember("The port is 1.", metadata={"a": "1"}).memory
    exported = list(hive.export_memories())
    updated = hive.update(memory.id, **change)
    for _ in ("as it is", "as the first release wrote it"):
        assert hive.import_memories(exported).duplicates == 1
        assert hive.get(memory.id) == updated
        exported[0].ClearField("update_time")


def test_an_export_can_be_edited_and_imported_more_than_once(hive):
    memory = hive.remember("The port is 1.").memory
    [record] = hive.export_memories()
    for record.importance in (7, 8):
        assert hive.import_memories([record]).imported == 1
        assert hive.get(memory.id).importance == record.importance
    with pytest.raises(Conflict):
        hive.update(memory.id, importance=1, expected_update_time=memory.update_time)


def test_an_export_shows_the_moment_of_its_first_page(hive, clock):
    ids = [hive.remember(f"fact {n}", key=f"k{n}", importance=2 if n == 5 else 5).memory.id for n in range(8)]
    before = list(hive.export_memories())
    pages = hive.export_memories(page_size=2)
    seen = [next(pages)]
    hive.remember("replaces one that was given", key="k0")
    hive.remember("replaces one that is to come", key="k2")
    hive.remember("fact 1", key="k1", importance=9)
    hive.update(ids[3], content="edited", key="k9")
    between, second = list(hive.export_memories()), hive.export_memories(page_size=1)
    second_seen = [next(second)]
    hive.update(ids[3], importance=8)
    hive.update(ids[4], key="k3")
    hive.update_settings(min_importance=3)
    assert hive.prune().pruned == 1
    hive.forget(ids[6])
    assert [*seen, *pages] == [memory for memory in before if memory.id != ids[6]]
    assert [*second_seen, *second] == [memory for memory in between if memory.id != ids[6]]


def test_an_export_that_is_a_day_old_must_start_again(hive, daemon, clock):
    hive.remember_batch([{"content": "a"}, {"content": "b"}])
    token = hive.call("Export", {"page_size": 1}).next_page_token
    hive.remember("b", importance=9)
    clock.advance(days=2)
    daemon.run(daemon.owner.pruner.prune_all())
    with pytest.raises(Conflict, match="Start it again"):
        hive.call("Export", {"page_token": token})
    assert not daemon.run(daemon.owner.store.read(lambda sql: sql.rows("SELECT 1 FROM export_rows")))
    with pytest.raises(InvalidArgument, match="page_token"):
        hive.call("Export", {"page_token": "1"})


def test_a_store_that_cannot_be_written_is_still_exported(hive, monkeypatch):
    def full(*_):
        raise Unavailable("The disk is full.")

    hive.remember_batch([{"content": "a"}, {"content": "b"}])
    monkeypatch.setattr(exports, "begin", full)
    assert contents(hive.export_memories(page_size=1)) == ["a", "b"]


def test_what_is_kept_for_an_export_is_forgotten_too(start_daemon):
    served = start_daemon(encoder=Quick())
    hive = served.operator.client
    edited, gone = (hive.remember(f"The word is {word}.").memory for word in ("zanzibar", "timbuktu"))
    next(hive.export_memories(page_size=1))
    hive.update(edited.id, content="There is no word.")
    hive.update(gone.id, importance=9)
    hive.forget(list(hive.history(edited.id))[1].id)
    hive.forget(gone.id)
    hive.compact()
    assert files_holding(served.data_dir, "zanzibar") == files_holding(served.data_dir, "timbuktu") == []


def test_what_was_written_while_the_clock_was_fast_can_be_changed_and_imported(hive, daemon, clock):
    clock.advance(days=3)
    edited, keyed = hive.remember("The port is 1.").memory, hive.remember("The host is a.", key="host").memory
    clock.advance(days=-3)
    exported, copy = list(hive.export_memories()), daemon.new_org().client
    assert copy.import_memories(exported).imported == 2
    assert hive.update(edited.id, importance=9).importance == 9
    assert hive.update(edited.id, content="The port is 2.").write_time.seconds < edited.write_time.seconds
    assert hive.remember("The host is b.", key="host").superseded_ids == [keyed.id]
    hive.import_memories(exported)
    copy.import_memories(list(hive.export_memories()))
    assert contents(hive.list()) == contents(copy.list()) == ["The host is b.", "The port is 2."]


def test_an_export_does_not_undo_an_update_to_a_duplicate_of_its_memory(hive):
    original = hive.remember("The cache is in /var/cache/shop.", importance=8, metadata={"size": "1G"}).memory
    export = list(hive.export_memories())
    hive.forget(original.id)
    twin = hive.remember(original.content).memory
    hive.import_memories(export)
    assert hive.get(twin.id).importance == 8
    updated = hive.update(twin.id, importance=2, ttl=3600, metadata={"size": "2G"})
    hive.import_memories(export)
    assert hive.get(twin.id) == updated
