"""Seeded random calls: none under a bound key returns, counts or changes another user's memories.

Each user's texts and names hold a word that is theirs alone, so a reply that has the word has leaked.
"""

import random

import pytest

from hived.api import OPERATIONS
from hived.memories import versions
from hived_client import Conflict, InvalidArgument, NotFound, PermissionDenied

WORDS = {"ada": "zanzibar", "bo": "timbuktu", "": "anywhere"}
FACTS = ("lives in {}", "moved the mail relay to {}", "wants parcels sent to {}", "wants parcels kept in {}")
REFUSALS = (Conflict, InvalidArgument, NotFound, PermissionDenied)
RECALLS = ("Recall", "RecallBatch", "BuildContext", "ResumeHandoff")
# Every call that a contributor may make on memories, so that a new one is tried without being named here.
CALLS = [
    name
    for name, operation in OPERATIONS.items()
    if operation.role in ("viewer", "contributor")
    and not operation.descriptor.client_streaming
    and (operation.descriptor.containing_service.name in ("MemoryService", "SessionService") or name in RECALLS)
] + ["GetStats"]


class World:
    def __init__(self, hive, seed):
        self.hive, self.random = hive, random.Random(seed)
        keys = {user: hive.create_key("contributor", user=user).api_key for user in ("ada", "bo")}
        self.clients = {user: hive.with_options(api_key=key) for user, key in keys.items()}
        for user in [*WORDS] * 6:
            hive.remember(self.text(user), user=user, agent=WORDS[user], **self.labels())
        self.stored = list(hive.export_memories())

    def text(self, user):
        return f"The customer {self.random.choice(FACTS).format(WORDS[user])}."

    def labels(self):
        choose = self.random.choice
        kinds = ["learning", "handoff", "preference"]
        return {"key": choose(["", "k"]), "kind": choose(kinds), "importance": choose([5, 10]), "source_ref": "shop"}

    def request(self, descriptor, user):
        """Some of a message's fields, with anyone's ids and names in them. What it writes holds only its own word."""
        choose = self.random.choice
        values = self.labels() | {
            "content": self.text(user),
            "q": self.text(choose([*WORDS])),
            "user": choose(["ada", "bo", user]),
            **{name: choose(self.stored).id for name in ("id", "supersedes", "history_id", "superseded_by")},
            "state": choose(["current", "superseded"]),
            "contains": "customer",
            "session": "run",
            "request_id": str(self.random.randrange(20)),
            "profile_budget": 300,
            "rules_budget": 300,
            "messages": [{"role": "user", "content": f"Remember that I live in {WORDS[user]}."}],
            **dict.fromkeys(("explain", "count", "dry_run", "include_shared", "as_recalled"), True),
        }
        needed = {"content", "q", "messages"} | ({"id"} if descriptor.name != "Memory" else set())
        needed |= {"ResumeHandoffRequest": {"source_ref"}, "SupersedeRequest": {"supersedes"}}.get(
            descriptor.name, set()
        )
        request = {}
        for field in descriptor.fields:
            if field.name in ("memories", "requests"):
                request[field.name] = [self.request(field.message_type, user)]
            elif field.name in values and (field.name in needed or self.random.random() < 0.3):
                request[field.name] = values[field.name]
        return request

    def call(self, client, name, request):
        try:
            return client.call(name, request)
        except REFUSALS as refusal:
            return refusal

    def step_under_a_bound_key(self):
        user, name = self.random.choice([*self.clients]), self.random.choice([*CALLS, "Remember", "Remember"])
        request = self.request(OPERATIONS[name].request_type.DESCRIPTOR, user)
        before, reply = self.stored, self.call(self.clients[user], name, request)
        self.stored = list(self.hive.export_memories())
        assert [m for m in self.stored if m.user != user] == [m for m in before if m.user != user], (name, request)
        self.check(reply, user, name, request)
        own = [memory for memory in before if memory.user == user]
        seen = [memory for memory in before if memory.user in ("", user)]
        current = sum(memory.state == "current" for memory in seen)
        assert getattr(reply, "forgotten", 0) <= len(own) or "request_id" in request
        assert getattr(reply, "total_size", 0) <= len(seen)
        if name == "GetStats":
            assert (reply.memories, reply.superseded) == (current, len(seen) - current)
            assert {*reply.users} <= {user} and reply.org.writes_this_month == reply.cached_embeddings == 0
        if hasattr(reply, "explanation"):
            assert reply.explanation.searched <= current
        return name, not isinstance(reply, Exception)

    def recall_under_the_owners_key(self):
        name = self.random.choice(RECALLS)
        request = self.request(OPERATIONS[name].request_type.DESCRIPTOR, "ada")
        [asked] = request.get("requests", [request])
        self.check(self.call(self.hive, name, request), asked.get("user", ""), name, request)

    def check(self, reply, user, name, request):
        others = [memory for memory in self.stored if memory.user not in ("", user)]
        # An import keeps whatever ids it is given as a link, and the caller knew those.
        given = {link for m in self.stored if m.user == user for link in (m.superseded_by, m.history_id)}
        secrets = {WORDS[memory.user] for memory in others} | {memory.id for memory in others} - given
        assert not [secret for secret in secrets if secret in str(reply)], (name, request)


@pytest.mark.parametrize("seed", range(2))
def test_no_call_crosses_from_one_user_to_another(hive, seed):
    world, answered = World(hive, seed), set()
    for _ in range(250):
        name, was_answered = world.step_under_a_bound_key()
        answered |= {name} if was_answered else set()
        if world.random.random() < 0.3:
            world.recall_under_the_owners_key()
    assert len(answered) >= len(CALLS) - 1


def test_the_check_catches_a_call_that_ignores_the_binding(hive, monkeypatch):
    changeable = versions.changeable
    monkeypatch.setattr(versions, "changeable", lambda ledger, id, _, *a, **k: changeable(ledger, id, None, *a, **k))
    world = World(hive, 0)
    with pytest.raises(AssertionError):
        for _ in range(250):
            world.step_under_a_bound_key()
