"""Choosing entries, best first, so that the whole payload stays within its budget."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from hived.payload.tokens import TokenCounter

Item = TypeVar("Item")


class Packer(Generic[Item]):
    """Entries are joined by newlines, and none may start or end with white space."""

    def __init__(self, counter: TokenCounter, budget: int) -> None:
        self._counter = counter
        self._budget = budget
        self._used = -1  # The first entry needs no newline.
        self.chosen: dict[Item, int] = {}

    def offer(self, costed: Iterable[tuple[Item, int]], *, up_to: int | None = None) -> None:
        """Takes each item that still fits, in the budget or in the first `up_to` tokens of it, and skips the others."""
        limit, used, chosen = self._budget if up_to is None else up_to, self._used, self.chosen
        for item, tokens in costed:
            if used + tokens < limit and item not in chosen:
                chosen[item] = tokens
                used += tokens + 1
        self._used = used

    def finish(
        self, entry: Callable[[Item], str], arrange: Callable[[Iterable[Item]], list[Item]] = list
    ) -> tuple[list[Item], str, int]:
        """The chosen items in the payload's order, the payload, and its tokens."""
        while True:
            items = arrange(self.chosen)
            text = "\n".join(map(entry, items))
            tokens = max(self._used, 0) if self._counter.lines_add_up else self._counter.count(text)
            if tokens <= self._budget:
                return items, text, tokens
            self.chosen.popitem()
