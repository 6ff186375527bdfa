"""The SQL for the audit log. An event is written in the transaction that does what it records."""

from typing import NamedTuple

from hived.store.database import Sql

ACTIONS = (
    *("forget", "update", "restore", "import", "prune", "erase"),
    *("create_key", "revoke_key", "update_settings", "set_allowance"),
)


class Event(NamedTuple):
    """It holds no content, and no name that a memory had: it outlives what was erased."""

    time: int
    action: str
    key_id: str  # Empty for the daemon's own upkeep.
    total: int = 1
    target: str = ""
    detail: str = ""


def record(sql: Sql, org: str, event: Event) -> None:
    """Only in a transaction that writes for this organisation."""
    [(number,)] = sql.rows("SELECT coalesce(max(number), 0) + 1 FROM audit_events WHERE org = ?", org)
    sql.insert("audit_events", [(org, number, *event)])


def page(
    sql: Sql, org: str, action: str, key_id: str, before: int | None, size: int
) -> tuple[list[tuple[Event, str]], int | None]:
    """Events with their keys' names, the latest first, and the position to go on from if there are more."""
    tests = {"org = ?": org, "action = ?": action or None, "key_id = ?": key_id or None, "number < ?": before}
    given = {test: value for test, value in tests.items() if value is not None}
    rows = sql.rows(
        f"SELECT number, time, action, key_id, count, target, detail FROM audit_events WHERE {' AND '.join(given)} "
        "ORDER BY number DESC LIMIT ?",
        *given.values(),
        size + 1,
    )
    events = [Event(*row[1:]) for row in rows[:size]]
    ids = list({event.key_id for event in events})
    names = dict(sql.rows("SELECT id, name FROM keys WHERE id = ANY(?)", ids)) if ids else {}
    return [(event, names.get(event.key_id, "")) for event in events], rows[size - 1][0] if len(rows) > size else None
