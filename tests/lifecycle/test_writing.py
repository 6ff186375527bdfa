"""Fields, validation, masking, batches and request ids."""

from datetime import UTC, datetime, timedelta

import pytest

from hived.domain.clock import to_datetime
from hived.domain.masking import MARKER
from hived.domain.memory import MAX_CONTENT_BYTES
from hived_client import InvalidArgument, NotFound, Unavailable
from tests.lifecycle.support import at_once, contents, recalled

URL = "postgres://app:hunter2@db/x"


def test_a_memory_has_defaults_and_can_be_read_straight_after_its_write(hive, clock):
    memory = hive.remember("The staging database listens on port 6543.").memory
    assert (memory.kind, memory.importance, memory.state, memory.history_id) == ("learning", 5, "current", memory.id)
    assert abs(memory.create_time.ToMicroseconds() - clock()) < 60e6
    assert not memory.HasField("expire_time")
    assert hive.get(memory.id) == memory
    assert hive.recall("which port is the staging db on?").memory_ids == [memory.id]


def test_every_field_is_kept(hive):
    stated = datetime(2024, 2, 29, 12, 0, 0, 123456, UTC)
    fields = {"kind": "decision", "importance": 8, "agent": "db-1", "source_ref": "shop", "session": "s", "key": "k"}
    metadata = {"verification": "verified", "": "", "naïve": "a\0b"}
    memory = hive.get(hive.remember(" Use UTC. \n", metadata=metadata, create_time=stated, **fields).memory.id)
    assert {name: getattr(memory, name) for name in fields} == fields
    assert (memory.content, memory.metadata, memory.create_time.ToDatetime(UTC)) == (" Use UTC. \n", metadata, stated)


@pytest.mark.parametrize("alone", [True, False])
def test_odd_text_is_stored_as_it_is(hive, alone):
    texts = ["a\0b", "'); DROP TABLE memories; --", "NULL", "nan", "?", "\\x00 $1", "😀 磁盘已满", "é" * 16_384]
    if alone:
        for text in texts:
            hive.remember(text)
    else:
        hive.remember_batch({"content": text} for text in texts)
    assert contents(hive.export_memories()) == texts


@pytest.mark.parametrize("year", [1, 1970])
def test_the_earliest_times_can_be_stored_and_recalled(hive, year):
    hive.remember("The calendar starts here.", create_time=datetime(year, 1, 1, tzinfo=UTC))
    assert f"{year:04}-01-01" in hive.recall("where does the calendar start?").payload


@pytest.mark.parametrize(
    ("field", "time"), [("write_time", "2023-12-31"), ("write_time", "2999-01-01"), ("prune_time", "2999-01-01")]
)
def test_an_import_refuses_times_that_cannot_be(org, field, time):
    memory = {"content": "c", "state": "pruned", "create_time": "2024-01-01T00:00:00Z", field: f"{time}T00:00:00Z"}
    reply = org.http("POST", "/v1/memories:import", json={"memories": [memory]})
    assert reply.json()["error"]["message"].startswith(f"memories[0].{field}")


def test_an_edit_of_a_memory_from_a_clock_that_runs_ahead_still_imports(hive, daemon, clock):
    memory = hive.remember("one", create_time=to_datetime(clock()) + timedelta(hours=1)).memory
    hive.update(memory.id, content="two")
    assert daemon.new_org().client.import_memories(hive.export_memories()).imported == 2


def test_a_duplicate_that_is_spelt_with_fewer_characters_leaves_the_entry_whole(hive):
    hive.remember("      The cafe\u0301 printer is on port 9100")
    assert hive.remember("The café printer is on port 9100").duplicate
    assert hive.recall("printer port").payload.endswith("port 9100")


