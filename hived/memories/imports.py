"""What an import, or a move to a user, does to the memories that are there. Runs on the writer's thread."""

from hived.domain.accounts import Key
from hived.domain.errors import Conflict
from hived.domain.memory import Draft, Memory, Passages, Stored, digest
from hived.memories import versions
from hived.memories.ledger import Ledger

_UPDATED = (
    *("content", "kind", "importance", "user", "agent", "source_ref"),
    *("session", "key", "metadata", "expire_time"),
)


def adopt(ledger: Ledger, new: Draft, passages: Passages) -> bool:
    """Takes in an imported memory with its id, times and state. Returns False when it was there already."""
    given = new.memory
    created = given.create_time or given.write_time or ledger.now
    written = given.write_time or created
    memory = given._replace(
        create_time=created,
        write_time=written,
        history_id=given.history_id or given.superseded_by,
        imported_as_of=given.update_time or written,
    )
    if new.author and new.author.is_bound:
        _require_own(ledger, memory, new.author)
    if memory.id and (known := ledger.get(memory.id)):
        if given.is_from_export or not _only_shares_id(given, known.memory):
            return _catch_up(ledger, known, memory, passages)
        if not given.user:
            raise Conflict(f"id: {given.id} is a user's memory. Give the record that user, or another id.")
        own_id = f"{digest(given.id, given.user):016x}"  # The same each time, so that a later import can update it.
        return adopt(ledger, new._replace(memory=given._replace(id=own_id)), passages)
    occupant = versions.live_occupant(ledger, memory) if memory.state == "current" else None
    if occupant is None:
        pruned = (memory.prune_time or ledger.now) if memory.state == "pruned" else 0
        ledger.put(Stored(versions.numbered(ledger, memory._replace(prune_time=pruned), memory.history_id), passages))
        return True
    held = occupant.memory
    if duplicate := memory.statement == held.statement:
        # Loading a file again must not make its undated statements look new.
        again = memory if given.create_time else memory._replace(write_time=held.write_time)
        # Nor must an export undo an update that was made since.
        if not (given.is_from_export and held.update_time > max(held.write_time, memory.imported_as_of)):
            held = versions.restated(ledger, held, again, new.author)
        ledger.put(Stored(held, occupant.passages))
        if memory.history_id in ("", memory.id):
            return False
    elif new.author:
        new.author.require_own(held)
    memory = versions.numbered(ledger, memory, memory.history_id or held.history_id)
    if duplicate or min(held.write_time, ledger.now) > memory.write_time:
        ledger.put(Stored(memory._replace(state="superseded"), Passages()))
        versions.supersede(ledger, memory.id, held)
    else:
        versions.supersede(ledger, held.id, memory)
        ledger.put(Stored(memory, passages))
    return not duplicate


def assign_user(ledger: Ledger, memory_id: str, source_ref: str, user: str) -> int:
    """Moves a memory with its history from a source_ref to a user, and returns how many versions that is."""
    row = ledger.get(memory_id)
    if row is None or row.memory.user:  # It has gone with an earlier version of its history.
        return 0
    history = versions.history(ledger, row.memory)
    for old, passages in sorted(history, key=lambda row: row.memory.state == "current"):
        memory = versions.touched(old, ledger.now)._replace(user=user)
        memory = memory._replace(source_ref="") if memory.source_ref == source_ref else memory
        occupant = versions.live_occupant(ledger, memory) if memory.state == "current" else None
        ledger.put(Stored(memory, passages))
        if occupant:
            earlier, later = sorted((Stored(memory, passages), occupant), key=lambda row: row.memory.write_time)
            versions.supersede(ledger, earlier.memory.id, later.memory)
            ledger.put(later)
    return len(history)


def _only_shares_id(given: Memory, known: Memory) -> bool:
    """Ids that hived did not give can repeat from user to user, and one user's record must not replace another's."""
    is_same_file_with_or_without_users = given.content == known.content and not (given.user and known.user)
    return given.user != known.user and not is_same_file_with_or_without_users


def _require_own(ledger: Ledger, memory: Memory, author: Key) -> None:
    """A bound key may name, as its id or its history, only what is new or its own."""
    known = ledger.get(memory.id) if memory.id else None
    history_id = memory.history_id or memory.id
    for other, _ in [known] if known else ledger.history(history_id) if history_id else []:
        if not author.sees(other.user):
            raise Conflict("id: this key cannot use that id or history_id. Import the memory without them.")
        author.require_own(other)


def _catch_up(ledger: Ledger, row: Stored, given: Memory, passages: Passages) -> bool:
    """Applies a record of a memory that is there, unless the memory has changed since the record was made."""
    known = row.memory
    is_stale = given.imported_as_of < (known.imported_as_of or known.update_time)
    # A file that names no users must not share what belongs to one.
    if is_stale or (known.user and not given.user) or not known.is_recallable(ledger.now):
        return False
    marks = {
        "update_time": max(given.update_time or ledger.now, known.update_time + 1),
        "imported_as_of": given.imported_as_of,
    }
    if given.state == "superseded":
        superseded = known._replace(state="superseded", superseded_by=given.superseded_by, **marks)  # type: ignore[arg-type]
        ledger.put(Stored(superseded, Passages()))
        return True
    changes = {name: getattr(given, name) for name in _UPDATED if getattr(given, name) != getattr(known, name)}
    if changes:
        # An export brings the former content of an edited memory as a version of its own.
        brought = "content" in changes and any(
            version.id != known.id and (version.content, version.write_time) == (known.content, known.write_time)
            for version, _ in versions.history(ledger, known)
        )
        stamps = marks | {"write_time": max(given.write_time, known.create_time), "written_by": given.written_by}
        versions.revise(ledger, row, changes | stamps, passages, keep_former=not brought)
    return bool(changes)
