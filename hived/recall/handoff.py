"""Resuming a project: its last handoff and latest checkpoints, read from the store."""

from collections.abc import Callable, Iterable

from hived.domain.clock import Clock
from hived.domain.memory import KINDS, MAX_BATCH, Filter, Memory
from hived.payload.entries import SMALLEST_ENTRY_TOKENS, RecordMaker, entry, whole_entry
from hived.payload.packer import Packer
from hived.payload.passages import split
from hived.payload.tokens import TokenCounter
from hived.recall.recaller import record
from hived.recall.recollection import Recollection
from hived.recall.usage import Usage
from hived.store import memories
from hived.store.conditions import all_of, matching
from hived.store.database import Sql, Where
from hived.store.memories import Order
from hived.store.transactions import Store

_CHECKPOINT_KINDS = tuple(kind for kind in KINDS if kind != "handoff")


class Handoffs:
    def __init__(self, store: Store, counter: TokenCounter, make_record: RecordMaker, usage: Usage, clock: Clock):
        self._store = store
        self._counter = counter
        self._make_record = make_record
        self._usage = usage
        self._clock = clock

    async def resume(self, org: str, source_ref: str, budget: int, user: str, rules_budget: int) -> Recollection:
        now, counter, make_record = self._clock(), self._counter, self._make_record
        result = await self._store.read(
            lambda sql: _resume(sql, org, source_ref, budget, now, counter, make_record, user, rules_budget)
        )
        record(self._usage, org, [result])
        return result


def _resume(
    sql: Sql,
    org: str,
    source_ref: str,
    budget: int,
    now: int,
    counter: TokenCounter,
    make_record: RecordMaker,
    user: str,
    rules_budget: int,
) -> Recollection:
    """The standing rules that fit `rules_budget`, the last handoff, and then the checkpoints, oldest first."""

    def current(kinds: tuple[str, ...], project: Where, order: Order, tokens: int) -> list[Memory]:
        where = all_of(project, matching(Filter(kinds=kinds, user=user, as_recalled=True), state="current", now=now))
        return memories.page(sql, org, where, order, None, min(MAX_BATCH, tokens // SMALLEST_ENTRY_TOKENS + 20))[0]

    rules: list[Memory] = []
    if room := min(rules_budget, budget):
        everywhere: Where = ("source_ref IN ('', ?)", [source_ref])
        offered = current(("preference",), everywhere, "importance DESC, written DESC", room)
        rules = [offered[number] for number in _pack(list(map(_entry, offered)), counter, room, sorted)[0]]
    here: Where = ("source_ref = ?", [source_ref])
    handoff = current(("handoff",), here, "written DESC", 0)[:1]
    checkpoints = [memory for memory in current(_CHECKPOINT_KINDS, here, "written DESC", budget) if memory not in rules]
    leading = rules + handoff
    found = leading + checkpoints
    entries = list(map(_entry, found))
    # No question says which part of a handoff matters, and the agent needs all of it.
    if handoff and counter.count("\n".join([*entries[: len(rules)], whole := whole_entry(handoff[0])])) <= budget:
        entries[len(rules)] = whole

    def in_order(numbers: Iterable[int]) -> list[int]:
        return sorted(numbers, key=lambda n: (min(n, len(leading)), found[n].write_time, found[n].written))

    chosen, payload, tokens = _pack(entries, counter, budget, in_order)
    shown = [found[number] for number in chosen]
    records = b"".join(map(make_record, shown))
    return Recollection(payload, tokens, records, bool(found), serials=[memory.serial for memory in shown])


def _entry(memory: Memory) -> str:
    return entry(memory, *split(memory.content)[0])


def _pack(
    entries: list[str], counter: TokenCounter, budget: int, in_order: Callable[[Iterable[int]], list[int]]
) -> tuple[list[int], str, int]:
    packer: Packer[int] = Packer(counter, budget)
    packer.offer(enumerate(map(counter.count, entries)))
    return packer.finish(lambda numbers: [entries[number] for number in numbers], in_order)
