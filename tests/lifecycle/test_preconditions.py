"""Changing and removing only what the caller has seen, while others write."""

import pytest

from hived_client import Conflict, InvalidArgument
from tests.lifecycle.support import contents

CHANGES = {
    "content": lambda hive, memory: hive.update(memory.id, content="The port is 2."),
    "metadata": lambda hive, memory: hive.update(memory.id, metadata={"a": "1"}),
    "duplicate": lambda hive, memory: hive.remember(memory.content, key="port", importance=9),
    "superseded": lambda hive, _: hive.remember("The port is 2.", key="port"),
    "pruned": lambda hive, _: (hive.update_settings(min_importance=6), hive.prune()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_update_or_forget_fails_if_the_memory_has_changed(hive, change):
    read = hive.remember("The port is 1.", key="port").memory
    CHANGES[change](hive, read)
    before = list(hive.export_memories())
    with pytest.raises(Conflict, match=r"^expected_update_time"):
        hive.update(read.id, importance=1, expected_update_time=read.update_time)
    with pytest.raises(Conflict, match=r"^expected_update_time"):
        hive.forget(read.id, expected_update_time=read.update_time)
    assert list(hive.export_memories()) == before
    assert hive.forget(read.id, expected_update_time=hive.get(read.id).update_time).forgotten


def test_a_recall_is_no_change_and_a_retry_is_no_conflict(hive):
    read = hive.remember("The port is 1.").memory
    hive.recall("which port?")
    hive.prune()
    first, again = (hive.update(read.id, ttl=60, expected_update_time=read.update_time, request_id="r") for _ in "12")
    assert first == again


def test_a_bulk_forget_takes_only_what_its_dry_run_counted(hive):
    ids = [hive.remember(text, agent="a", key=text).memory.id for text in ("counted", "edited", "replaced", "gone")]
    preview = hive.forget_many(agent="a", dry_run=True)
    hive.update(ids[1], importance=9)
    hive.remember("its successor", agent="a", key="replaced")
    hive.forget(ids[3])
    hive.remember("new", agent="a")
    with pytest.raises(Conflict, match="other filters"):
        hive.forget_many(kinds=["learning"], preview_token=preview.preview_token)
    with pytest.raises(InvalidArgument, match="preview_token"):
        hive.forget_many(agent="a", preview_token="1 OR 1=1")
    assert (preview.forgotten, hive.forget_many(agent="a", preview_token=preview.preview_token).forgotten) == (4, 1)
    assert sorted(contents(hive.export_memories())) == ["edited", "its successor", "new", "replaced"]


def test_a_prune_takes_only_what_its_dry_run_counted(hive, clock):
    hive.update_settings(min_importance=3)
    hive.remember("counted", importance=1)
    raised = hive.remember("raised", importance=1).memory
    hive.remember("expires later", ttl=60)
    preview = hive.prune(dry_run=True)
    hive.update(raised.id, importance=9)
    hive.remember("new", importance=1)
    clock.advance(seconds=61)
    assert (preview.pruned, hive.prune(preview_token=preview.preview_token).pruned) == (2, 1)
    assert contents(hive.list(state="pruned")) == ["counted"]
    hive.update_settings(min_importance=10)
    with pytest.raises(Conflict, match="settings"):
        hive.prune(preview_token=preview.preview_token)
