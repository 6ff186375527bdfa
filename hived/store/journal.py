"""Two small files beside the DuckDB file. The caller lets one thread at a time use them.

The journal holds acknowledged commits that DuckDB has yet to take in. A commit there costs one append and one flush,
where DuckDB spends 2 ms of processor time on even the smallest.

The commit count is the number of the last acknowledged commit, wherever that went. Both DuckDB's log and the journal
end at their first unreadable record, as they must after a crash, so only this count can tell that more was there. It
is written after each commit and needs no flush: a power cut can leave it too low, but never too high.
"""

import base64
import os
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from hived.store.database import Row, Sql
from hived.store.directory import sync, write_private

_HEADER = struct.Struct("<II")  # A record's length and CRC-32.
_COUNT_FACT = "commits"


@dataclass
class Changes:
    """Inserts and updates that have not been run. Together they take one statement a table and one an updated row."""

    inserts: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    updates: defaultdict[tuple[str, str], dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    def __len__(self) -> int:
        return sum(map(len, self.inserts.values())) + len(self.updates)

    def add(self, later: "Changes") -> None:
        for table, rows in later.inserts.items():
            self.inserts[table] += rows
        for row, values in later.updates.items():
            self.updates[row] |= values

    def run(self, sql: Sql) -> None:
        for table, rows in self.inserts.items():
            sql.insert(table, rows)
        for (table, row_id), values in self.updates.items():
            sql.update(table, row_id, **values)


class Record(NamedTuple):
    number: int
    after: int  # The commit that it builds on. A commit that fails uses up a number.
    changes: Changes


class Journal:
    def __init__(self, store: Path) -> None:
        """Reads the files, and changes neither. Raises ValueError if the count is damaged."""
        self.path, self.count_path = (store.with_name(f"{store.name}.{name}") for name in ("journal", "commits"))
        self.records: list[Record] = []
        self.size_bytes = 0
        self.acknowledged = _parse_count(self.count_path.read_bytes()) if self.count_path.exists() else 0
        self._files: tuple[int, int] | None = None
        for body in _bodies(self.path.read_bytes() if self.path.exists() else b""):
            self.records.append(_decode(body))
            self.size_bytes += _HEADER.size + len(body)

    def reaches(self, stored: int) -> int:
        """The last commit that a DuckDB file at commit `stored` holds without a gap, once it has taken these in."""
        for record in self.records:
            if record.after <= stored:
                stored = max(stored, record.number)
        return stored

    def open(self) -> tuple[int, int]:
        """Call it before a commit, so that one which cannot be counted is not made."""
        if self._files is None:
            self.path.touch(0o600)
            os.truncate(self.path, self.size_bytes)  # Whatever follows the last whole record must not be read later.
            sync(self.path.parent)
            if not self.count_path.exists():
                write_private(self.count_path, _count_text(self.acknowledged))
            self._files = os.open(self.path, os.O_WRONLY), os.open(self.count_path, os.O_WRONLY)
        return self._files

    def append(self, number: int, changes: Changes) -> None:
        """Commits, durably."""
        record, (journal, _) = Record(number, self.acknowledged, changes), self.open()
        body = _encode(record)
        data, end = _HEADER.pack(len(body), zlib.crc32(body)) + body, self.size_bytes
        try:
            while data:
                written = os.pwrite(journal, data, end)
                data, end = data[written:], end + written
            os.fsync(journal)
        except OSError:
            os.ftruncate(journal, self.size_bytes)
            raise
        self.records.append(record)
        self.size_bytes = end
        self.acknowledge(number)

    def acknowledge(self, number: int) -> None:
        self.acknowledged = number
        with suppress(OSError):  # The commit is durable, and its caller must hear so.
            os.pwrite(self.open()[1], _count_text(number).encode(), 0)

    def clear(self) -> None:
        """Call it once DuckDB has committed every record."""
        with suppress(FileNotFoundError):
            os.truncate(self.path, 0)
        self.records, self.size_bytes = [], 0

    def close(self) -> None:
        files, self._files = self._files or (), None
        for file in files:
            with suppress(OSError):
                os.fsync(file)
            os.close(file)


def take_in(sql: Sql, records: list[Record]) -> None:
    """Runs the records that the DuckDB file lacks. After a crash or a failed checkpoint it may hold some."""
    stored, changes = stored_count(sql), Changes()
    if lacking := [record for record in records if record.number > stored]:
        for record in lacking:
            changes.add(record.changes)
        changes.run(sql)
        store_count(sql, lacking[-1].number)


def stored_count(sql: Sql) -> int:
    """The number of the last commit that the DuckDB file holds."""
    return int(sql.fact(_COUNT_FACT) or 0)


def store_count(sql: Sql, number: int) -> None:
    if sql.rows("UPDATE facts SET value = ? WHERE name = ?", str(number), _COUNT_FACT) == [(0,)]:
        sql.set_fact(_COUNT_FACT, str(number))


def _count_text(number: int) -> str:
    digits = f"{number:020d}"
    return f"{digits} {zlib.crc32(digits.encode()):08x}\n"


def _parse_count(data: bytes) -> int:
    if data != _count_text(number := int(data[:20])).encode():
        raise ValueError("wrong checksum")
    return number


def _bodies(data: bytes) -> Iterator[bytes]:
    at = 0
    while at + _HEADER.size <= len(data):
        length, checksum = _HEADER.unpack_from(data, at)
        at += _HEADER.size + length
        body = data[at - length : at]
        if not body or len(body) < length or zlib.crc32(body) != checksum:
            return
        yield body


def _encode(record: Record) -> bytes:
    changes = record.changes
    inserts = {table: [list(map(_to_json, row)) for row in rows] for table, rows in changes.inserts.items()}
    return orjson.dumps([record.number, record.after, inserts, list(changes.updates.items())])


def _to_json(value: object) -> object:
    if isinstance(value, bytes):
        return [base64.b64encode(value).decode()]
    if isinstance(value, int) and value >= 2**63:
        raise OverflowError("DuckDB would refuse this number, after it had been acknowledged.")
    return value


def _from_json(value: Any) -> object:
    return base64.b64decode(value[0]) if isinstance(value, list) else value


def _decode(body: bytes) -> Record:
    number, after, inserts, updates = orjson.loads(body)
    changes = Changes()
    changes.inserts |= {table: [tuple(map(_from_json, row)) for row in rows] for table, rows in inserts.items()}
    changes.updates |= {(table, row_id): values for (table, row_id), values in updates}
    return Record(number, after, changes)
