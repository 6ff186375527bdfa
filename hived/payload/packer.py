"""Choosing entries, best first, so that the whole payload stays within its budget."""

import sys
from collections.abc import Callable, Iterable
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

    def offer(
        self, costed: Iterable[tuple[Item, int]], *, tokens: int = sys.maxsize, entries: int = sys.maxsize
    ) -> None:
        """Takes each item that still fits, and skips the others. These items may take no more than is given here."""
        used, chosen = self._used, self.chosen
        limit, most = min(self._budget, used + 1 + tokens), min(self._most_entries, len(chosen) + entries)
        for item, cost in costed:
            if used + cost < limit and item not in chosen and len(chosen) < most:
                chosen[item] = cost
                used += cost + 1
        self._used = used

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
            self.chosen.popitem()
