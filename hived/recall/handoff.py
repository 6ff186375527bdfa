"""Resuming a project: its last handoff and latest checkpoints, read from the store. Blocks; runs in a thread."""

from hived.domain.memory import KINDS, MAX_BATCH, Filter, Memory
from hived.payload.entries import entry, whole_entry
from hived.payload.packer import Packer
from hived.payload.passages import split
from hived.payload.tokens import TokenCounter
from hived.recall.recollection import Recollection
from hived.recall.working_set import RecordMaker
from hived.store import memories
from hived.store.database import Sql

_CHECKPOINT_KINDS = tuple(kind for kind in KINDS if kind != "handoff")
_SMALLEST_ENTRY_TOKENS = 8


def resume(
    sql: Sql, org: str, source_ref: str, budget: int, now: int, counter: TokenCounter, make_record: RecordMaker
) -> Recollection:
    def latest(kinds: tuple[str, ...], count: int) -> list[Memory]:
        where = memories.matching(Filter(source_ref=source_ref, kinds=kinds), state="current", now=now)
        return memories.page(sql, org, where, "written DESC", None, count)[0]

    handoff = latest(("handoff",), 1)
    found = handoff + latest(_CHECKPOINT_KINDS, min(MAX_BATCH, budget // _SMALLEST_ENTRY_TOKENS + 20))
    entries = [entry(memory, *split(memory.content)[0]) for memory in found]
    # No question says which part of a handoff matters, and the agent needs all of it.
    if handoff and counter.count(whole := whole_entry(handoff[0])) <= budget:
        entries[0] = whole

    packer: Packer[int] = Packer(counter, budget)
    packer.offer(enumerate(map(counter.count, entries)))
    chosen, payload, tokens = packer.finish(
        entries.__getitem__,
        lambda numbers: sorted(numbers, key=lambda n: (n >= len(handoff), found[n].write_time, found[n].written)),
    )
    shown = [found[number] for number in chosen]
    return Recollection(
        payload, tokens, list(map(make_record, shown)), bool(found), serials=[memory.serial for memory in shown]
    )
