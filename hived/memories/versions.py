"""What a write does to the memories that are there: duplicates, supersession, edits and restoring.

Two rules hold throughout. A slot has at most one current memory. A history has at most one version that is not
superseded. Runs on the writer's thread.
"""

from collections.abc import Mapping
from typing import Any

from hived.domain.errors import Conflict, NotFound
from hived.domain.memory import NEVER, VERIFICATIONS, Draft, Memory, Passages, Stored, draft, metadata_fits, new_id
from hived.memories.ledger import Ledger


def remember(ledger: Ledger, new: Draft, passages: Passages) -> tuple[str, bool]:
    """Returns the memory's id, and whether it was there already."""
    replaced = [_latest_version(ledger, new.supersedes)] if new.supersedes else []
    stated = new.memory.write_time or ledger.now
    memory = new.memory._replace(create_time=stated, write_time=stated)
    occupant = ledger.occupant(memory.slot)
    duplicate = occupant is not None and _repeats(memory, occupant.memory, ledger.now)
    if occupant and duplicate:
        memory, passages = _restated(ledger, occupant.memory, memory), occupant.passages
    else:
        replaced += [occupant.memory] if occupant else []
        memory = _numbered(ledger, memory._replace(history_id=replaced[0].history_id if replaced else ""))
    for old in replaced:
        if old.id != memory.id:
            _supersede(ledger, old.id, memory)
    ledger.put(Stored(memory, passages))
    return memory.id, duplicate


def revise(
    ledger: Ledger, memory_id: str, changes: Mapping[str, Any], passages: Passages | None, *, keep_former: bool = True
) -> None:
    """Changes fields in place. New content comes with its passages, and the old goes into the history."""
    before = _visible(ledger, memory_id, "id")
    old = before.memory
    if old.state != "current":
        remedy = "Restore it first" if old.state == "pruned" else "Update the current version"
        raise Conflict(f"id: that memory is {old.state}. {remedy}.")
    memory = draft(old._replace(**changes), ledger.now).memory
    _require_free_slot(ledger, memory)
    if memory.content != old.content:
        if keep_former:
            former = old._replace(id=new_id(ledger.now), serial=ledger.next_number(), superseded_by=old.id)
            ledger.put(Stored(former._replace(state="superseded"), Passages()))
        stated = changes.get("write_time", max(ledger.now, old.write_time))
        memory = memory._replace(write_time=stated, written=ledger.next_number())
    ledger.put(Stored(memory._replace(use_time=ledger.now), passages or before.passages))


def restore(ledger: Ledger, memory_id: str) -> None:
    memory, passages = _visible(ledger, memory_id, "id")
    if memory.state == "superseded":
        raise Conflict("id: that version was superseded, not pruned. Remember its content again to bring it back.")
    if memory.state == "pruned":
        _require_free_slot(ledger, memory)
        expiry = memory.expire_time if memory.expire_time > ledger.now else NEVER
        memory = memory._replace(
            state="current", prune_time=0, prune_reason="", expire_time=expiry, use_time=ledger.now
        )
        ledger.put(Stored(memory, passages))


def adopt(ledger: Ledger, given: Memory, passages: Passages) -> bool:
    """Takes in an imported memory with its id, times and state. Returns False when it was there already."""
    created = given.create_time or given.write_time or ledger.now
    memory = given._replace(
        create_time=created, write_time=given.write_time or created, history_id=given.history_id or given.superseded_by
    )
    if memory.id and (known := ledger.get(memory.id)):
        return _catch_up(ledger, known.memory, memory, passages)
    occupant = ledger.occupant(memory.slot) if memory.state == "current" else None
    if occupant is None:
        pruned = (memory.prune_time or ledger.now) if memory.state == "pruned" else 0
        ledger.put(Stored(_numbered(ledger, memory._replace(prune_time=pruned)), passages))
        return True
    held = occupant.memory
    if duplicate := _repeats(memory, held, ledger.now):
        # Loading a file again must not make its undated statements look new.
        held = _restated(ledger, held, memory if given.create_time else memory._replace(write_time=held.write_time))
        ledger.put(Stored(held, occupant.passages))
        if memory.history_id in ("", memory.id):
            return False
    memory = _numbered(ledger, memory._replace(history_id=memory.history_id or held.history_id))
    if duplicate or (held.is_recallable(ledger.now) and held.write_time > memory.write_time):
        ledger.put(Stored(memory._replace(state="superseded"), Passages()))
        _supersede(ledger, memory.id, held)
    else:
        _supersede(ledger, held.id, memory)
        ledger.put(Stored(memory, passages))
    return not duplicate


