"""The SQL that finds, writes and erases memories. Every statement here is bound to one organisation."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal

import orjson

from hived.domain.memory import NEVER, Memory, Passages, Stored, digest
from hived.store.conditions import EVERYTHING
from hived.store.database import Row, Sql, Where
from hived.store.schema import columns

# The last is for a single page.
Order = Literal["serial DESC", "written DESC", "written", "importance DESC, written DESC"]
# Memories, and the position to go on from if there are more.
Page = tuple[list[Memory], int | None]

MEMORY = columns(Memory._fields)
STORED = f"{MEMORY}, spans, vectors"
RECALLABLE = "state = 'current' AND expire_time > ?"

_ERASURE_FACT = "erasure_pending_since"
_COMPACTION_FACT = "last_compaction"
_METADATA = Memory._fields.index("metadata")
_USER = Memory._fields.index("user")
_PAGE_CHARS = 900_000  # At four bytes each, within gRPC clients' default limit on a reply.


def to_memory(row: Row) -> Memory:
    return Memory._make((*row[:_METADATA], orjson.loads(row[_METADATA]), *row[_METADATA + 1 : len(Memory._fields)]))


def to_row(stored: Stored, org: str, change: int, model: int, now: int) -> Row:
    """In the table's order, where the columns that format 2 added come last."""
    memory, passages = stored
    fields = (*memory[:_METADATA], orjson.dumps(memory.metadata).decode(), *memory[_METADATA + 1 : _USER])
    return (*fields, *passages, org, digest(*memory.slot), change, model, *memory[_USER:], now)


def to_stored(row: Row) -> Stored:
    return Stored(to_memory(row), Passages(*row[-2:]))


def get(sql: Sql, org: str, memory_id: str, now: int) -> Memory | None:
    rows = sql.rows(f"SELECT {MEMORY} FROM memories WHERE org = ? AND id = ? AND expire_time > ?", org, memory_id, now)
    return to_memory(rows[0]) if rows else None


def with_ids(sql: Sql, org: str, ids: Collection[str]) -> list[Stored]:
    return _whole(sql, sql.among("memories", org, "id", ids))


def in_slots(sql: Sql, org: str, slots: Collection[tuple[str, ...]]) -> list[Stored]:
    """The current memories in these slots, and now and then one whose slot only has the same digest."""
    where = sql.among("memories", org, "slot", [digest(*slot) for slot in slots])
    return _whole(sql, where and (f"{where[0]} AND state = 'current'", where[1]))


def in_history(sql: Sql, org: str, history_id: str) -> list[Stored]:
    return _whole(sql, sql.among("memories", org, "history_id", [history_id]))


def _whole(sql: Sql, where: Where | None) -> list[Stored]:
    rows = sql.rows(f"SELECT {STORED} FROM memories WHERE {where[0]}", *where[1]) if where else []
    return [to_stored(row) for row in rows]


def save(sql: Sql, org: str, rows: Collection[Stored], replaced: list[int], change: int, model: int, now: int) -> None:
    """Writes rows, in place of those with the serials `replaced`."""
    serials = set(replaced)
    if where := sql.among("memories", org, "id", [memory.id for memory, _ in rows if memory.serial in serials]):
        sql.run(f"DELETE FROM memories WHERE {where[0]}", *where[1])
    sql.insert("memories", [to_row(row, org, change, model, now) for row in rows])


def page(
    sql: Sql,
    org: str,
    where: Where,
    order: Order,
    after: int | None,
    size: int,
    source: str = "memories",
) -> Page:
    """The memories that follow position `after`, and the position to go on from if there are more."""
    condition, values = where
    column = order.split()[0]
    if after is not None:
        condition, values = f"{condition} AND {column} {'<' if 'DESC' in order else '>'} ?", [*values, after]
    rows = sql.rows(
        f"SELECT {MEMORY} FROM {source} WHERE org = ? AND {condition} ORDER BY {order} LIMIT ?", org, *values, size + 1
    )
    return _cut(rows, size, column)


def history(sql: Sql, org: str, of: Memory, now: int, after: int | None, size: int) -> Page:
    """A memory's versions: the one that stands, then the last stated first. A position is a serial."""
    query = (
        "SELECT serial FROM memories WHERE org = ? AND history_id = ? AND end_user = ? AND expire_time > ? "
        "ORDER BY state = 'superseded', write_time DESC, written DESC"
    )
    serials = [serial for (serial,) in sql.rows(query, org, of.history_id, of.user, now)]
    if after is not None:
        # Where that version has been forgotten, so have those before it.
        serials = serials[serials.index(after) + 1 :] if after in serials else []
    if not (places := {serial: place for place, serial in enumerate(serials[: size + 1])}):
        return [], None
    rows = sql.rows(f"SELECT {MEMORY}, serial FROM memories WHERE org = ? AND serial = ANY(?)", org, list(places))
    return _cut(sorted(rows, key=lambda row: places[row[-1]]), size, "serial")


def _cut(rows: list[Row], size: int, column: str) -> Page:
    found: list[Memory] = []
    characters = 0
    for row in rows:
        characters += sum(len(value) for value in row if isinstance(value, str))
        if len(found) == size or characters > _PAGE_CHARS:
            return found, getattr(found[-1], column)
        found.append(to_memory(row))
    return found, None


def count(sql: Sql, org: str, where: Where) -> int:
    return int(sql.rows(f"SELECT count(*) FROM memories WHERE org = ? AND {where[0]}", org, *where[1])[0][0])


def serials_of(sql: Sql, org: str, where: Where) -> list[int]:
    return [
        serial for (serial,) in sql.rows(f"SELECT serial FROM memories WHERE org = ? AND {where[0]}", org, *where[1])
    ]


