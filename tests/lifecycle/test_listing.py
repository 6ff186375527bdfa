"""Lists, forgetting, and exports that import back."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from hived_client import InvalidArgument, NotFound
from tests.lifecycle.support import contents, fill, recalled

AGENTS = ["ci_bot", "ci-bot", "ci_bot2", "CI_BOT", "%", "ci_bot ", ""]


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


@pytest.mark.parametrize("request_", [{}, {"dry_run": True}, {"agent": "", "min_importance": 1}])
def test_a_bulk_forget_needs_a_filter(hive, request_):
    hive.remember("kept")
    with pytest.raises(InvalidArgument, match="filter"):
        hive.call("ForgetMany", request_)
    assert contents(hive.list()) == ["kept"]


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
    assert copy.import_memories(exported, dry_run=True).imported == len(exported) == 9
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
