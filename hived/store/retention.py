"""The SQL for pruning, and for bookkeeping that has had its day."""

from typing import NamedTuple

from hived.domain.accounts import Org, Retention
from hived.domain.clock import DAY, HOUR
from hived.domain.memory import CRITICAL, Memory
from hived.store import audit, exports, memories, runs
from hived.store.conditions import all_of, unchanged_since
from hived.store.database import Sql, Where
from hived.store.memories import MEMORY, erasure_pending_since, to_memory

EXPIRED_KEPT_FOR = 30 * DAY
TOMBSTONES_KEPT_FOR = 30 * DAY
RECEIPTS_KEPT_FOR = DAY


class Pass(NamedTuple):
    """What a pruning pass goes by. It leaves alone the memories that were changed after `change`."""

    rules: Retention
    time: int
    change: int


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


def _due(each: Pass) -> str:
    return f"state = 'current' AND change <= {each.change:d} AND {_reason(each.rules, each.time)} <> ''"


def survey(sql: Sql, org: str, each: Pass, sample: int) -> tuple[dict[str, int], list[Memory]]:
    """How many memories are due for each reason, and the first few of them."""
    reason, due = _reason(each.rules, each.time), f"FROM memories WHERE org = ? AND {_due(each)}"
    counts: dict[str, int] = dict(sql.rows(f"SELECT {reason}, count(*) {due} GROUP BY 1", org))
    first = sql.rows(f"SELECT {MEMORY}, {reason} {due} ORDER BY serial LIMIT ?", org, sample) if counts else []
    return counts, [to_memory(row)._replace(prune_reason=row[-1]) for row in first]


def prune(sql: Sql, org: Org, each: Pass, change: int, now: int, limit: int) -> list[str]:
    """Prunes up to `limit` of the memories that are due, and returns the reason for each."""
    reason, due = _reason(each.rules, each.time), _due(each)
    found = sql.rows(
        f"SELECT serial, {reason} FROM memories WHERE org = ? AND {due} ORDER BY serial LIMIT ?", org.id, limit
    )
    if found:
        these = f"{due} AND serial <= {found[-1][0]:d}"
        exports.keep(sql, org, (these, []), change, now)
        sql.run(
            f"UPDATE memories SET state = 'pruned', prune_reason = {reason}, prune_time = {now:d}, "
            f"change = {change:d}, update_time = greatest(update_time + 1, {now:d}), imported_as_of = 0 "
            f"WHERE org = ? AND {these}",
            org.id,
        )
    return [reason for _, reason in found]


def lapsed(sql: Sql, org: str, each: Pass) -> list[int]:
    """The serials to erase: text that expired 30 days ago, and what has been archived for `archive_days`.

    A memory takes its history with it. A superseded version goes alone: those before it may have no expiry.
    """
    unchanged, long_ago = unchanged_since(each.change), each.time - EXPIRED_KEPT_FOR
    serials = memories.serials_of(sql, org, all_of(("expire_time <= ?", [long_ago]), unchanged))
    if serials:
        # A write whose expiry was long past, perhaps by mistake, must not take what it has only just replaced.
        within = all_of(("(expire_time <= ? OR update_time <= ?)", [long_ago] * 2), unchanged)
        standing: Where = ("state <> 'superseded' AND expire_time <= ?", [long_ago])
        serials += memories.with_predecessors(sql, org, standing, within)
    if days := each.rules.archive_days:
        archived: Where = (
            "state = 'pruned' AND expire_time > ? AND prune_time <= ?",
            [each.time, each.time - days * DAY],
        )
        serials += memories.with_predecessors(sql, org, archived, unchanged)
    return sorted(set(serials))


def mark_used(sql: Sql, org: str, serials: list[int], time: int) -> None:
    """Records a time an hour ahead, so that a row is rewritten at most hourly and still never pruned early."""
    unmarked = "org = ? AND serial = ANY(?) AND use_time < ?"
    sql.run(f"UPDATE memories SET use_time = ? WHERE {unmarked}", time + HOUR, org, serials, time)


def drop_old_bookkeeping(sql: Sql, now: int) -> None:
    sql.run("DELETE FROM receipts WHERE time < ?", now - RECEIPTS_KEPT_FOR)
    audit.drop_old(sql, now)
    runs.drop_old(sql, now)
    exports.drop_lapsed(sql, now)
    sql.run("DELETE FROM keys WHERE expire_time > 0 AND expire_time < ?", now - audit.KEPT_FOR)
    # An index older than this fails its checksum and is rebuilt. Those still pending tell a compaction which
    # indexes hold forgotten text.
    sql.run("DELETE FROM tombstones WHERE time < ?", min(now - TOMBSTONES_KEPT_FOR, erasure_pending_since(sql)))
