"""What a write does to the memories that are there: duplicates, supersession, edits and restoring.

Three rules hold throughout. A slot has at most one current memory. A history has at most one version that is not
superseded. All versions of a history have the same user. Runs on the writer's thread.
"""

from collections.abc import Mapping
from typing import Any

from hived.domain.accounts import Key
from hived.domain.clock import DAY
from hived.domain.errors import Conflict, InvalidArgument, NotFound
from hived.domain.memory import (
    NEVER,
    VERIFICATIONS,
    Draft,
    Memory,
    Passages,
    Stored,
    check_expiry,
    metadata_fits,
    new_id,
    session_mark,
)
from hived.memories.ledger import Ledger
from hived.store import audit

MAX_RESTATING_SESSIONS = 1_000


def remember(ledger: Ledger, new: Draft, passages: Passages) -> tuple[str, bool, list[str]]:
    """Returns the memory's id, whether it was there already, and the ids of those that it replaced."""
    stated = new.memory.write_time or ledger.now
    memory = new.memory._replace(create_time=stated, write_time=stated)
    replaced = [_replaceable(ledger, new.supersedes, memory, new.author)] if new.supersedes else []
    occupant = live_occupant(ledger, memory)
    held = occupant.memory if occupant else None
    duplicate = held is not None and held.statement == memory.statement
    if occupant and duplicate:
        memory, passages = restated(ledger, occupant.memory, memory, new.author), occupant.passages
    else:
        if held and held not in replaced:
            if new.author:
                new.author.require_own(held)
            # A date more than a day ahead came from a wrong clock, and must not hold the key until then.
            if new.memory.write_time and stated < held.write_time <= ledger.now + DAY:
                return _backfill(ledger, memory, held, replaced)
            replaced.append(held)
        memory = _pruned_if_expired(numbered(ledger, memory, replaced[0].history_id if replaced else ""), ledger.now)
    replaced_ids = [old.id for old in replaced if old.id != memory.id]
    for old_id in replaced_ids:
        supersede(ledger, old_id, memory)
    ledger.put(Stored(memory, passages))
    return memory.id, duplicate, replaced_ids


def _backfill(ledger: Ledger, memory: Memory, held: Memory, replaced: list[Memory]) -> tuple[str, bool, list[str]]:
    """Puts a statement that is older than the current one under its key into that one's history."""
    for old in replaced:
        supersede(ledger, old.id, held)
    replaced_ids = [old.id for old in replaced]
    for version, _ in history(ledger, held):
        if (version.statement, version.create_time) == (memory.statement, memory.create_time):
            return version.id, True, replaced_ids
    memory = numbered(ledger, memory, held.history_id)._replace(state="superseded", superseded_by=held.id)
    ledger.put(Stored(memory, Passages()))
    return memory.id, False, replaced_ids


def revise(
    ledger: Ledger, before: Stored, changes: Mapping[str, Any], passages: Passages | None, *, keep_former: bool = True
) -> None:
    """Changes fields in place. New content comes with its passages, and the old goes into the history."""
    old = before.memory
    if old.state != "current":
        remedy = "Restore it first" if old.state == "pruned" else "Update the current version"
        raise Conflict(f"id: that memory is {old.state}. {remedy}.")
    memory = touched(old, ledger.now)._replace(use_time=ledger.now, **changes)
    check_expiry(memory)
    _require_free_slot(ledger, memory)
    if memory.content != old.content:
        if keep_former:
            former = touched(old, ledger.now)._replace(id=new_id(ledger.now), serial=ledger.next_number())
            ledger.put(Stored(former._replace(state="superseded", superseded_by=old.id), Passages()))
        memory = _stated_at(memory, changes.get("write_time", ledger.now), ledger)
    if memory.user != old.user:
        for version, its_passages in history(ledger, old):
            ledger.put(Stored(touched(version, ledger.now)._replace(user=memory.user), its_passages))
    ledger.put(Stored(_pruned_if_expired(memory, ledger.now), passages or before.passages))


def confirm(ledger: Ledger, memory_id: str, older_id: str, caller: Key) -> list[str]:
    """Makes one stored memory replace another, and returns the ids of those that this replaced."""
    memory = changeable(ledger, memory_id, caller).memory
    if memory.state != "current":
        raise Conflict(f"id: that memory is {memory.state}. Name a current one.")
    older = _replaceable(ledger, older_id, memory, caller)
    if older.id == memory.id:
        return []
    supersede(ledger, older.id, memory)
    return [older.id]


def restore(ledger: Ledger, memory_id: str, caller: Key) -> bool:
    """Returns False if it was current already."""
    memory, passages = changeable(ledger, memory_id, caller, even_expired=True)
    if memory.state == "superseded":
        if memory.expire_time <= ledger.now:
            raise no_such_memory()
        raise Conflict("id: that version was superseded, not pruned. Remember its content again to bring it back.")
    if memory.is_recallable(ledger.now):
        return False
    _require_free_slot(ledger, memory)
    expiry = memory.expire_time if memory.expire_time > ledger.now else NEVER
    memory = memory._replace(state="current", prune_time=0, prune_reason="", expire_time=expiry, use_time=ledger.now)
    ledger.put(Stored(touched(memory, ledger.now), passages))
    return True


