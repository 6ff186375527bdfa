"""Finds rows of the DuckDB file without a scan, for 8 bytes a row. Only the transaction that writes may use it.

DuckDB's own indexes stay in memory once read, and each checkpoint writes them out again. But it skips every block whose
range of a column rules it out, and rows lie in the order in which they were inserted. So it is enough to know in which
second a value was inserted, or that it never was.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hived.store.database import Row
from hived.store.duckdb_connections import Cursor


class Lookup(NamedTuple):
    time: str  # The column that holds the time of the insert.
    of_text: bool = False
    unique: bool = True  # Within an organisation.
    only: str = "true"  # The rows that it must find.


# The columns by which a write finds rows, for each table.
LOOKUPS = {
    "memories": {
        "slot": Lookup("save_time", only="state = 'current'"),
        "id": Lookup("save_time", of_text=True),
        "history_id": Lookup("save_time", of_text=True, unique=False),
    },
    "receipts": {"request": Lookup("time")},
}

# An entry is a key, which is 30 bits of a hash of the organisation and the value, then 34 bits of time. That counts
# ticks of 2**20 microseconds, and lasts until 2540.
_TIME_BITS, _TICK_BITS = 34, 20
_KEY_MASK, _TIME_MASK = 2**30 - 1, 2**_TIME_BITS - 1
_SHORTEST_RUN = 1_024
_MOST_TICKS = 16  # In one condition. More are slower to plan than their whole span is to scan.
_MOST_STALE_TICKS = 4


class Locator:
    """The ticks in which each value of one column was inserted. It may give too many, but never too few."""

    def __init__(self, cursor: Cursor, table: str, column: str) -> None:
        self._table = table
        self._lookup = lookup = LOOKUPS[table][column]
        names = [name for name, *_ in cursor.execute(f"DESCRIBE {table}").fetchall()]
        self._places = [names.index(name) for name in ("org", column, lookup.time)]
        hashed = f"md5_number_lower({column})" if lookup.of_text else f"{column}::UBIGINT"
        self._key = f"(xor(md5_number_lower(org), {hashed}) & {_KEY_MASK})"
        self._tick = f"({lookup.time} >> {_TICK_BITS})::UBIGINT"
        query = f"SELECT {self._key} * {1 << _TIME_BITS} + {self._tick} AS entry FROM {table} WHERE {lookup.only}"
        entries = cursor.execute(query).fetchnumpy()["entry"]
        entries.sort()
        self._runs = [entries]  # Each is sorted, and more than twice as long as the next.
        self._recent: dict[int, set[int]] = {}
        self._confirmed: dict[int, set[int]] = {}  # For these keys, it stands in for the two above.
        self._room = len(entries) + 100_000

    @property
    def is_stale(self) -> bool:
        """Deleted rows keep their entries, so it is read again each time that it has doubled."""
        return self._room < 0

    def add(self, rows: Sequence[Row]) -> None:
        org, value, time = self._places
        for row in rows:
            key = _key(row[org], row[value])
            ticks = self._confirmed[key] if key in self._confirmed else self._recent.setdefault(key, set())
            ticks.add(row[time] >> _TICK_BITS)
        self._room -= len(rows)
        if len(self._recent) >= _SHORTEST_RUN:
            entries = [key << _TIME_BITS | tick for key, ticks in self._recent.items() for tick in ticks]
            run = np.array(entries, np.uint64)
            while self._runs and len(self._runs[-1]) <= 2 * len(run):
                run = np.concatenate([self._runs.pop(), run])
            run.sort()
            self._runs.append(run)
            self._recent = {}

    def ticks(self, org: str, values: Iterable[Any]) -> dict[int, set[int]]:
        """By key, for the values that may be there."""
        keys = [_key(org, value) for value in values]
        found = {key: set(self._recent.get(key, ())) for key in keys}
        bounds = np.array([key << _TIME_BITS | edge for key in keys for edge in (0, _TIME_MASK)], np.uint64)
        for run in self._runs:
            places = run.searchsorted(bounds).tolist()
            for key, start, end in zip(keys, places[::2], places[1::2], strict=True):
                if start < end:
                    found[key].update((run[start:end] & _TIME_MASK).tolist())
        return {key: ticks for key in keys if (ticks := self._confirmed.get(key, found[key]))}

    def condition(self, ticks: Collection[int]) -> str:
        spans = [(tick, tick) for tick in ticks] if len(ticks) <= _MOST_TICKS else [(min(ticks), max(ticks))]
        tests = (f"BETWEEN {first << _TICK_BITS} AND {(last + 1 << _TICK_BITS) - 1}" for first, last in spans)
        return f"({' OR '.join(f'{self._lookup.time} {test}' for test in tests)}) AND {self._lookup.only}"

    def worn(self, found: dict[int, set[int]]) -> dict[int, set[int]]:
        """Those of the keys whose row has been written again and again, leaving a tick behind each time."""
        return {key: ticks for key, ticks in found.items() if self._lookup.unique and len(ticks) > _MOST_STALE_TICKS}

    def confirm(self, cursor: Cursor, worn: dict[int, set[int]]) -> None:
        """Drops the ticks that no longer hold a row. The cursor's transaction must have deleted nothing."""
        where = f"{self.condition(set().union(*worn.values()))} AND {self._key} = ANY(?)"
        query = f"SELECT {self._key}, {self._tick} FROM {self._table} WHERE {where}"
        rows = cursor.execute(query, [list(worn)]).fetchall()
        self._confirmed |= {key: set() for key in worn}
        for key, tick in rows:
            self._confirmed[key].add(tick)


def _key(org: str, value: int | str) -> int:
    return (_md5(org) ^ (_md5(value) if isinstance(value, str) else value)) & _KEY_MASK


def _md5(text: str) -> int:
    """As DuckDB's `md5_number_lower`."""
    return int.from_bytes(hashlib.md5(text.encode(), usedforsecurity=False).digest()[8:], "little")
