"""Pruning, over years of injected time."""

from datetime import UTC, datetime

import pytest

from hived_client import Conflict, InvalidArgument, NotFound
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import contents, files_holding, fill, metric, recalled, without_background_jobs

FACT = "The mail relay is smtp.internal on port 2525."
QUESTION = "which mail relay do we use?"


def test_each_importance_lasts_its_own_time_and_critical_for_ever(hive, clock):
    hive.remember_batch({"content": f"job {level}", "importance": level} for level in range(1, 11))
    age = 0
    for days, lowest in [(89, 1), (91, 4), (364, 4), (366, 7), (1_825, 7), (1_827, 10), (7_300, 10)]:
        clock.advance(days=days - age)
        age = days
        hive.prune()
        assert sorted(memory.importance for memory in hive.list()) == list(range(lowest, 11))


@pytest.mark.parametrize(
    "use",
    [
        lambda hive, _: hive.recall(QUESTION),
        lambda hive, _: hive.recall_batch([QUESTION]),
        lambda hive, _: hive.build_context(QUESTION),
        lambda hive, _: hive.resume_handoff("mail"),
        lambda hive, _: hive.remember(FACT, source_ref="mail"),
        lambda hive, memory: hive.update(memory.id, session="later"),
    ],
    ids=["recall", "batch", "context", "handoff", "duplicate", "update"],
)
def test_use_starts_the_clock_again(hive, clock, use):
    memory = hive.remember(FACT, source_ref="mail").memory
    hive.remember("Invoices are sent on Fridays.")
    for _ in range(5):
        clock.advance(days=300)
        use(hive, memory)
        hive.prune()
    assert contents(hive.list()) == [FACT]
    clock.advance(days=366)
    assert hive.prune().reasons == {"unused": 1}


def test_reading_by_id_or_in_a_list_is_not_use(hive, clock):
    memory = hive.remember(FACT).memory
    clock.advance(days=366)
    assert [hive.get(memory.id)] == list(hive.list())
    assert hive.prune().pruned == 1


def test_an_old_statement_is_new_when_it_is_stored(hive):
    long_ago = datetime(2001, 1, 1, tzinfo=UTC)
    hive.import_memories([{"content": "imported", "create_time": long_ago, "importance": 1}])
    hive.remember("remembered", create_time=long_ago, importance=1)
    assert hive.prune().pruned == 0


def test_a_recall_writes_nothing_and_its_use_survives_a_restart(start_daemon):
    first = without_background_jobs(start_daemon())
    hive = first.operator.client
    hive.remember(FACT)
    first.clock.advance(days=300)
    size = first.owner.store.database.size_bytes()
    assert recalled(hive, QUESTION) == [FACT]
    assert first.owner.store.database.size_bytes() == size
    first.stop()
    first.clock.advance(days=300)
    assert start_daemon(clock=first.clock).operator.client.prune().pruned == 0


def test_a_dry_run_reports_what_the_real_one_does(hive, clock):
    hive.update_settings(min_importance=2)
    hive.remember("expired", ttl=90 * 86_400)
    hive.remember("unimportant", importance=1)
    hive.remember("unused", importance=3)
    hive.remember("kept")
    clock.advance(days=91)
    dry = hive.prune(dry_run=True)
    assert dry.reasons == {"expired": 1, "unimportant": 1, "unused": 1}
    assert not list(hive.list(state="pruned"))
    dry.ClearField("preview_token")
    assert hive.prune() == dry
    for pruned in (dry.sample, list(hive.list(state="pruned"))):
        assert len(pruned) == 3
        assert all(memory.prune_reason == memory.content for memory in pruned)
    stats = hive.get_stats()
    assert (stats.memories, stats.pruned, stats.kinds) == (1, 3, {"learning": 1})


def test_settings_belong_to_one_organisation(hive, daemon, clock):
    other = daemon.new_org().client
    settings = hive.update_settings(low_days=0, medium_days=7)
    assert (settings.min_importance, settings.low_days, settings.medium_days, settings.high_days) == (1, 0, 7, 1_826)
    for client in (hive, other):
        client.remember_batch([{"content": "low", "importance": 1}, {"content": "medium"}])
    clock.advance(days=100)
    daemon.run(daemon.owner.tidy())
    assert (contents(hive.list()), contents(other.list())) == (["low"], ["medium"])


@pytest.mark.parametrize("setting", [{"min_importance": 0}, {"min_importance": 11}, {"low_days": -1}])
def test_a_bad_setting_is_refused_by_name(hive, setting):
    with pytest.raises(InvalidArgument, match=next(iter(setting))):
        hive.update_settings(**setting)


