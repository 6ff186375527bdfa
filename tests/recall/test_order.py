"""The order among relevant memories, and critical ones."""

from datetime import UTC, datetime, timedelta

from tests.recall.fixes import FIXES, contents

STATEMENT = "Restart the ingest worker to clear its stuck queue."


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def test_equals_go_resolution_first_then_important_then_new(hive):
    best_first = [
        {"kind": "resolution", "importance": 2, "create_time": ago(400)},
        {"kind": "context", "importance": 8, "create_time": ago(300)},
        {"kind": "command", "importance": 5, "create_time": ago(1)},
        {"kind": "learning", "importance": 5, "create_time": ago(200)},
    ]
    hive.remember_batch([{"content": STATEMENT, **best_first[n]} for n in (2, 3, 0, 1)])
    assert [m.kind for m in hive.recall("ingest queue is stuck").memories] == [m["kind"] for m in best_first]


def test_no_favour_lifts_an_irrelevant_memory_and_age_buries_no_relevant_one(hive):
    hive.remember(STATEMENT, importance=1, create_time=ago(3_000))
    hive.remember(FIXES["cert"], kind="resolution", importance=9, agent="web-01")
    assert contents(hive.recall("ingest queue is stuck", agent="web-01")) == [STATEMENT]


def test_a_changed_fact_comes_before_its_older_form_and_both_are_dated(fixes):
    old, new = "The billing API listens on port 8443.", "The billing API now listens on port 9443 since the migration."
    fixes.remember(old, create_time=datetime(2026, 1, 5, tzinfo=UTC))
    fixes.remember(new, create_time=datetime(2026, 2, 6, tzinfo=UTC))
    payload = fixes.recall("which port does the billing API listen on?").payload
    matches = [line for line in payload.splitlines() if " later] " not in line]
    assert matches[:2] == [f"[learning 2026-02-06] {new}", f"[learning 2026-01-05] {old}"]
    assert contents(fixes.recall("billing API port 8443"))[0] == old


def test_a_host_named_only_in_agent_is_found_and_comes_first(fixes):
    fixes.remember("Runs Ubuntu 22.04 with nginx 1.24.", agent="web-02")
    fixes.remember("Runs Ubuntu 24.04 with nginx 1.26.", agent="web-01", importance=9)
    for question in ("what does web-02 run?", "which Ubuntu and nginx version is on web-02", "web-02"):
        assert fixes.recall(question).memories[0].agent == "web-02", question
    assert [m.agent for m in fixes.recall("Ubuntu nginx version", agent="web-02").memories][:2] == ["web-02", "web-01"]


def crowd(hive, size):
    notes = [
        f"Nightly backup job {1_000 + n} of the orders database failed after {n % 50} minutes" for n in range(size)
    ]
    hive.remember_batch([{"content": note} for note in notes])
    return notes


def test_a_crowd_of_repeats_is_moved_down_not_dropped(hive):
    useful = "Orders backups stopped failing once the dump had its own scratch volume."
    hive.remember(useful)
    crowd(hive, 400)
    shown = contents(hive.recall("nightly backup job of the orders database failed"))
    assert useful in shown[:6]
    assert len(shown) > 30


def test_a_repeat_that_the_question_identifies_is_not_moved(hive):
    notes = [f"Deploy of build r{n}x7 to the staging cluster finished" for n in range(100, 160)]
    hive.remember_batch([{"content": note} for note in [*notes, "Deploys to the staging cluster need a ticket."]])
    named = notes[10:16]
    question = "deploy to staging of " + " ".join(note.split()[3] for note in named)
    assert set(contents(hive.recall(question))[:6]) == set(named)


RULE = "Never restart the primary during trading hours."


def test_a_critical_memory_is_in_every_recall_that_admits_it(fixes):
    fixes.remember(RULE, importance=10)
    for options in ({}, {"scope": "agent", "agent": "web-01"}, {"source_ref": "shop"}, {"agent": "web-01"}):
        assert contents(fixes.recall("banana bread recipe", **options)) == [RULE]
    assert contents(fixes.recall("renew the TLS certificate")) == [RULE, FIXES["cert"]]
    assert contents(fixes.recall("may I restart the primary?")).count(RULE) == 1
    for options in ({"omit_critical": True}, {"kinds": ["error"]}, {"scope": "knowledge_base"}, {"end_time": ago(1)}):
        assert fixes.recall("banana bread recipe", **options).empty_reason == "nothing_relevant"


def test_anothers_critical_memory_competes_on_relevance(hive):
    hive.remember(RULE, importance=10, agent="db-01", source_ref="bank")
    assert contents(hive.recall("banana bread recipe")) == [RULE]
    assert not hive.recall("banana bread recipe", agent="web-01").payload
    assert not hive.recall("restart the primary", source_ref="shop").payload
    assert contents(hive.recall("restart the primary", agent="web-01")) == [RULE]
    assert not hive.recall("restart the primary", agent="web-01", scope="agent").payload


def test_critical_memories_go_first_in_half_the_budget_and_then_take_what_matches_leave(fixes):
    fixes.remember_batch(
        [{"content": f"House rule {n}: sign the visitors' book.", "importance": 10} for n in range(40)]
    )
    reply = fixes.recall("renew the TLS certificate", budget=200, explain=True)
    critical = [c for c in reply.explanation.candidates if c.reason == "critical"]
    assert FIXES["cert"] in contents(reply)
    assert 70 < sum(c.tokens + 1 for c in critical[: contents(reply).index(FIXES["cert"])]) - 1 <= 100
    assert 170 < reply.tokens <= 200
    assert reply.critical_omitted == 40 - len(critical)
    assert 170 < fixes.recall("banana bread recipe", budget=200).tokens <= 200


def test_a_critical_best_answer_is_not_lost_to_a_lesser_match(hive):
    best = "To renew the TLS certificate, " + "check the chain, " * 12 + "and reload nginx."
    hive.remember(best, importance=10)
    hive.remember("The TLS certificate is in /etc/ssl.")
    reply = hive.recall("how do I renew the TLS certificate?", budget=90)
    assert best in contents(reply) and reply.critical_omitted == 0


def test_a_forgotten_or_lowered_critical_memory_leaves(hive):
    first, second = (hive.remember(f"{RULE} ({n})", importance=10).memory.id for n in (1, 2))
    hive.forget(first)
    hive.update(second, importance=9)
    assert not hive.recall("banana bread recipe").payload