def _catch_up(ledger: Ledger, known: Memory, given: Memory, passages: Passages) -> bool:
    """Applies a later export's news about a memory that an earlier one brought."""
    if not known.is_recallable(ledger.now) or given.write_time < known.write_time:
        return False
    if given.state == "superseded":
        ledger.put(Stored(known._replace(state="superseded", superseded_by=given.superseded_by), Passages()))
        return True
    fields = ("content", "kind", "importance", "agent", "source_ref", "session", "key", "metadata", "expire_time")
    changes = {name: getattr(given, name) for name in fields if getattr(given, name) != getattr(known, name)}
    if changes:
        # An export brings the former content of an edited memory as a version of its own.
        brought = "content" in changes and any(
            version.id != known.id and (version.content, version.write_time) == (known.content, known.write_time)
            for version, _ in ledger.history(known.history_id)
        )
        revise(ledger, known.id, changes | {"write_time": given.write_time}, passages, keep_former=not brought)
    return bool(changes)


def _numbered(ledger: Ledger, memory: Memory) -> Memory:
    number, memory_id = ledger.next_number(), memory.id or new_id(ledger.now)
    return memory._replace(
        id=memory_id, history_id=memory.history_id or memory_id, serial=number, written=number, use_time=ledger.now
    )


def _repeats(new: Memory, held: Memory, now: int) -> bool:
    return held.is_recallable(now) and new.statement == held.statement


def _restated(ledger: Ledger, held: Memory, new: Memory) -> Memory:
    claims = [claim for claim in (held.verification, new.verification) if claim]
    strongest = {"verification": max(claims, key=VERIFICATIONS.index)} if claims else {}
    choices: tuple[Mapping[str, str], ...] = ({**held.metadata, **new.metadata}, new.metadata, held.metadata, {})
    metadata = next(filter(metadata_fits, ({**pairs, **strongest} for pairs in choices)))
    return held._replace(
        importance=max(held.importance, new.importance),
        metadata=metadata,
        expire_time=max(held.expire_time, new.expire_time),
        write_time=max(held.write_time, new.write_time),
        written=ledger.next_number(),
        use_time=ledger.now,
    )


def _supersede(ledger: Ledger, old_id: str, successor: Memory) -> None:
    old = ledger.answer(old_id)
    if old.history_id != successor.history_id:
        for version, passages in ledger.history(old.history_id):
            ledger.put(Stored(version._replace(history_id=successor.history_id), passages))
    old = old._replace(state="superseded", superseded_by=successor.id, history_id=successor.history_id)
    ledger.put(Stored(old._replace(prune_time=0, prune_reason=""), Passages()))


def _latest_version(ledger: Ledger, memory_id: str) -> Memory:
    """As under a key, a writer who names a version that has just been replaced replaces its successor."""
    memory = _visible(ledger, memory_id, "supersedes").memory
    if memory.state != "superseded":
        return memory
    return next((row.memory for row in ledger.history(memory.history_id) if row.memory.state != "superseded"), memory)


def _require_free_slot(ledger: Ledger, memory: Memory) -> None:
    occupant = ledger.occupant(memory.slot)
    if occupant is None or occupant.memory.id == memory.id:
        return
    if occupant.memory.is_recallable(ledger.now):
        shared = "key" if memory.key else "statement"
        raise Conflict(f"id: memory {occupant.memory.id} has the same {shared}. Update or forget that one instead.")
    expired = occupant.memory._replace(state="pruned", prune_time=ledger.now, prune_reason="expired")
    ledger.put(Stored(expired, occupant.passages))


def _visible(ledger: Ledger, memory_id: str, field: str) -> Stored:
    row = ledger.get(memory_id)
    if row is None or (row.memory.state == "current" and row.memory.expire_time <= ledger.now):
        raise no_such_memory(field)
    return row


def no_such_memory(field: str = "id") -> NotFound:
    return NotFound(f"{field}: there is no such memory. It may have expired or been forgotten.")
