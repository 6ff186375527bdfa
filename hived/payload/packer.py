"""Choosing entries, best first, so that the whole payload stays within its budget."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Generic, TypeVar

from hived.payload.tokens import TokenCounter

Item = TypeVar("Item")


class Packer(Generic[Item]):
    """Entries are joined by newlines, and none may start or end with white space."""

    def __init__(self, counter: TokenCounter, budget: int, most_entries: int = sys.maxsize) -> None:
        self._counter = counter
        self._budget = budget
        self._most_entries = most_entries
        self._used = -1  # The first entry needs no newline.
        self.chosen: dict[Item, int] = {}
        self.follows: dict[Item, Item] = {}  # For each item that was taken as a follower, the one that it follows.

    def offer(
        self,
        costed: Iterable[tuple[Item, int]],
        *,
        tokens: int = sys.maxsize,
        entries: int = sys.maxsize,
        followers: Mapping[Item, Sequence[Sequence[tuple[Item, int]]]] | None = None,
    ) -> None:
        """Takes each item that still fits, and skips the others. These items may take no more than is given here.

        `followers` gives some items chains of others, with their costs. Such an item is taken only with its chains, or
        at least their ends, which come directly after it.
        """
        used, chosen, count = self._used, self.chosen, len(self.chosen)
        limit, most = min(self._budget, used + 1 + tokens), count + entries
        full = min(most, self._most_entries)
        for item, cost in costed:
            if used + cost >= limit or item in chosen:
                continue
            if count >= full:
                break
            if followers and item in followers:
                used += self._take_group(item, cost, followers[item], limit - used, most - count)
                count = len(chosen)
            else:
                chosen[item] = cost
                used, count = used + cost + 1, count + 1
        self._used = used

    def _take_group(
        self, item: Item, cost: int, chains: Sequence[Sequence[tuple[Item, int]]], tokens: int, entries: int
    ) -> int:
        """Returns the tokens taken."""
        for only_ends in (False, True):
            group, size = {item: (cost, item)}, cost + 1
            for chain in chains:
                previous = item
                for follower, its_cost in chain[-1:] if only_ends else chain:
                    if follower not in self.chosen and follower not in group:
                        group[follower], size = (its_cost, previous), size + its_cost + 1
                    previous = follower
            if size <= tokens and len(group) <= entries:
                # A caller who limits the entries gets the first so many, even if that parts a group.
                for member, (its_cost, previous) in islice(group.items(), self._most_entries - len(self.chosen)):
                    self.chosen[member] = its_cost
                    if member != item:
                        self.follows[member] = previous
                return size
        return 0

    def finish(
        self, entries: Callable[[list[Item]], Iterable[str]], arrange: Callable[[Iterable[Item]], list[Item]] = list
    ) -> tuple[list[Item], str, int]:
        """The chosen items in the payload's order, the payload, and its tokens."""
        while True:
            items = arrange(self.chosen)
            text = "\n".join(entries(items))
            tokens = max(self._used, 0) if self._counter.lines_add_up else self._counter.count(text)
            if tokens <= self._budget:
                return items, text, tokens
            while self.follows.pop(self.chosen.popitem()[0], None) is not None:
                pass  # A follower takes its whole group with it.
