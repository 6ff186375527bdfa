"""The SQL for a change of model. Each row names the model of its vectors, so the work can stop and go on."""

from hived.memory import Stored
from hived.store.database import Sql
from hived.store.memories import STORED, to_stored

_STALE = "model <> ? AND state <> 'superseded'"


def count_stale(sql: Sql, model: int) -> dict[str, int]:
    """How many memories of each organisation have vectors from another model."""
    return dict(sql.rows(f"SELECT org, count(*) FROM memories WHERE {_STALE} GROUP BY org", model))


def stale(sql: Sql, org: str, model: int, limit: int) -> list[Stored]:
    return [
        to_stored(row)
        for row in sql.rows(f"SELECT {STORED} FROM memories WHERE org = ? AND {_STALE} LIMIT ?", org, model, limit)
    ]
