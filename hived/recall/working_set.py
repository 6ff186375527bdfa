"""One organisation's recallable memories in RAM, a row for each passage: all that a recall reads.

Once published, a working set is read and changed only on the event loop, so a recall sees a commit whole or not at all.
A changed memory's rows are removed and added again.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from hived.domain.clock import to_datetime
from hived.domain.memory import CRITICAL, KINDS, NEVER, Memory, Stored
from hived.index import snapshot
from hived.index.collection import Collection, NewRows
from hived.index.column import Array, Column, Rows
from hived.index.postings import TermLists
from hived.index.vectors import Codes
from hived.index.words import terms
from hived.payload.entries import entry
from hived.payload.tokens import TokenCounter

# Turns a memory into the bytes that a reply carries for it, so that a recall need only join them.
RecordMaker = Callable[[Memory], bytes]

NO_ROW = -1
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

FIELDS = np.dtype(
    [
        ("serial", np.int64),
        ("written", np.int64),
        ("time", np.int64),
        ("expiry", np.int64),
        ("agent", np.uint64),
        ("source", np.uint64),
        ("thread", np.uint64),  # Its agent, project and session together; zero without a session.
        ("tokens", np.int32),
        ("part", np.int16),  # Which of the memory's passages it is.
        ("kind", np.int8),
        ("importance", np.int8),
    ]
)


def code(name: str) -> int:
    """What the columns hold for a name. No name is zero."""
    return xxhash.xxh3_64_intdigest(name.encode()) if name else 0


class Intake(NamedTuple):
    """Memories ready to add. Making one is most of the work, and any thread can do it."""

    rows: NewRows
    fields: Array
    entries: list[str]
    records: list[bytes]

    @classmethod
    def of(cls, stored: Iterable[Stored], counter: TokenCounter, make_record: RecordMaker) -> "Intake":
        fields, entries, records, vectors = [], [], [], []

        def words() -> Iterable[list[str]]:
            for memory, passages in stored:
                day = to_datetime(memory.write_time)
                context = terms(f"{memory.agent} {_MONTHS[day.month - 1]} {day.year}")
                thread = memory.session and f"{memory.agent}\0{memory.source_ref}\0{memory.session}"
                shared = (memory.serial, memory.written, memory.write_time, memory.expire_time)
                names = (code(memory.agent), code(memory.source_ref), code(thread))
                record, spans = make_record(memory), memoryview(passages.spans).cast("i")
                vectors.append(passages.vectors)
                for part, (start, end) in enumerate(zip(spans[::2], spans[1::2], strict=True)):
                    entries.append(entry(memory, start, end))
                    records.append(b"" if part else record)
                    tokens = counter.count(entries[-1])
                    fields.append((*shared, *names, tokens, part, KINDS.index(memory.kind), memory.importance))
                    yield terms(memory.content[start:end]) + context

        lists = TermLists.of(words())
        codes = Codes.of(np.frombuffer(b"".join(vectors), np.float16).reshape(len(fields), -1))
        return cls(NewRows(lists, codes), np.array(fields, FIELDS), entries, records)


class WorkingSet:
    def __init__(self, dimensions: int) -> None:
        self.collection = Collection(dimensions)
        self.change = 0
        self.entries: list[str] = []
        self._records: list[bytes] = []
        self._columns = {name: Column(FIELDS[name]) for name in FIELDS.names or ()}
        self._text_bytes = 0
        self._next_expiry = NEVER
        self._last_serial = 0
        self.has_agents = self.has_threads = False
        self.critical: Rows = np.empty(0, np.intp)
        # The first rows of the memories stored before and after, in the same thread.
        self.previous, self.following = Column(np.int32), Column(np.int32)

    def __getitem__(self, field: str) -> Array:
        return self._columns[field].values

    def records(self, rows: Rows) -> list[bytes]:
        return [self._records[row] for row in (rows - self["part"][rows]).tolist()]

    def rows_of(self, serials: Iterable[int]) -> Rows:
        wanted = [serial for serial in serials if serial <= self._last_serial]
        if not wanted:
            return np.empty(0, np.intp)
        rows = np.isin(self["serial"], wanted).nonzero()[0]
        return rows[self.collection.live.values[rows]]

    def apply(self, withdrawn: Iterable[int], intakes: Iterable[Intake], change: int) -> None:
        removed, first = self.rows_of(withdrawn), len(self.collection)
        self._remove(removed)
        for intake in intakes:
            self.collection.add(intake.rows)
            self._extend(intake.fields, intake.entries, intake.records)
        self._refresh(np.concatenate((removed, np.arange(first, len(self.collection)))))
        self.change = change

    def expire(self, now: int) -> None:
        if now >= self._next_expiry:
            live = self.collection.live.values
            expired = (live & (self["expiry"] <= now)).nonzero()[0]
            self._remove(expired)
            self._refresh(expired)
            self._next_expiry = int(self["expiry"][live].min(initial=NEVER))

    def checksum(self) -> int:
        """Equals the store's when the two agree."""
        term = self["serial"] + self["written"] + self["importance"] + np.abs(self["time"]) % 1_000_003
        return int(term[self.collection.live.values & (self["part"] == 0)].sum())

    def size_bytes(self) -> int:
        return self.collection.size_bytes() + self._text_bytes + (FIELDS.itemsize + 120) * len(self.entries)

    def saving(self, path: Path, stamp: str) -> Callable[[], None]:
        """A job, for any thread, that writes a snapshot of it as it is now."""
        columns = {f"field_{name}": column.values for name, column in self._columns.items()}
        entries, records, change = self.entries.copy(), self._records.copy(), self.change
        return snapshot.saving(
            self.collection,
            path,
            lambda: {
                **columns,
                "stamp": np.array(stamp),
                "change": np.array(change),
                "entries": snapshot.from_lines(entries),
                "records": np.frombuffer(b"".join(records), np.uint8),
                "record_ends": np.cumsum(list(map(len, records))),
            },
        )

    def restore(self, path: Path, stamp: str) -> None:
        """Fills an empty working set from a snapshot that was made under the same stamp."""
        parts = snapshot.read(path)
        if str(parts["stamp"]) != stamp:
            raise ValueError("it was made by another version, model or tokenizer")
        snapshot.restore(self.collection, parts)
        fields = np.empty(len(self.collection), FIELDS)
        for name in self._columns:
            fields[name] = parts[f"field_{name}"]
        joined, ends = parts["records"].tobytes(), parts["record_ends"].tolist()
        records = [joined[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        self._extend(fields, snapshot.to_lines(parts["entries"]), records)
        self._refresh(np.arange(len(fields)))
        self.change = int(parts["change"])

    def _extend(self, fields: Array, entries: list[str], records: list[bytes]) -> None:
        for name, column in self._columns.items():
            column.extend(fields[name])
        for links in (self.previous, self.following):
            links.extend(np.full(len(fields), NO_ROW))
        self.entries += entries
        self._records += records
        self._text_bytes += sum(map(len, entries)) + sum(map(len, records))
        self._next_expiry = min(self._next_expiry, int(fields["expiry"].min()))
        self._last_serial = max(self._last_serial, int(fields["serial"].max()))
        self.has_agents |= bool(fields["agent"].any())
        self.has_threads |= bool(fields["thread"].any())

    def _remove(self, rows: Rows) -> None:
        self.collection.remove(rows)
        for row in rows.tolist():
            self._text_bytes -= len(self.entries[row]) + len(self._records[row])
            self.entries[row], self._records[row] = "", b""

    def _refresh(self, touched: Rows) -> None:
        """Brings what depends on other rows up to date, after these were added or removed."""
        live, thread = self.collection.live.values, self["thread"]
        if len(critical := touched[self["importance"][touched] == CRITICAL]):
            critical = np.union1d(self.critical, critical)
            self.critical = critical[live[critical]]
        if len(threads := np.setdiff1d(thread[touched], np.zeros(1, np.uint64))):
            rows = np.isin(thread, threads).nonzero()[0]
            rows = rows[live[rows] & (self["part"][rows] == 0)]
            rows = rows[np.lexsort((self["serial"][rows], thread[rows]))]
            joined = thread[rows[1:]] == thread[rows[:-1]]
            self.previous.values[rows] = self.following.values[rows] = NO_ROW
            self.previous.values[rows[1:][joined]] = rows[:-1][joined]
            self.following.values[rows[:-1][joined]] = rows[1:][joined]
