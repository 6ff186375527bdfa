"""The SQL for pruning, and for bookkeeping that has had its day."""

from hived.domain.accounts import Retention
from hived.domain.clock import DAY, HOUR
from hived.domain.memory import CRITICAL, Memory
from hived.store.database import Sql
from hived.store.memories import MEMORY, Where, erasure_pending_since, to_memory

RESTORABLE_FOR = 30 * DAY
RECEIPTS_KEPT_FOR = DAY


def _reason(rules: Retention, now: int) -> str:
    """An expression for why a current memory is due, or the empty string. Only integers are written into it."""
    bands = ((1, 3, rules.low_days), (4, 6, rules.medium_days), (7, 9, rules.high_days))
    unused = "".join(
        f"WHEN importance BETWEEN {low} AND {high} AND use_time < {now - days * DAY:d} THEN 'unused' "
        for low, high, days in bands
        if days
    )
    return (
        f"CASE WHEN importance = {CRITICAL} THEN '' WHEN expire_time <= {now:d} THEN 'expired' "
        f"WHEN importance < {rules.min_importance:d} THEN 'unimportant' {unused}ELSE '' END"
    )


def _due(rules: Retention, now: int) -> str:
    return f"org = ? AND state = 'current' AND {_reason(rules, now)} <> ''"


def survey(sql: Sql, org: str, rules: Retention, now: int, sample: int) -> tuple[dict[str, int], list[Memory]]:
    """How many memories are due for each reason, and the first few of them."""
    reason, due = _reason(rules, now), _due(rules, now)
    counts: dict[str, int] = dict(sql.rows(f"SELECT {reason}, count(*) FROM memories WHERE {due} GROUP BY 1", org))
    first = (
        sql.rows(f"SELECT {MEMORY}, {reason} FROM memories WHERE {due} ORDER BY serial LIMIT ?", org, sample)
        if counts
        else []
    )
    return counts, [to_memory(row)._replace(prune_reason=row[-1]) for row in first]


def prune(sql: Sql, org: str, rules: Retention, now: int, change: int, limit: int) -> list[str]:
    """Prunes up to `limit` of the memories that are due, and returns the reason for each."""
    due = _due(rules, now)
    found = sql.rows(
        f"SELECT serial, {_reason(rules, now)} FROM memories WHERE {due} ORDER BY serial LIMIT ?", org, limit
    )
    if found:
        marks = f"state = 'pruned', prune_reason = {_reason(rules, now)}, prune_time = ?, change = ?"
        sql.run(f"UPDATE memories SET {marks} WHERE {due} AND serial <= ?", now, change, org, found[-1][0])
    return [reason for _, reason in found]


def past_restoring(now: int) -> Where:
    return "state = 'pruned' AND prune_time <= ?", [now - RESTORABLE_FOR]


def mark_used(sql: Sql, org: str, serials: list[int], time: int) -> None:
    """Records a time an hour ahead, so that a row is rewritten at most hourly and still never pruned early."""
    unmarked = "org = ? AND serial = ANY(?) AND use_time < ?"
    sql.run(f"UPDATE memories SET use_time = ? WHERE {unmarked}", time + HOUR, org, serials, time)


def drop_old_bookkeeping(sql: Sql, now: int) -> None:
    sql.run("DELETE FROM receipts WHERE time < ?", now - RECEIPTS_KEPT_FOR)
    # A snapshot older than this fails its checksum and is rebuilt. Those still pending tell a compaction which
    # snapshots hold forgotten text.
    sql.run("DELETE FROM tombstones WHERE time < ?", min(now - RESTORABLE_FOR, erasure_pending_since(sql)))
