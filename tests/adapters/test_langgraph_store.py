"""The LangGraph store against LangGraph's own InMemoryStore, and what that one lacks: queries, expiry and users."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from hived_client import InvalidArgument
from hived_client.adapters.langgraph import HivedStore

LABELS = ["a", "ab", "b ", "é/\n"]
KEYS = ["k", "k ", "K", "", "x" * 300]
SCALARS = [None, True, 1, 1.5, 2**70, "", " pad ", "é", "e\u0301", 'a\x00\n"b']
FILTERS = [
    None,
    {"n": 1},
    {"n": {"$gte": 1, "$lt": 3}},
    {"n": {"$gt": 0}, "v": {"$ne": None}},
    {"n": {"$lte": "1"}},
    {"v": {"$eq": "é"}},
    {"v": {"inner": 1}},
    {"v": [1, {"inner": 1}]},
    {"missing": None},
]


def random_op(rng):
    namespace = tuple(rng.choices(LABELS[: rng.randint(1, 4)], k=rng.randint(1, 3)))
    key, draw = rng.choice(KEYS[: rng.randint(1, 5)]), rng.random()
    if draw < 0.4:
        value = {"n": rng.randrange(4), "v": rng.choice([*SCALARS, {"inner": 1, "x": 2}, [1, {"inner": 1}]])}
        return PutOp(namespace, key, value, rng.choice([None, False, ["n"], ["nothing"]]))
    if draw < 0.5:
        return PutOp(namespace, key, None)
    if draw < 0.65:
        return GetOp(namespace, key)
    if draw < 0.9:
        return SearchOp(namespace[: rng.randrange(4)], rng.choice(FILTERS), rng.choice([0, 2, 100]), rng.randrange(2))
    paths = [tuple(rng.choices([*LABELS[:2], "*"], k=rng.randint(1, 2))) for _ in range(rng.randrange(3))]
    conditions = tuple(MatchCondition(rng.choice(["prefix", "suffix"]), path) for path in paths)
    return ListNamespacesOp(conditions, rng.choice([None, 1, 2]), rng.choice([2, 100]), rng.randrange(2))


def plain(result):
    if isinstance(result, list):
        return list(map(plain, result))
    return (result.namespace, result.key, result.value) if hasattr(result, "key") else result


@pytest.mark.parametrize("seed", range(5))
def test_it_behaves_as_the_in_memory_store_does(seed, hive):
    rng, ours, theirs = random.Random(seed), HivedStore(hive), InMemoryStore()
    born = {}
    for step in range(50):
        batch = [random_op(rng) for _ in range(rng.randint(1, 3))]
        # It goes on listing a namespace that is empty, or that was only read from. Stores on a database do not.
        # So it is filled afresh, with namespaces in the order of their oldest items that are still there.
        everything, theirs = theirs.search((), limit=1000), InMemoryStore()
        born = {place: born.get(place, step) for place in ((item.namespace, item.key) for item in everything)}
        for item in sorted(everything, key=lambda item: born[item.namespace, item.key]):
            theirs.put(item.namespace, item.key, item.value)
        batch.sort(key=lambda op: isinstance(op, GetOp))
        assert plain(ours.batch(batch)) == plain(theirs.batch(batch)), batch


async def test_a_query_ranks_the_indexed_fields_and_the_rest_follow(hive):
    store = HivedStore(hive, fields=["text"])
    await store.aput(("notes", "1"), "hidden", {"text": "Loves pizza and Italian food"}, index=False)
    await store.aput(("notes", "1"), "car", {"text": "Drives a blue car", "aside": "pizza Italian food"})
    await store.aput(("notes", "2"), "food", {"text": "Loves pizza and Italian food", "stars": 5})
    await store.aput(("other",), "food", {"text": "Loves pizza and Italian food"})
    best, *rest = await store.asearch(("notes",), query="Which Italian food do they love?")
    assert (best.key, best.value["stars"]) == ("food", 5) and best.score > 0
    assert [(item.key, item.score) for item in rest] == [("hidden", None), ("car", None)]
    assert await store.asearch(("notes",), query="Italian food", filter={"stars": {"$lt": 5}}) == []


def test_items_expire_unless_they_are_read(start_daemon):
    daemon = start_daemon()
    store = HivedStore(daemon.operator.client, ttl={"default_ttl": 10})
    for key in ("got", "found", "peeked", "for ever"):
        store.put(("n",), key, {"key": key})
    store.put(("n",), "for ever", {"key": "for ever"}, ttl=None)
    store.put(("short",), "lived", {}, ttl=60)
    store.put(("short",), "lived", {}, ttl=1)
    daemon.clock.advance(seconds=6 * 60)
    assert store.get(("n",), "got") and store.get(("n",), "peeked", refresh_ttl=False)
    assert store.search(("n",), filter={"key": "found"})
    daemon.clock.advance(seconds=6 * 60)
    assert [item.key for item in store.search((), refresh_ttl=False)] == ["got", "found", "for ever"]
    assert store.list_namespaces() == [("n",)]
    store.put(("short",), "lived", {})
    assert store.get(("short",), "lived").value == {}


def test_items_are_seen_by_no_other_user_and_no_plain_recall(hive):
    names = ["ana"]
    store = HivedStore(hive, user=lambda: names[-1])
    for each in (store, HivedStore(hive)):
        each.put(("notes",), "diet", {"text": "Allergic to peanuts"})
    assert not hive.recall("Allergic to peanuts").payload
    assert "peanuts" in hive.recall("Allergic to peanuts", user="ana").payload
    names.append("ben")
    assert store.search((), query="peanuts") == store.list_namespaces() == [] and not store.get(("notes",), "diet")
    store.delete(("notes",), "diet")
    assert len(list(hive.list())) == 2
    names.append(None)
    with pytest.raises(InvalidArgument, match="user"):
        store.search(())


def test_racing_writers_leave_one_whole_value(hive):
    store = HivedStore(hive, fields=["text"])
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: store.put(("n",), "k", {"text": f"t{n % 2}", "n": n}), range(18)))
    (item,) = store.search(())
    assert item.value["text"] == f"t{item.value['n'] % 2}"


def test_a_credential_is_masked_and_a_value_too_large_is_refused(hive):
    store = HivedStore(hive)
    store.put(("n",), "k", {"url": "postgres://app:hunter2@db/shop", "n": 1})
    with pytest.raises(InvalidArgument, match="content"):
        store.put(("n",), "k", {"text": "x" * 40_000})
    assert store.get(("n",), "k").value == {"url": "postgres://app:[MASKED]@db/shop", "n": 1}
    store.put(deepest := ("token", "abc123XYZ789def456", *"a" * 24), "k", {"a": "b"}, index=["a"], ttl=1)
    assert store.list_namespaces(prefix=("token",)) == [deepest]