def changeable(
    ledger: Ledger, memory_id: str, caller: Key | None, field: str = "id", *, even_expired: bool = False
) -> Stored:
    """The memory of that id, if the caller may change it. Another user's looks like one that never was."""
    row = ledger.get(memory_id)
    if row is None or (caller and not caller.sees(row.memory.user)):
        raise no_such_memory(field)
    if row.memory.expire_time <= ledger.now and row.memory.state != "pruned" and not even_expired:
        raise no_such_memory(field)
    if caller:
        caller.require_own(row.memory)
    return row


def require_unchanged(memory: Memory, expected_update_time: int | None) -> None:
    if expected_update_time not in (None, memory.update_time):
        raise Conflict("expected_update_time: the memory has changed since you read it. Read it again.")


def live_occupant(ledger: Ledger, memory: Memory) -> Stored | None:
    """The current memory in the slot that `memory` would take. One that has expired is pruned out of the way."""
    occupant = ledger.occupant(memory.slot)
    if occupant is None or occupant.memory.expire_time > ledger.now:
        return occupant
    ledger.put(Stored(_pruned_if_expired(touched(occupant.memory, ledger.now), ledger.now), occupant.passages))
    return None


def history(ledger: Ledger, of: Memory) -> list[Stored]:
    # An import may give two users' memories one history_id.
    return [row for row in ledger.history(of.history_id) if row.memory.user == of.user]


def numbered(ledger: Ledger, memory: Memory, history_id: str) -> Memory:
    """A new memory with its id and numbers. Without `history_id`, it starts a history."""
    number, memory_id, now = ledger.next_number(), memory.id or new_id(ledger.now), ledger.now
    return memory._replace(
        id=memory_id,
        history_id=history_id or memory_id,
        serial=number,
        written=number,
        use_time=now,
        update_time=memory.update_time or now,
    )


def touched(memory: Memory, now: int) -> Memory:
    """Marks a change. The time rises even if the clock has not."""
    return memory._replace(update_time=max(now, memory.update_time + 1), imported_as_of=0)


def restated(ledger: Ledger, held: Memory, new: Memory, author: Key | None) -> Memory:
    """A memory after a duplicate of it. An author who may not change it only counts as having used it."""
    sessions = held.restated_in
    if new.session not in ("", held.session):
        mark = session_mark(new.session)
        sessions = (sessions.replace(mark, "") + mark)[-MAX_RESTATING_SESSIONS * len(mark) :]
    held = held._replace(use_time=ledger.now, restated_in=sessions)
    if author and held.importance > author.max_importance:
        return held
    claims = [claim for claim in (held.verification, new.verification) if claim]
    strongest = {"verification": max(claims, key=VERIFICATIONS.index)} if claims else {}
    choices: tuple[Mapping[str, str], ...] = ({**held.metadata, **new.metadata}, new.metadata, held.metadata, {})
    merged = _stated_at(held, new.write_time, ledger)._replace(
        importance=max(held.importance, new.importance),
        metadata=next(filter(metadata_fits, ({**pairs, **strongest} for pairs in choices))),
        expire_time=max(held.expire_time, new.expire_time),
    )
    return merged if merged._replace(written=held.written) == held else touched(merged, ledger.now)


def supersede(ledger: Ledger, old_id: str, successor: Memory) -> None:
    old = ledger.answer(old_id)
    if old.history_id != successor.history_id:
        for version, passages in history(ledger, old):
            ledger.put(Stored(touched(version, ledger.now)._replace(history_id=successor.history_id), passages))
    old = touched(old, ledger.now)._replace(history_id=successor.history_id, prune_time=0, prune_reason="")
    ledger.put(Stored(old._replace(state="superseded", superseded_by=successor.id), Passages()))


def log_event(ledger: Ledger, action: str, key_id: str, count: int = 1, target: str = "", detail: str = "") -> int:
    """Adds to the audit log with the ledger's other changes, and returns the event's number."""
    number = ledger.next_number()
    event = audit.Event(ledger.now, action, key_id, count, target, detail)
    ledger.append(audit.TABLE, audit.row(ledger.org_id, number, event))
    return number


def no_such_memory(field: str = "id") -> NotFound:
    return NotFound(f"{field}: there is no such memory. It may have expired or been forgotten.")


def _stated_at(memory: Memory, time: int, ledger: Ledger) -> Memory:
    """Its write_time never goes back, unless it came from a clock that was more than a day fast."""
    time = time if memory.write_time > ledger.now + DAY else max(time, memory.write_time)
    return memory._replace(create_time=min(memory.create_time, time), write_time=time, written=ledger.next_number())


def _pruned_if_expired(memory: Memory, now: int) -> Memory:
    if memory.expire_time > now:
        return memory
    return memory._replace(state="pruned", prune_time=now, prune_reason="expired")


def _replaceable(ledger: Ledger, memory_id: str, successor: Memory, caller: Key | None) -> Memory:
    """As under a key, a writer who names a version that has just been replaced replaces its successor."""
    memory = changeable(ledger, memory_id, caller, "supersedes").memory
    if memory.user != successor.user:
        raise InvalidArgument("supersedes: that memory's user differs. A memory replaces only one of the same user.")
    if memory.state == "superseded":
        memory = next((row.memory for row in history(ledger, memory) if row.memory.state != "superseded"), memory)
        if caller:
            caller.require_own(memory)
    return memory


def _require_free_slot(ledger: Ledger, memory: Memory) -> None:
    occupant = live_occupant(ledger, memory)
    if occupant and occupant.memory.id != memory.id:
        shared = "key" if memory.key else "statement"
        raise Conflict(f"id: memory {occupant.memory.id} has the same {shared}. Update or forget that one instead.")
