"""The SQL for workspaces: each organisation's membership, and its changes that the relay does not have yet."""

from collections.abc import Sequence

from hived.store.database import Sql
from hived.store.memories import note_erasure


def orgs(sql: Sql) -> list[str]:
    return [org for (org,) in sql.rows("SELECT org FROM workspaces")]


def membership(sql: Sql, org: str) -> str:
    """The empty string for an organisation that is in no workspace."""
    return next((text for (text,) in sql.rows("SELECT membership FROM workspaces WHERE org = ?", org)), "")


def set_membership(sql: Sql, org: str, text: str) -> None:
    sql.run("DELETE FROM workspaces WHERE org = ?", org)
    sql.insert("workspaces", [(org, text)])


def erase_membership(sql: Sql, org: str, now: int) -> None:
    for table in ("workspaces", "workspace_outbox"):
        sql.run(f"DELETE FROM {table} WHERE org = ?", org)
    note_erasure(sql, now)


def outbox(sql: Sql, org: str) -> list[str]:
    """The earliest first."""
    return [change for (change,) in sql.rows("SELECT change FROM workspace_outbox WHERE org = ? ORDER BY number", org)]


def enqueue(sql: Sql, org: str, change_id: str, change: str) -> None:
    [(last,)] = sql.rows("SELECT coalesce(max(number), 0) FROM workspace_outbox WHERE org = ?", org)
    sql.insert("workspace_outbox", [(org, last + 1, change_id, change)])


def dequeue(sql: Sql, org: str, change_ids: Sequence[str]) -> None:
    if change_ids:
        sql.run("DELETE FROM workspace_outbox WHERE org = ? AND id = ANY(?)", org, list(change_ids))
