"""What the features ask of a store. DuckDB and PostgreSQL provide it, and run the same SQL. Safe from any thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

Row = tuple[Any, ...]
# A condition on a table's rows, and its parameters.
Where = tuple[str, list[Any]]


class Sql(ABC):
    """One transaction. Parameters are written `?`, and a list goes with `= ANY(?)`."""

    @abstractmethod
    def run(self, statement: str, *parameters: object) -> None: ...

    @abstractmethod
    def rows(self, query: str, *parameters: object) -> list[Row]: ...

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Appends whole rows, which hold no None."""

    @abstractmethod
    def scan(self, table: str, at_once: int) -> Iterator[list[Row]]:
        """A whole table, in batches. Run nothing else in the transaction until the last."""

    def update(self, table: str, row_id: str, **values: int) -> None:
        """Sets columns of the row with this `id`."""
        settings = ", ".join(f"{column} = ?" for column in values)
        self.run(f"UPDATE {table} SET {settings} WHERE id = ?", *values.values(), row_id)

    def among(self, table: str, org: str, column: str, values: Collection[int] | Collection[str]) -> Where | None:
        """`org = ? AND column = ANY(?)`, in a form that a write can test without a scan. None if no row can match.

        Only for the columns and rows in `locator.LOOKUPS`. No statement may UPDATE those columns.
        """
        return (f"org = ? AND {column} = ANY(?)", [org, list(values)]) if values else None

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Rows that the caller has noted, by `id`, to save reading them again. The store drops any that may be stale.

        Where no other daemon writes, they outlast the transaction.
        """
        return {}

    def fact(self, name: str) -> str:
        """Something recorded about the store as a whole, or the empty string."""
        return next((value for (value,) in self.rows("SELECT value FROM facts WHERE name = ?", name)), "")

    def set_fact(self, name: str, value: str) -> None:
        """Only in a transaction that writes alone."""
        self.run("DELETE FROM facts WHERE name = ?", name)
        self.insert("facts", [(name, value)])


class Database(ABC):
    """A failure of the store is raised as Unavailable."""

    # Whether other daemons write to it too.
    shared: ClassVar[bool]

    @abstractmethod
    def reading(self) -> AbstractContextManager[Sql]:
        """A transaction on one snapshot."""

    @abstractmethod
    def writing(self, orgs: Collection[str] = (), *, journaled: bool = False) -> AbstractContextManager[Sql]:
        """Commits, durably, unless the body raises. Let a failed statement end it.

        No other transaction writes for these organisations meanwhile, so each one's change numbers commit in order.
        With none named, no other transaction writes at all.

        If it is `journaled`, its inserts and updates may be acknowledged before they are run, so they must be valid.
        """

    @abstractmethod
    def size_bytes(self) -> int: ...

    @abstractmethod
    def copy_to(self, target: Path) -> None:
        """Writes a consistent DuckDB file that holds no trace of deleted rows. Reads and writes go on meanwhile."""

    @abstractmethod
    def compact(self, afterwards: Callable[[Sql], None]) -> None:
        """Rewrites the store without its deleted rows, then runs `afterwards` before any other write."""

    def drop_cache(self) -> bool:
        """Frees what it holds in this process only to read faster. False if it is too busy to do so now."""
        return True

    @abstractmethod
    def close(self) -> None: ...