def with_predecessors(sql: Sql, org: str, where: Where, within: Where = EVERYTHING) -> list[int]:
    """The serials of the memories that match, and of every version that they replaced, as far as they are `within`."""
    (condition, values), (bounds, limits) = where, within
    versions = sql.rows(
        f"SELECT id, superseded_by, serial, {condition}, state, history_id, end_user FROM memories WHERE org = ? AND "
        f"{bounds} AND history_id IN (SELECT history_id FROM memories WHERE org = ? AND {bounds} AND {condition})",
        *(*values, org, *limits, org, *limits, *values),
    )
    reached = [version for version in versions if version[3]]
    # An imported history may lack links, so the version that stands takes all the others without them.
    whole = {(history, user) for *_, state, history, user in reached if state != "superseded"}
    replaced_by: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for version in versions:
        _, successor, _, _, state, history, user = version
        if state == "superseded":
            (reached if (history, user) in whole else replaced_by[successor, user]).append(version)
    for version in reached:  # Grows as it is walked.
        reached.extend(replaced_by.pop((version[0], version[-1]), ()))
    return sorted({version[2] for version in reached})


def erase(sql: Sql, org: str, serials: list[int], change: int, now: int, within: Where = EVERYTHING) -> None:
    """`within` holds them all, and only spares a scan."""
    sql.insert("tombstones", [(org, serial, change, now) for serial in serials])
    dead = "org = ? AND serial IN (SELECT serial FROM tombstones WHERE org = ? AND change = ?)"
    if sql.rows("SELECT 1 FROM export_rows WHERE org = ? LIMIT 1", org):
        # Content that an update replaced is there under the serial of the memory that was updated.
        version = "history_id, write_time, content"
        same = f"({version}) IN (SELECT {version} FROM memories WHERE {dead})"
        sql.run(f"DELETE FROM export_rows WHERE org = ? AND {same}", org, org, org, change)
        sql.run(f"DELETE FROM export_rows WHERE {dead}", org, org, change)
    sql.run(f"DELETE FROM memories WHERE {dead} AND {within[0]}", org, org, change, *within[1])
    note_erasure(sql, now)


def note_erasure(sql: Sql, now: int) -> None:
    """Has the store compacted within a day. Call it in any transaction that deletes users' text."""
    if now < erasure_pending_since(sql):
        # A row of its own, because two organisations' transactions can get here at once.
        sql.insert("facts", [(_ERASURE_FACT, str(now))])


def erasure_pending_since(sql: Sql) -> int:
    """When the oldest deletion that is still in a file was made, or NEVER."""
    times = sql.rows("SELECT value FROM facts WHERE name = ?", _ERASURE_FACT)
    return min((int(time) for (time,) in times if time), default=NEVER)


def orgs_with_erasures(sql: Sql) -> list[str]:
    """The organisations that have forgotten something since the last compaction."""
    return [
        org for (org,) in sql.rows("SELECT DISTINCT org FROM tombstones WHERE time >= ?", erasure_pending_since(sql))
    ]


def note_compaction(sql: Sql, started: int) -> None:
    """What was forgotten after the compaction started may still be in an index, so it stays pending."""
    [(first,)] = sql.rows("SELECT min(time) FROM tombstones WHERE time >= ?", started)
    sql.set_fact(_COMPACTION_FACT, " ".join([str(last_compaction(sql)[0] + 1), *orgs_with_erasures(sql)]))
    sql.set_fact(_ERASURE_FACT, str(first or ""))


def last_compaction(sql: Sql) -> tuple[int, list[str]]:
    """Its number, and the organisations whose indexes every replica must purge for it."""
    number, *orgs = sql.fact(_COMPACTION_FACT).split() or ["0"]
    return int(number), orgs


def withdrawn_since(sql: Sql, org: str, change: int) -> list[int]:
    """The serials of the memories that were changed or forgotten after that change."""
    since = "WHERE org = ? AND change > ?"
    rows = sql.rows(
        f"SELECT serial FROM memories {since} UNION ALL SELECT serial FROM tombstones {since}", *(org, change) * 2
    )
    return [serial for (serial,) in rows]


def serials_since(sql: Sql, org: str, change: int, now: int) -> list[int]:
    """The serials, in order, of the recallable memories that were written after that change."""
    query = f"SELECT serial FROM memories WHERE org = ? AND change > ? AND {RECALLABLE} ORDER BY serial"
    return [serial for (serial,) in sql.rows(query, org, change, now)]


def recallable(sql: Sql, org: str, now: int, changes: range, serials: range | None = None) -> list[Stored]:
    """The recallable memories whose last change and serial are in these ranges."""
    # Given both, `+ 0` leaves PostgreSQL only the index on serials, which is the narrower range.
    within = "change + 0 BETWEEN ? AND ? AND serial BETWEEN ? AND ?" if serials else "change BETWEEN ? AND ?"
    bounds = [bound for each in (changes, serials) if each is not None for bound in (each.start, each.stop - 1)]
    rows = sql.rows(f"SELECT {STORED} FROM memories WHERE org = ? AND {within} AND {RECALLABLE}", org, *bounds, now)
    return [to_stored(row) for row in rows]


def checksum(sql: Sql, org: str, now: int) -> int:
    """A sum over the recallable memories, which an index that agrees with the store can repeat."""
    term = "serial + written + importance + abs(write_time) % 1000003"
    return int(
        sql.rows(f"SELECT coalesce(sum({term}), 0) FROM memories WHERE org = ? AND {RECALLABLE}", org, now)[0][0]
    )
