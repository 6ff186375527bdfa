"""The SQL that lets an export of many pages show one moment, on any replica and across a restart.

The moment is a change number. While an export may be under way, a row that it would show is copied to `export_rows`
before it is changed. A row is copied at most once for each export, and what is forgotten leaves that table too.
"""

from typing import NamedTuple

from hived.domain.accounts import Org
from hived.domain.clock import DAY, HOUR
from hived.domain.errors import Conflict
from hived.store import accounts, memories
from hived.store.conditions import all_of
from hived.store.database import Sql, Where
from hived.store.memories import MEMORY, Page

_LASTS = DAY
_ALL_VERSIONS = (
    f"(SELECT {MEMORY}, org, change, 9223372036854775807 AS until_change FROM memories "
    f"UNION ALL SELECT {MEMORY}, org, change, until_change FROM export_rows) AS versions"
)


class Moment(NamedTuple):
    change: int
    time: int  # When the export began, or 0 if the store could not record that, so that no rows are kept for it.


def begin(sql: Sql, org_id: str, now: int) -> Moment:
    """Only in a transaction that writes for this organisation."""
    change = accounts.org(sql, org_id).change
    accounts.update_org(sql, org_id, export_change=change, export_time=now)
    return Moment(change, now)


def keep(sql: Sql, org: Org, where: Where, change: int, now: int) -> None:
    """Call it before `change` alters the memories that match. It runs nothing unless an export may be under way."""
    if org.export_change:
        copy = f"SELECT {MEMORY}, org, change, {change:d}, {now:d} FROM memories WHERE org = ? AND change <= ?"
        sql.run(f"INSERT INTO export_rows {copy} AND {where[0]}", org.id, org.export_change, *where[1])


def page(sql: Sql, org_id: str, where: Where, moment: Moment, now: int, after: int | None, size: int) -> Page:
    org = accounts.org(sql, org_id)
    are_rows_kept = now - moment.time < _LASTS and moment.change <= org.export_change
    if org.change != moment.change and not are_rows_kept:
        raise Conflict("page_token: the memories as this export showed them are no longer kept. Start it again.")
    as_of = all_of(where, ("change <= ? AND until_change > ?", [moment.change] * 2))
    return memories.page(sql, org_id, as_of, "written", after, size, _ALL_VERSIONS)


def not_moved_away(org_id: str, user: str, moment: Moment) -> Where:
    """Leaves out the memories that have been given to another user since that moment."""
    moved = "SELECT serial FROM memories WHERE org = ? AND change > ? AND end_user NOT IN ('', ?)"
    return f"serial NOT IN ({moved})", [org_id, moment.change, user]


def drop_lapsed(sql: Sql, now: int) -> None:
    lapsed = now - _LASTS - HOUR  # The hour allows for replicas' clocks.
    for (org,) in sql.rows("SELECT id FROM orgs WHERE export_change > 0 AND export_time < ?", lapsed):
        accounts.update_org(sql, org, export_change=0)
    sql.run("DELETE FROM export_rows WHERE keep_time < ?", lapsed)
