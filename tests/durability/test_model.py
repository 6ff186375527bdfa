"""Seeded random operations, restarts and jumps in time, against a plain dictionary."""

import random
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import pytest

from hived.store import memories
from hived_client import Conflict, NotFound

NEVER = 10**9
TEXTS = [f"job {number}" for number in range(6)]


@dataclass(frozen=True)
class Entry:
    """Times are whole days."""

    content: str
    agent: str
    key: str
    importance: int
    expiry: int
    used: int
    history: object
    state: str = "current"

    @property
    def slot(self):
        return self.agent, self.key, "" if self.key else self.content


class Run:
    """Each step is made on the daemon and on the model, which holds what every id should be."""

    def __init__(self, start, seed):
        self.start, self.random = start, random.Random(seed)
        self.served, self.model, self.day = start(), {}, 0

    @property
    def hive(self):
        return self.served.operator.client

    def steps(self, count):
        weights = {
            self.remember: 40,
            self.update: 12,
            self.forget: 6,
            self.forget_agent: 1,
            self.wait: 8,
            self.prune: 6,
            self.restore: 8,
            self.compact: 1,
            self.restart: 1.5,
        }
        for step in self.random.choices(list(weights), list(weights.values()), k=count):
            step()
            self.check()

    def visible(self, *states):
        return {
            id: entry
            for id, entry in self.model.items()
            if entry.state in (states or [entry.state]) and entry.expiry > self.day
        }

    def pick(self, *states):
        return self.random.choice([*self.visible(*states)] or ["absent"])

    def occupant(self, slot):
        return next((id for id, entry in self.model.items() if (entry.state, entry.slot) == ("current", slot)), None)

    def change(self, id, **fields):
        self.model[id] = replace(self.model[id], **fields)

    def remember(self):
        choose = self.random.choice
        content, agent, key, importance = choose(TEXTS), choose("ab"), choose(["", "k", "l"]), choose([2, 5])
        days = choose([None, None, 30, 300])
        named = self.pick("current") if self.visible("current") and self.random.random() < 0.2 else None
        ttl = days and days * 86_400 - 43_200
        reply = self.hive.remember(content, agent=agent, key=key, importance=importance, ttl=ttl, supersedes=named)

        new = Entry(content, agent, key, importance, self.day + days if days else NEVER, self.day, object())
        held = self.occupant(new.slot)
        if held and held not in self.visible():
            self.change(held, state="pruned")
            held = None
        assert reply.duplicate == (held is not None and self.model[held].content == content)
        if reply.duplicate:
            assert reply.memory.id == held
            old = self.model[held]
            new = replace(old, importance=max(old.importance, importance), expiry=max(old.expiry, new.expiry))
        self.model[reply.memory.id] = replace(new, used=self.day)
        for replaced in {named, held} - {None, reply.memory.id}:
            for id in self.versions(replaced):
                self.change(id, state="superseded", history=new.history)

    def versions(self, id):
        return [other for other, entry in self.model.items() if entry.history is self.model[id].history]

    def moving_in(self, id, entry):
        """What making `entry` current should raise. An expired memory in its way is pruned."""
        if id == "absent":
            return pytest.raises(NotFound)
        held = self.occupant(entry.slot)
        if held not in (None, id):
            if held in self.visible():
                return pytest.raises(Conflict)
            self.change(held, state="pruned")
        return nullcontext()

    def update(self):
        id, (field, values) = self.pick("current"), self.random.choice([("content", TEXTS), ("agent", "ab")])
        changes, old = {field: self.random.choice(values)}, self.model.get(id)
        with self.moving_in(id, old and replace(old, **changes)):
            self.hive.update(id, **changes)
            self.change(id, used=self.day, **changes)
            if self.model[id].content != old.content:
                [former] = {version.id for version in self.hive.history(id)} - self.model.keys()
                self.model[former] = replace(old, state="superseded")

    def restore(self):
        id = self.random.choice([id for id, entry in self.model.items() if entry.state == "pruned"] or ["absent"])
        with self.moving_in(id, entry := self.model.get(id)):
            self.hive.restore(id)
            self.change(id, state="current", used=self.day, expiry=entry.expiry if entry.expiry > self.day else NEVER)

    def erase(self, ids):
        gone = {version for id in ids for version in self.versions(id)}
        self.model = {id: entry for id, entry in self.model.items() if id not in gone}
        return len(gone)

    def forget(self):
        if (id := self.pick("current", "pruned")) != "absent":
            assert self.hive.forget(id).forgotten == self.erase([id])

    def forget_agent(self):
        # Alone in its history, so that the model need not know which version replaced which.
        ids = [
            result.memory.id for result in self.hive.remember_batch({"content": t, "agent": "c"} for t in TEXTS).results
        ]
        assert self.hive.forget_many(agent="c").forgotten == len(ids)

    def wait(self):
        days = self.random.choice([10, 20, 100])
        self.served.clock.advance(days=days)
        self.day += days

    def prune(self):
        due = [
            id
            for id, entry in self.model.items()
            if entry.state == "current"
            and (entry.expiry <= self.day or self.day - entry.used >= (90 if entry.importance < 4 else 365))
        ]
        for id in due:
            self.change(id, state="pruned")
        lapsed = {id: entry.state for id, entry in self.model.items() if self.day - entry.expiry >= 30}
        erased = self.erase([id for id, state in lapsed.items() if state != "superseded"])
        erased += sum(bool(self.model.pop(id, None)) for id in lapsed)
        reply = self.hive.prune()
        assert (reply.pruned, reply.erased) == (len(due), erased)

    def compact(self):
        self.hive.compact()

    def restart(self):
        self.served.stop()
        self.served = self.start(clock=self.served.clock)

    def check(self):
        def seen(entries):
            return {id: (e.content, e.agent, e.key, e.importance, e.state) for id, e in entries}

        assert seen((memory.id, memory) for memory in self.hive.export_memories()) == seen(self.visible().items())
        # With no budget nothing is delivered, so nothing counts as used.
        explained = self.hive.recall("job 0", budget=0, explain=True).explanation
        current = self.visible("current")
        assert explained.searched == len(current)
        for candidate in explained.candidates:
            entry = current[candidate.id]
            assert candidate.entry.startswith(f"[learning {entry.agent} ")
            assert candidate.entry.endswith(entry.content)


@pytest.mark.parametrize("seed", range(2))
def test_the_daemon_behaves_as_a_dictionary_would(start, new_store, seed):
    Run(partial(start, store=new_store()), seed).steps(250)


def test_the_check_catches_a_lost_write(start, monkeypatch):
    run, save = Run(start, 0), memories.save
    run.steps(5)
    monkeypatch.setattr(memories, "save", lambda sql, org, rows, *rest: save(sql, org, list(rows)[:-1], *rest))
    run.remember()
    with pytest.raises(AssertionError):
        run.check()
