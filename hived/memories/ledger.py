"""One organisation's memories as one transaction sees them. Owned by the writer's thread.

Rows are read once, changed in memory, and written together by `flush`. So a group of writes costs a few statements,
each write sees those before it, and one that is refused leaves no trace.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from hived.domain.accounts import UNLIMITED, Org
from hived.domain.clock import SECOND, to_datetime
from hived.domain.commit import Commit
from hived.domain.errors import AllowanceSpent, HivedError, InvalidArgument
from hived.domain.memory import Draft, Memory, Stored, digest
from hived.store import accounts, exports, memories, receipts
from hived.store.database import Row, Sql
from hived.store.receipts import Receipt

Slot = tuple[str, ...]

_ORG_COUNTS = ("change", "counter", "writes", "writes_reset_time")


@dataclass
class _Pending:
    org: Org
    counter: int
    changed: dict[str, Stored] = field(default_factory=dict)
    slots: dict[Slot, str] = field(default_factory=dict)  # The empty id marks a slot that was vacated.
    receipts: dict[int, Receipt] = field(default_factory=dict)
    appended: tuple[tuple[str, Row], ...] = ()

    def copy(self) -> "_Pending":
        return replace(self, changed=dict(self.changed), slots=dict(self.slots), receipts=dict(self.receipts))


class Ledger:
    def __init__(self, sql: Sql, org_id: str, now: int, model: int) -> None:
        self._sql = sql
        self._sql_lent = False
        self.org_id = org_id
        self.now = now
        self._model = model
        org: Org = (sql.memo.get(org_id) or accounts.org(sql, org_id)).in_month_of(now)
        self.change = org.change + 1
        self._pending = _Pending(org, org.counter)
        self._rows: dict[str, Stored | None] = {}
        self._slots: dict[Slot, str] = {}
        self._receipts: dict[int, Receipt | None] = {}

    @property
    def sql(self) -> Sql:
        """For an act that runs its own statements. The ledger then no longer knows all that the transaction did."""
        self._sql_lent = True
        return self._sql

    def prefetch(self, *, ids: Iterable[str] = (), slots: Iterable[Slot] = (), requests: Iterable[str] = ()) -> None:
        if new_ids := {i for i in ids if i and i not in self._rows and i not in self._pending.changed}:
            self._rows |= dict.fromkeys(new_ids)
            self._note(memories.with_ids(self._sql, self.org_id, new_ids))
        if new_slots := {slot for slot in slots if slot not in self._slots}:
            self._slots |= dict.fromkeys(new_slots, "")
            self._note(memories.in_slots(self._sql, self.org_id, new_slots))
        if new_requests := {digest(request) for request in requests if request} - self._receipts.keys():
            self._receipts |= dict.fromkeys(new_requests)
            self._receipts |= receipts.find(self._sql, self.org_id, new_requests)

    def prefetch_for(self, drafts: Collection[Draft], requests: Iterable[str] = ()) -> None:
        self.prefetch(
            ids=(new.supersedes or new.memory.id for new in drafts),
            slots=(new.memory.slot for new in drafts),
            requests=[*requests, *(new.request_id for new in drafts)],
        )

    def get(self, memory_id: str) -> Stored | None:
        if changed := self._pending.changed.get(memory_id):
            return changed
        if memory_id not in self._rows:
            self.prefetch(ids=[memory_id])
        return self._rows.get(memory_id)

    def occupant(self, slot: Slot) -> Stored | None:
        """The current memory in a slot. It may have expired."""
        if slot not in self._slots:
            self.prefetch(slots=[slot])
        occupant_id = self._pending.slots.get(slot, self._slots[slot])
        return self.get(occupant_id) if occupant_id else None

    def history(self, history_id: str) -> list[Stored]:
        self._note(memories.in_history(self._sql, self.org_id, history_id))
        known = self._rows | self._pending.changed
        return [row for row in known.values() if row and row.memory.history_id == history_id]

    def put(self, row: Stored) -> None:
        memory, pending = row.memory, self._pending
        before = pending.changed.get(memory.id) or self._rows.get(memory.id)
        if before and before.memory.state == "current" and self.occupant(before.memory.slot) is before:
            pending.slots[before.memory.slot] = ""
        if memory.state == "current":
            pending.slots[memory.slot] = memory.id
        pending.changed[memory.id] = row

    def append(self, table: str, row: Row) -> None:
        """Adds a row to a table that the index does not follow, such as the audit log."""
        self._pending.appended += ((table, row),)

    def next_number(self) -> int:
        self._pending.counter += 1
        return self._pending.counter

    def spend(self, writes: int) -> None:
        org = self._pending.org
        if writes and org.allowance != UNLIMITED and org.writes + writes > org.allowance:
            raise AllowanceSpent(
                f"This would pass the organisation's allowance of {org.allowance:,} writes a month, of which "
                f"{org.writes:,} are used. It resets on {to_datetime(org.writes_reset_time + SECOND).date()} (UTC), "
                "or the operator can raise it."
            )
        self._pending.org = org._replace(writes=org.writes + writes)

    def once(self, request_id: str, body: Callable[[], int], act: Callable[[], Any]) -> Any:
        """What `act` returned the first time that this request was made. It must survive JSON and hold no content."""
        if not request_id:
            return act()
        self.prefetch(requests=[request_id])
        key = digest(request_id)
        receipt = self._pending.receipts.get(key) or self._receipts[key]
        if receipt is None:
            receipt = self._pending.receipts[key] = Receipt(body(), act())
        elif receipt.body != body():
            raise InvalidArgument("request_id: was used for a different request. Give each request its own.")
        return receipt.outcome

    def answer(self, memory_id: str) -> Memory:
        """The memory that a write names in its reply. A retried write's may be gone."""
        row = self.get(memory_id)
        return row.memory if row else Memory("", id=memory_id, state="forgotten")

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undoes the body's changes if it is refused. A body that runs SQL itself must refuse before it does."""
        before = self._pending.copy()
        try:
            yield
        except HivedError:
            self._pending = before
            raise

    def flush(self) -> Commit | None:
        """Writes the changes and returns them, or None if an act may have made others."""
        pending, org = self._pending, self._pending.org
        rows = sorted(pending.changed.values(), key=lambda row: row.memory.serial)
        replaced = [row.memory.serial for row in rows if row.memory.serial <= org.counter]
        if org.export_change:
            ids = [row.memory.id for row in rows if row.memory.serial <= org.counter]
            if where := self._sql.among("memories", org.id, "id", ids):
                exports.keep(self._sql, org, where, self.change, self.now)
        memories.save(self._sql, self.org_id, rows, replaced, self.change, self._model, self.now)
        receipts.save(self._sql, self.org_id, pending.receipts, self.now)
        for table, row in pending.appended:
            self._sql.insert(table, [row])
        org = org._replace(change=self.change, counter=pending.counter)
        self._sql.update("orgs", org.id, **{column: getattr(org, column) for column in _ORG_COUNTS})
        if self._sql_lent:
            return None
        self._sql.memo[org.id] = org
        return Commit(self.change, replaced, rows)

    def _note(self, rows: Collection[Stored]) -> None:
        for row in rows:
            if self._rows.get(row.memory.id) is None:
                self._rows[row.memory.id] = row
            if row.memory.state == "current":
                self._slots[row.memory.slot] = row.memory.id
