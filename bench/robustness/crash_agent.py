"""A writer in the crash trial, and the check of what it wrote.

Each writer keeps a plain dictionary of what it was told is stored. It has one call in flight at most, so after a crash
the store must equal that dictionary, with the last call either done whole or not at all.
"""

import random
import time
from contextlib import suppress

from hived_client import Client, Unavailable

# The versions under each key, oldest first.
Histories = dict[str, tuple[str, ...]]

_KEYS = 100


class Broken(Exception):
    """A guarantee did not hold."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Broken(complaint)


class Agent:
    """One writer, and what it knows."""

    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self.acknowledged: Histories = {}
        self.attempted: Histories = {}
        self.forgotten: list[str] = []
        self.calls = 0
        self._random = random.Random(f"{seed} {name}")

    def write_until_cut_off(self, hive: Client, rest_s: float) -> None:
        with suppress(Unavailable):
            while True:
                self.write(hive)
                time.sleep(rest_s)

    def write(self, hive: Client) -> None:
        before, choice = self.acknowledged, self._random.random()
        key = self._random.choice(sorted(before)) if before else ""
        if key and choice < 0.4:
            self.attempted = {other: versions for other, versions in before.items() if other != key}
            hive.forget_many(agent=self.name, key=key)
            self.forgotten += before[key]
        elif key and choice < 0.55:
            [memory] = hive.list(agent=self.name, key=key)
            self.attempted = before | {key: (*before[key], content := self._statement())}
            hive.update(memory.id, content=content)
        else:
            new = {
                f"k{n}": self._statement() for n in self._random.sample(range(_KEYS), self._random.choice((1, 1, 12)))
            }
            self.attempted = before | {key: (*before.get(key, ()), content) for key, content in new.items()}
            hive.remember_batch({"content": content, "key": key, "agent": self.name} for key, content in new.items())
        self.acknowledged = self.attempted
        self.calls += 1

    def check(self, hive: Client, stored: Histories) -> None:
        require(stored in (self.acknowledged, self.attempted), f"{self.name}: the store is not what was acknowledged")
        self.acknowledged = self.attempted = stored
        current = [versions[-1] for versions in stored.values()]
        replies = hive.recall_batch(
            [*current, "anything"], scope="agent", agent=self.name, explain=True, budget=100_000
        ).results
        require(replies[-1].explanation.searched == len(current), f"{self.name}: the index has other memories")
        for content, reply in zip(current, replies, strict=False):
            found = {memory.content: memory.id for memory in reply.memories}
            require(content in found and found.keys() <= set(current), f"{self.name}: recall disagrees on {content!r}")
            [own] = (candidate for candidate in reply.explanation.candidates if candidate.id == found[content])
            require(own.similarity > 0.95, f"{self.name}: {content!r} has another model's vector")

    def _statement(self) -> str:
        part = self._random.choice(("disk", "pump", "queue", "router", "ledger", "mirror"))
        return f"{part} zq{self._random.getrandbits(48):012x}7"
