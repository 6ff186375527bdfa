"""A transaction that writes to the DuckDB file, and calls on DuckDB only when it must.

It holds inserts and updates back until another statement needs them. If none does, they can go to the journal instead.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hived.store.database import Row, Sql, Where
from hived.store.duckdb_connections import CursorSql
from hived.store.journal import Changes
from hived.store.locator import LOOKUPS, Locator

# More rows than this go straight to DuckDB, whose fixed cost they share.
_MOST_HELD = 128
# DuckDB plans a short list of values faster than a join, and a long one slower.
_MOST_SPELT_OUT = 16


@dataclass
class Knowledge:
    """What one writing transaction leaves to the next."""

    memo: dict[str, Any] = field(default_factory=dict)
    locators: dict[tuple[str, str], Locator] = field(default_factory=dict)  # By table and column.


class WritingSql(Sql):
    def __init__(self, begin: Callable[[], CursorSql], known: Knowledge, *, journaled: bool) -> None:
        self.memo = known.memo
        self.held = Changes()
        self.has_written = False  # To DuckDB.
        self._begin = begin
        self._begun: CursorSql | None = None
        self._locators = known.locators
        self._read_locators: list[tuple[str, str]] = []
        self._most_held = _MOST_HELD if journaled else 0

    def run(self, statement: str, *parameters: object) -> None:
        self.memo.clear()
        self.direct().run(statement, *parameters)
        self.has_written = True

    def rows(self, query: str, *parameters: object) -> list[Row]:
        if not query.startswith("SELECT"):
            self.memo.clear()
            self.has_written = True
        return self.direct().rows(query, *parameters)

    def scan(self, table: str, at_once: int) -> Iterator[list[Row]]:
        return self.direct().scan(table, at_once)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        for column in LOOKUPS.get(table, ()):
            if locator := self._locators.get((table, column)):
                locator.add(rows)
        if rows:
            self.held.inserts[table] += rows
            self._limit_held()

    def update(self, table: str, row_id: str, **values: int) -> None:
        self.memo.pop(row_id, None)
        self.held.updates[table, row_id] |= values
        self._limit_held()

    def among(self, table: str, org: str, column: str, values: Collection[int] | Collection[str]) -> Where | None:
        if not values:
            return None
        locator = self._locator(table, column)
        found = locator.ticks(org, values)
        if not self.has_written and (worn := locator.worn(found)):
            locator.confirm(self.direct().cursor, worn)
            found = locator.ticks(org, values)
        if not found:
            return None
        where = f"org = ? AND {locator.condition(set().union(*found.values()))}"
        if len(values) > _MOST_SPELT_OUT:
            return f"{where} AND {column} = ANY(?)", [org, list(values)]
        return f"{where} AND {column} IN ({', '.join('?' * len(values))})", [org, *values]

    def direct(self) -> CursorSql:
        """DuckDB's transaction, with all that was held back."""
        if self._begun is None:
            self._begun = self._begin()
        if self.held:
            held, self.held, self.has_written = self.held, Changes(), True
            held.run(self._begun)
        return self._begun

    def abandon(self) -> None:
        """Forgets what only holds if the transaction commits."""
        self.memo.clear()
        for key in self._read_locators if self.has_written else ():
            self._locators.pop(key, None)  # It lacks the rows that this transaction had deleted.

    def _limit_held(self) -> None:
        if self.has_written or len(self.held) > self._most_held:
            self.direct()

    def _locator(self, table: str, column: str) -> Locator:
        key = table, column
        if key not in self._locators or self._locators[key].is_stale:
            self._locators[key] = Locator(self.direct().cursor, table, column)
            self._read_locators.append(key)
        return self._locators[key]