@pytest.mark.parametrize(
    ("field", "body"),
    [
        ("content", {"content": ""}),
        ("content", {"content": " \n"}),
        ("content", {"content": "é" * (MAX_CONTENT_BYTES // 2 + 1)}),
        ("kind", {"kind": "insight"}),
        ("importance", {"importance": 0}),
        ("importance", {"importance": 11}),
        ("improtance", {"improtance": 3}),
        ("agent", {"agent": "two\nlines"}),
        ("key", {"key": "k" * 257}),
        ("metadata", {"metadata": dict.fromkeys(map(str, range(33)), "")}),
        ("metadata.verification", {"metadata": {"verification": "sure"}}),
        ("ttl", {"ttl": "-1s"}),
        ("ttl", {"ttl": "1s", "expireTime": "2999-01-01T00:00:00Z"}),
        ("expire_time", {"importance": 10, "ttl": "60s"}),
        ("create_time", {"createTime": "2999-01-01T00:00:00Z"}),
        ("supersedes", {"supersedes": "not an id"}),
        ("request_id", {"requestId": "r" * 257}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_field_is_refused_by_name(org, field, body):
    reply = org.http("POST", "/v1/remember", json={"content": "Fine."} | body)
    assert reply.status_code == 400
    assert field in reply.text
    assert not list(org.client.list())


@pytest.mark.parametrize(
    ("error", "message", "bad"),
    [
        (InvalidArgument, r"memories\[2\]\.kind", {"content": "c", "kind": "nope"}),
        (NotFound, "supersedes", {"content": "c", "supersedes": "absent"}),
        (Unavailable, "embedding model failed", {"content": "poison"}),
    ],
)
def test_a_batch_is_all_or_nothing(hive, error, message, bad):
    hive.remember("The proxy is on port 3128.", key="proxy")
    with pytest.raises(error, match=message):
        hive.remember_batch([{"content": "The proxy is on port 8080.", "key": "proxy"}, {"content": "b"}, bad])
    assert contents(hive.export_memories()) == recalled(hive, "proxy port") == ["The proxy is on port 3128."]
    assert hive.get_stats().org.writes_this_month == 1


def test_a_refused_write_harms_none_that_share_its_commit(hive):
    def write(number):
        try:
            return hive.remember(f"job {number}", supersedes="absent" if number % 2 else None).memory.content
        except NotFound:
            return None

    stored = [content for content in at_once(write, range(40)) if content]
    assert stored == [f"job {number}" for number in range(0, 40, 2)]
    assert sorted(contents(hive.list())) == sorted(stored)


def test_a_failed_embedding_leaves_an_update_undone(hive):
    memory = hive.remember("Backups run at midnight.").memory
    with pytest.raises(Unavailable):
        hive.update(memory.id, content="poison", importance=9)
    assert list(hive.export_memories()) == [memory]
    assert recalled(hive, "when do backups run?") == [memory.content]


@pytest.mark.parametrize("field", ["user", "agent", "source_ref", "session", "key"])
def test_names_are_stored_as_given_or_refused(hive, field):
    names = ["k8s/secret:db-01", "k8s/secret:db-02", "user-token:7f3a9c21", "user-token:b81d44e0"]
    written = [hive.remember(str(number), **{field: f" {name}\n"}).memory for number, name in enumerate(names)]
    assert [getattr(memory, field) for memory in written] == names
    assert hive.forget_many(**{field: names[0]}).forgotten == 1
    assert contents(hive.list()) == ["3", "2", "1"]
    for refused in ({field: URL}, {"metadata": {URL: "x"}}):
        with pytest.raises(InvalidArgument, match=f"^{next(iter(refused))}: .*credential") as refusal:
            hive.remember("x", **refused)
        assert "hunter2" not in str(refusal.value)


def test_a_credential_is_masked_in_content_and_metadata_on_every_way_in(hive):
    reply = hive.remember(f"Connect with {URL}", agent="db", metadata={"dsn": URL})
    assert reply.masked
    assert reply.memory.content == f"Connect with postgres://app:{MARKER}@db/x"
    assert hive.update(reply.memory.id, content=f"Now use {URL}").masked
    assert hive.import_memories([{"content": f"Imported {URL}"}]).masked == 1
    assert contents(hive.list(agent="db")) == [f"Now use postgres://app:{MARKER}@db/x"]
    assert "hunter2" not in repr([*hive.export_memories(), hive.recall("postgres", explain=True)])


def test_hashes_uuids_and_paths_are_left_alone(hive):
    text = "9fceb02d0ae598e95dc970b74767f19372d61af8 550e8400-e29b-41d4-a716-446655440000 /etc/ssl/private/key.pem"
    reply = hive.remember(text)
    assert (reply.memory.content, reply.masked) == (text, [])


def test_masking_cannot_store_more_than_an_import_takes(hive):
    with pytest.raises(InvalidArgument, match="content"):
        hive.remember(f"{URL} ".ljust(MAX_CONTENT_BYTES, "x"))


def test_a_retry_does_not_undo_what_came_after_it(hive):
    first = hive.remember("The primary is db-1.", key="primary", ttl=3_600, request_id="r")
    hive.remember("The primary is db-2.", key="primary")
    retry = hive.remember("The primary is db-1.", key="primary", ttl=3_600, request_id="r")
    assert (retry.memory.id, retry.duplicate, retry.memory.state) == (first.memory.id, False, "superseded")
    assert contents(hive.list()) == ["The primary is db-2."]
    assert hive.get_stats().org.writes_this_month == 2


def test_a_retry_does_not_bring_back_what_was_forgotten(hive):
    batch = [{"content": "one"}, {"content": "two"}]
    first = hive.remember_batch(batch, request_id="r").results[0].memory
    hive.forget(first.id)
    gone, kept = (result.memory for result in hive.remember_batch(batch, request_id="r").results)
    assert (gone.id, gone.state, gone.content, kept.content) == (first.id, "forgotten", "", "two")
    assert contents(hive.list()) == ["two"]


def test_a_retried_update_or_forget_is_answered_as_before(hive):
    memory = hive.remember("one", agent="a").memory
    hive.update(memory.id, content="two", request_id="u")
    hive.update(memory.id, content="three")
    assert hive.update(memory.id, content="two", request_id="u").content == "three"
    assert [hive.forget(memory.id, request_id="f").forgotten for _ in range(2)] == [3, 3]
    hive.remember("four", agent="a")
    assert hive.forget_many(agent="a", request_id="m").forgotten == 1
    hive.remember("five", agent="a")
    assert hive.forget_many(agent="a", request_id="m").forgotten == 1
    assert contents(hive.list()) == ["five"]


def test_retries_that_race_are_done_once(hive):
    replies = at_once(lambda _: hive.remember("once", request_id="r"), range(10))
    assert {(reply.memory.id, reply.duplicate) for reply in replies} == {(replies[0].memory.id, False)}
    assert hive.get_stats().org.writes_this_month == 1


def test_a_request_id_serves_one_request_of_one_organisation_for_a_day(hive, daemon, clock):
    memory = hive.remember("one", request_id="r").memory
    hive.update(memory.id, importance=5, request_id="u")
    for different in (
        lambda: hive.remember("two", request_id="r"),
        lambda: hive.remember("one", ttl=60, request_id="r"),
        lambda: hive.update(memory.id, kind="learning", request_id="u"),
    ):
        with pytest.raises(InvalidArgument, match="request_id"):
            different()
    assert daemon.new_org().client.remember("two", request_id="r").memory.content == "two"
    clock.advance(days=1.1)
    daemon.run(daemon.owner.tidy())
    assert hive.remember("two", request_id="r").memory.content == "two"


def test_an_expired_memory_is_hidden_from_every_read_at_once(hive, clock):
    memory = hive.remember("The deploy freeze is on.", ttl=timedelta(hours=1), source_ref="shop").memory
    hive.remember("Gone already.", expire_time=to_datetime(clock()) - timedelta(seconds=1))
    assert recalled(hive, "is there a deploy freeze?") == contents(hive.list()) == [memory.content]
    clock.advance(seconds=3_600)
    assert not recalled(hive, "is there a deploy freeze?")
    assert not [*hive.list(), *hive.export_memories(), *hive.resume_handoff("shop").memories]
    assert hive.get_stats().memories == 0
    for read in (hive.get, lambda id: list(hive.history(id)), lambda id: hive.update(id, ttl=None)):
        with pytest.raises(NotFound):
            read(memory.id)
    assert not hive.remember(memory.content, source_ref="shop").duplicate
    assert recalled(hive, "is there a deploy freeze?") == [memory.content]