def test_an_expired_memory_can_be_restored_for_thirty_days(hive, clock):
    memory = hive.remember(FACT, ttl=60).memory
    hive.remember("old", key="k")
    lost = hive.remember("new", key="k", ttl=60).memory
    clock.advance(seconds=61)
    hive.prune()
    clock.advance(days=29)
    hive.prune()
    assert not recalled(hive, QUESTION)
    with pytest.raises(Conflict, match="Restore it first"):
        hive.update(memory.id, importance=9)
    restored = hive.restore(memory.id)
    assert (restored.state, restored.prune_reason, restored.HasField("expire_time")) == ("current", "", False)
    assert hive.restore(memory.id) == restored
    clock.advance(days=364)
    hive.prune()
    assert contents(hive.export_memories()) == recalled(hive, QUESTION) == [FACT]
    with pytest.raises(NotFound):
        hive.restore(lost.id)


def test_what_goes_unused_is_archived_until_the_organisation_says_otherwise(hive, daemon, clock, capsys):
    kept, lost = (hive.remember(text).memory for text in (FACT, "Invoices are sent on Fridays."))
    clock.advance(days=400)
    before = metric(daemon, "hived_pruned_memories_total")
    assert hive.prune().pruned == 2 == metric(daemon, "hived_pruned_memories_total") - before
    assert "unused=2" in capsys.readouterr().out
    clock.advance(days=3_000)
    assert hive.prune().erased == 0
    assert hive.restore(kept.id).state == "current"
    hive.update_settings(archive_days=3_001)
    assert (hive.prune().erased, hive.get(lost.id).state) == (0, "pruned")
    clock.advance(days=1)
    assert hive.prune().erased == 1
    assert contents(hive.export_memories()) == [FACT]


def test_expired_text_shows_only_in_the_pruned_list_and_is_erased_in_every_state(start_daemon):
    served = without_background_jobs(start_daemon(encoder=Quick()))
    hive, ttl = served.operator.client, 86_400
    hive.remember("before", key="replaced")
    expiring = [hive.remember(f"zanzibar {key}", key=key, ttl=ttl).memory for key in ("left", "replaced", "rewritten")]
    expiring.append(hive.remember("zanzibar archived", importance=1, ttl=ttl).memory)
    hive.update_settings(min_importance=2)
    hive.prune()
    after = hive.remember("after", key="replaced").memory
    served.clock.advance(days=2)
    hive.remember("again", key="rewritten")
    for _ in ("before a pass", "after one"):
        reads = [*hive.export_memories(), *hive.list(), *hive.list(state="superseded"), *hive.history(after.id)]
        assert set(contents(reads)) == {"before", "after", "again"}
        for memory in expiring:
            with pytest.raises(NotFound):
                hive.get(memory.id)
        assert hive.prune().erased == 0
    assert sorted(contents(hive.list(state="pruned"))) == [f"zanzibar {w}" for w in ("archived", "left", "rewritten")]
    served.clock.advance(days=29)
    assert hive.prune().erased == 4
    hive.compact()
    assert not files_holding(served.data_dir, "zanzibar")
    assert contents(hive.history(after.id)) == ["after", "before"]


def test_a_write_that_has_expired_already_says_so(hive):
    past = datetime(2001, 1, 1, tzinfo=UTC)
    replies = hive.remember("a", expire_time=past).memory, hive.update(hive.remember("b").memory.id, expire_time=past)
    assert [(memory.state, memory.prune_reason) for memory in replies] == [("pruned", "expired")] * 2


def test_an_expiry_that_is_long_past_does_not_erase_what_the_write_replaced(hive):
    hive.remember("good", key="k")
    hive.remember("mistyped", key="k", expire_time=datetime(2001, 1, 1, tzinfo=UTC))
    assert hive.prune().erased == 1
    assert contents(hive.list(state="superseded")) == ["good"]


def test_restoring_never_makes_two_current_versions(hive, clock):
    pruned = hive.remember("v1", key="k", ttl=60).memory
    clock.advance(seconds=61)
    hive.prune()
    replaced = hive.remember("v2", key="k").memory
    current = hive.remember("v3", key="k").memory
    with pytest.raises(Conflict, match=current.id):
        hive.restore(pruned.id)
    with pytest.raises(Conflict, match="superseded"):
        hive.restore(replaced.id)


def test_a_large_pass_prunes_everything_that_is_due(start_daemon):
    served = without_background_jobs(start_daemon(encoder=Quick()))
    hive = served.operator.client
    fill(hive, 1_200, importance=2)
    hive.remember(FACT)
    served.clock.advance(days=91)
    assert hive.prune().pruned == 1_200
    assert not recalled(hive, "job 7 ran")
    assert recalled(hive, QUESTION) == [FACT]
