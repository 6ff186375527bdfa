"""The SQL for the audit log. An event is written in the transaction that does what it records."""

from typing import NamedTuple

from hived.domain.clock import DAY
from hived.store import accounts
from hived.store.database import Row, Sql

TABLE = "audit_events"
KEPT_FOR = 400 * DAY
MAX_EVENTS_OF_ONE_ACTION = 100_000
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


def row(org: str, number: int, event: Event) -> Row:
    """`number` comes from the organisation's counter."""
    return org, number, *event


def record(sql: Sql, org: str, event: Event) -> None:
    """For a transaction that writes for this organisation without a ledger."""
    number = accounts.org(sql, org).counter + 1
    accounts.update_org(sql, org, counter=number)
    sql.insert(TABLE, [row(org, number, event)])


def add_to(sql: Sql, org: str, number: int, more: int) -> None:
    """For work that takes several transactions."""
    sql.run("UPDATE audit_events SET count = count + ? WHERE org = ? AND number = ?", more, org, number)


def drop_old(sql: Sql, now: int) -> None:
    """Each action has its own bound, so that a flood of updates cannot push out the record of a forget."""
    sql.run("DELETE FROM audit_events WHERE time < ?", now - KEPT_FOR)
    crowded = "SELECT org, action FROM audit_events GROUP BY 1, 2 HAVING count(*) > ?"
    for org, action in sql.rows(crowded, MAX_EVENTS_OF_ONE_ACTION):
        these = "FROM audit_events WHERE org = ? AND action = ?"
        [(last,)] = sql.rows(
            f"SELECT number {these} ORDER BY number DESC LIMIT 1 OFFSET ?", org, action, MAX_EVENTS_OF_ONE_ACTION
        )
        sql.run(f"DELETE {these} AND number <= ?", org, action, last)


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
    events = [Event(*found[1:]) for found in rows[:size]]
    ids = list({event.key_id for event in events})
    names: dict[str, str] = dict(sql.rows("SELECT id, name FROM keys WHERE id = ANY(?)", ids)) if ids else {}
    return [(event, names.get(event.key_id, "")) for event in events], rows[size - 1][0] if len(rows) > size else None
