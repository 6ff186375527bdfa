"""The SQL that counts an organisation's memories, for its statistics."""

from typing import NamedTuple

from hived.store.database import Sql, Where
from hived.store.memories import RECALLABLE


class Census(NamedTuple):
    """Memories by state, and current ones by kind, agent and user. Each holds its 1,000 largest counts."""

    states: dict[str, int]
    kinds: dict[str, int]
    agents: dict[str, int]
    users: dict[str, int]
    user_count: int


def census(sql: Sql, org: str, where: Where, now: int) -> Census:
    among, values = f"FROM memories WHERE org = ? AND {where[0]}", (org, *where[1], now)

    def tally(column: str, condition: str) -> dict[str, int]:
        query = f"SELECT {column}, count(*) {among} AND {condition} AND {column} <> '' GROUP BY 1 ORDER BY 2 DESC, 1"
        return dict(sql.rows(f"{query} LIMIT 1000", *values))

    [(users,)] = sql.rows(f"SELECT count(DISTINCT end_user) {among} AND {RECALLABLE} AND end_user <> ''", *values)
    states = tally("state", "(state = 'pruned' OR expire_time > ?)")
    return Census(states, tally("kind", RECALLABLE), tally("agent", RECALLABLE), tally("end_user", RECALLABLE), users)
