"""Sets what a run teaches now against what its earlier versions taught."""

from hived.domain.memory import Draft, Memory
from hived.runs.provenance import Provenance
from hived.store.runs import RunVersion


def name(memory: Memory) -> str:
    """Names a finding whatever its wording: by its kind, and the first message that it came from."""
    return f"{memory.kind}:{memory.metadata.get('messages', '').partition(',')[0]}"


def replace_earlier_wordings(drafts: list[Draft], earlier: list[Memory], provenance: Provenance) -> list[Memory]:
    """Makes each new draft supersede the memory of its kind from the same messages. Returns those left unsaid."""
    old, new = {memory.statement for memory in earlier}, {one.memory.statement for one in drafts}
    stale = [memory for memory in earlier if memory.statement not in new]
    for index, one in enumerate(drafts):
        if stale and one.memory.statement not in old:
            sources = set(one.memory.metadata["messages"].split(","))
            for memory in stale:
                is_same = memory.kind == one.memory.kind and sources & set(
                    memory.metadata.get("messages", "").split(",")
                )
                if is_same and not provenance.is_shared(memory):
                    stale.remove(memory)
                    drafts[index] = one._replace(supersedes=memory.id)
                    break
    return stale


def without_removed(
    drafts: list[Draft], earlier: list[Memory], versions: list[RunVersion], mark: str
) -> tuple[list[Draft], frozenset[str]]:
    """The drafts less those that the run taught before and someone has since removed, and the names of those.

    A hook sends a growing log again and again, which must not undo a forget. To send the very same version again is to
    ask for its memories, unless they had been removed before it.
    """
    taught = {one for version in versions for one in (version.removed if version.mark == mark else version.taught)}
    standing, stated = {memory.statement for memory in earlier}, {new.memory.statement for new in drafts}
    taught -= {name(memory) for memory in earlier if memory.statement not in stated}  # These are only reworded.
    kept, removed = [], set()
    for new in drafts:
        if new.supersedes or new.memory.statement in standing or name(new.memory) not in taught:
            kept.append(new)
        else:
            removed.add(name(new.memory))
    return kept, frozenset(removed)
