"""The SQL that records what each run has taught, so that a longer version does not bring back what was forgotten."""

from typing import NamedTuple

from hived.domain.clock import DAY
from hived.store.database import Sql

KEPT_FOR = 365 * DAY
_MOST_READ = 200


class RunVersion(NamedTuple):
    """The latest version of a run that was sent. It holds no content: a finding is named by its kind and a number."""

    mark: str
    taught: frozenset[str]
    removed: frozenset[str]  # Those of `taught` that someone has since forgotten, replaced or edited.


def of_origin(sql: Sql, org: str, origin: int) -> list[RunVersion]:
    query = "SELECT mark, taught, removed FROM run_versions WHERE org = ? AND origin = ? ORDER BY time DESC LIMIT ?"
    rows = sql.rows(query, org, origin, _MOST_READ)
    return [RunVersion(mark, frozenset(taught.split()), frozenset(removed.split())) for mark, taught, removed in rows]


def save(sql: Sql, org: str, origin: int, version: RunVersion, replaced: list[str], now: int) -> None:
    marks = [version.mark, *replaced]
    sql.run("DELETE FROM run_versions WHERE org = ? AND origin = ? AND mark = ANY(?)", org, origin, marks)
    names = (" ".join(sorted(findings)) for findings in (version.taught, version.removed))
    sql.insert("run_versions", [(org, origin, version.mark, *names, now)])


def drop_old(sql: Sql, now: int) -> None:
    sql.run("DELETE FROM run_versions WHERE time < ?", now - KEPT_FOR)
