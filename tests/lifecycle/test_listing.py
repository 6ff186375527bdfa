"""Lists and forgetting."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from hived_client import InvalidArgument, NotFound
from tests.lifecycle.support import contents, fill, recalled

AGENTS = ["ci_bot", "ci-bot", "ci_bot2", "CI_BOT", "%", "ci bot", ""]


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


@pytest.mark.parametrize("agent", ["ci_bot", "%"])
def test_a_name_matches_exactly(hive, agent):
    hive.remember_batch({"content": "The build cache is stale.", "agent": name} for name in AGENTS)
    assert [memory.agent for memory in hive.list(agent=agent)] == [agent]
    assert [memory.agent for memory in hive.recall("stale build cache", scope="agent", agent=agent).memories] == [agent]
    assert hive.forget_many(agent=agent).forgotten == 1
    assert {memory.agent for memory in hive.list()} == set(AGENTS) - {agent}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"source_ref": "p"}, "ba"),
        ({"session": "s"}, "b"),
        ({"key": "k"}, "c"),
        ({"kinds": ["error", "command"]}, "ca"),
        ({"min_importance": 5}, "cb"),
        ({"max_importance": 5}, "ba"),
        ({"start_time": day(2), "end_time": day(3)}, "b"),
        ({"contains": "ÉTÉ"}, "a"),
        ({"contains": "%"}, "c"),
        ({"source_ref": "p", "kinds": ["error"]}, "a"),
    ],
    ids=str,
)
def test_lists_and_bulk_forgets_share_their_filters(hive, filters, expected):
    hive.remember("a été", kind="error", importance=2, source_ref="p", create_time=day(1))
    hive.remember("b", source_ref="p", session="s", create_time=day(2))
    hive.remember("c 100%", kind="command", importance=9, key="k", create_time=day(3))
    assert "".join(memory.content[0] for memory in hive.list(page_size=1, **filters)) == expected
    assert hive.forget_many(dry_run=True, **filters).forgotten == len(expected)
    assert hive.forget_many(**filters).forgotten == len(expected)
    assert {memory.content[0] for memory in hive.list()} == set("abc") - set(expected)


def test_a_list_of_ten_thousand_gives_each_once_while_others_write(hive):
    ids = fill(hive, 10_000)
    listed, writes = [], []
    with ThreadPoolExecutor(2) as pool:
        for memory in hive.list(page_size=500):
            listed.append(memory.id)
            if len(listed) % 500 == 1:
                writes.append(pool.submit(hive.remember, f"job {len(listed)} is new"))
                writes.append(pool.submit(hive.remember, f"job {len(listed)} ran"))
                writes.append(pool.submit(hive.update, ids[-len(listed)], importance=9))
    assert all(write.result() for write in writes)
    assert listed == ids[::-1]


def test_a_page_of_long_memories_fits_a_clients_default_limit(hive):
    hive.import_memories({"content": f"{number}" + "😀" * 8_000, "state": "superseded"} for number in range(140))
    assert hive.call("Export", {"page_size": 1_000}).ByteSize() < 4 << 20
    assert len(list(hive.export_memories())) == 140


def test_a_made_up_page_token_is_refused(hive):
    with pytest.raises(InvalidArgument, match="page_token"):
        hive.call("List", {"page_token": "1 OR 1=1"})


@pytest.mark.parametrize("request_", [{}, {"dry_run": True}, {"min_importance": 1}])
def test_a_bulk_forget_needs_a_filter(hive, request_):
    hive.remember("kept")
    with pytest.raises(InvalidArgument, match="filter"):
        hive.call("ForgetMany", request_)
    assert contents(hive.list()) == ["kept"]


@pytest.mark.parametrize("field", ["user", "agent", "source_ref", "session", "key", "contains"])
@pytest.mark.parametrize("blank", ["", " "])
def test_a_bulk_forget_refuses_an_empty_filter_by_name(hive, field, blank):
    hive.remember("kept", kind="context")
    with pytest.raises(InvalidArgument, match=f"^{field}: is empty"):
        hive.call("ForgetMany", {field: blank, "kinds": ["context"]})
    assert contents(hive.list()) == ["kept"]


@pytest.mark.parametrize("empty", [{"kinds": []}, {"metadata": {}}, {"user": None}], ids=str)
def test_empty_filters_that_protobuf_cannot_carry_are_refused_before_it(org, empty):
    org.client.remember("kept", agent="a")
    refusal = org.http("POST", "/v1/memories:forget", json={"agent": "a", **empty}).json()["error"]["message"]
    with pytest.raises(InvalidArgument, match=refusal):
        org.client.forget_many(agent="a", **empty)
    assert refusal.startswith(*empty) and contents(org.client.list()) == ["kept"]


def test_contains_finds_accents_however_they_are_spelt(hive):
    spellings = ["Ren\xe9e M\xfcller", "Rene\u0301e Mu\u0308ller", "Ren\xe9e Mu\u0308ller"]
    hive.remember_batch({"content": f"{number}\0 {name} called."} for number, name in enumerate(spellings))
    hive.remember("Renee Muller called.")
    assert [hive.forget_many(contains=name.upper(), dry_run=True).forgotten for name in spellings] == [3, 3, 3]


def test_forgetting_a_session_takes_what_it_restated(hive):
    for session in ("first", "second", "third", "second"):
        hive.remember("The door code changes monthly.", session=session)
    hive.remember("Only the first said this.", session="first")
    assert hive.forget_many(session="fourth").forgotten == 0
    assert hive.forget_many(session="third").forgotten == 1
    assert contents(hive.list()) == ["Only the first said this."]


def test_a_metadata_filter_needs_every_pair_exactly(hive):
    for content, metadata in {
        "both": {"a": "1", 'b"%': "é\n\\"},
        "one": {"a": "1"},
        "longer": {"a": "12", "ba": "1"},
        "inside": {"c": ',"a":"1"', ',"a': "1"},
    }.items():
        hive.remember(content, metadata=metadata)
    assert contents(hive.list(metadata={"a": "1"})) == ["one", "both"]
    assert contents(hive.export_memories(metadata={"a": "1", 'b"%': "é\n\\"})) == ["both"]
    counted = hive.call("List", {"metadata": {"a": "1"}, "page_size": 1, "count": True})
    assert (len(counted.memories), counted.total_size) == (1, 2)
    assert hive.forget_many(metadata={"a": "12"}).forgotten == 1


def test_forgetting_takes_the_history_from_every_read(hive):
    fields = {"key": "pager", "source_ref": "ops"}
    first = hive.remember("Page Ana when the disk fills.", **fields).memory
    last = hive.remember("Page Ben when the disk fills.", **fields).memory
    hive.update(last.id, content="Page Cy when the disk fills.", importance=10)
    assert hive.forget(last.id).forgotten == 3
    assert not [*hive.export_memories(), *hive.resume_handoff("ops").memories, *recalled(hive, "whom to page?")]
    assert not hive.remember("Page Dee when the disk fills.").similar
    for memory in (first, last):
        for call in (hive.get, hive.forget, hive.restore):
            with pytest.raises(NotFound):
                call(memory.id)


def test_forgetting_an_old_version_leaves_the_later_ones(hive):
    ids = [hive.remember(content, key="k").memory.id for content in "abcd"]
    assert hive.forget(ids[1]).forgotten == 2
    assert contents(hive.history(ids[3])) == ["d", "c"]


def test_what_was_forgotten_can_be_remembered_again(hive):
    text = "The VPN needs the hardware token."
    hive.forget(hive.remember(text).memory.id)
    assert not hive.remember(text).duplicate
    assert recalled(hive, "what does the VPN need?") == [text]


def test_hidden_memories_can_be_forgotten(hive, clock):
    pruned, expired = (hive.remember(text, ttl=ttl, agent="a").memory for text, ttl in (("a", 60), ("b", 600)))
    clock.advance(seconds=61)
    hive.prune()
    clock.advance(seconds=600)
    assert hive.forget(expired.id).forgotten == 1
    assert hive.forget_many(agent="a").forgotten == 1
    with pytest.raises(NotFound):
        hive.get(pruned.id)
