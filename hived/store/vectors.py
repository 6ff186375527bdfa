"""The SQL for a change of model. Each row names the model of its vectors, so the work can stop and go on."""

from hived.domain.memory import Stored
from hived.store.database import Sql
from hived.store.memories import STORED, to_stored

_STALE = "model <> ? AND state <> 'superseded'"


def fingerprint(sql: Sql) -> str:
    """That of the model that the store is for, or the empty string if no daemon has served it."""
    return sql.fact("fingerprint")


def model_name(sql: Sql) -> str:
    return sql.fact("model")


def adopt_model(sql: Sql, name: str, its_fingerprint: str) -> None:
    for fact, value in (("model", name), ("fingerprint", its_fingerprint), ("stale_vectors", "maybe")):
        sql.set_fact(fact, value)


def rename_model(sql: Sql, name: str) -> None:
    sql.set_fact("model", name)


def may_be_stale(sql: Sql) -> bool:
    """Saves a start from reading every memory to find that out."""
    return bool(sql.fact("stale_vectors"))


def note_none_stale(sql: Sql) -> None:
    sql.set_fact("stale_vectors", "")


def count_stale(sql: Sql, model: int) -> dict[str, int]:
    """How many memories of each organisation have vectors from another model."""
    return dict(sql.rows(f"SELECT org, count(*) FROM memories WHERE {_STALE} GROUP BY org", model))


def stale(sql: Sql, org: str, model: int, limit: int) -> list[Stored]:
    return [
        to_stored(row)
        for row in sql.rows(f"SELECT {STORED} FROM memories WHERE org = ? AND {_STALE} LIMIT ?", org, model, limit)
    ]
