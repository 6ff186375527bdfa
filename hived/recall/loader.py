"""Makes working sets from the store and from snapshots, and reads what has changed since. Blocks; runs in threads.

No transaction stays open while rows are indexed, because checkpoints and compaction must wait for it.
"""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import structlog

from hived import pacing
from hived.domain.clock import Clock
from hived.domain.errors import HivedError, Unavailable
from hived.domain.memory import NEVER, Stored
from hived.embedding.encoder import Encoder
from hived.logs import describe
from hived.payload.tokens import TokenCounter
from hived.recall.working_set import Intake, RecordMaker, WorkingSet
from hived.store import accounts, memories
from hived.store.database import Database, Sql

# Raise it when a snapshot's layout changes, or how terms, entries or records are made.
SNAPSHOT_VERSION = 2

_READ_AT_ONCE = 1_024
_INDEXED_AT_ONCE = 256
_log = structlog.get_logger()


class Changes(NamedTuple):
    withdrawn: list[int]
    intakes: list[Intake]
    change: int


class Loader:
    def __init__(
        self,
        database: Database,
        snapshot_dir: Path,
        encoder: Encoder,
        counter: TokenCounter,
        make_record: RecordMaker,
        clock: Clock,
    ) -> None:
        self._database = database
        self._snapshot_dir = snapshot_dir
        self._dimensions = encoder.dimensions
        self._counter = counter
        self._make_record = make_record
        self._clock = clock
        self._stamp = f"{SNAPSHOT_VERSION} {version('hived')} {encoder.fingerprint} {counter.fingerprint}"
        self.closed = False
        snapshot_dir.mkdir(mode=0o700, exist_ok=True)

    def changes(self, org: str, since: int) -> Changes:
        with self._database.reading() as sql:
            withdrawn, rows, change = _delta(sql, org, since, self._clock())
        return Changes(withdrawn, list(self._intakes(rows)), change)

    def from_store(self, org: str) -> WorkingSet:
        built = WorkingSet(self._dimensions)
        self.catch_up(org, built)
        return built

    def catch_up(self, org: str, unpublished: WorkingSet) -> None:
        """Brings a working set that no other thread uses up to date, however far behind it is."""
        since, now = unpublished.change, self._clock()
        with self._database.reading() as sql:
            change = accounts.org(sql, org).change
            withdrawn = memories.withdrawn_since(sql, org, since) if since else []
            serials = memories.serials_since(sql, org, since, now)

        def intakes() -> Iterator[Intake]:
            for start in range(0, len(serials), _READ_AT_ONCE):
                some = serials[start : start + _READ_AT_ONCE]
                with self._database.reading() as sql:
                    rows = memories.recallable(
                        sql, org, now, range(since + 1, change + 1), range(some[0], some[-1] + 1)
                    )
                yield from self._intakes(rows)

        unpublished.apply(withdrawn, intakes(), change)
        # Rows that were rewritten meanwhile are missing so far.
        unpublished.apply(*self.changes(org, change))

    def from_snapshot(self, org: str) -> tuple[WorkingSet, int] | None:
        """The snapshot, caught up, and the change that it was made at. None unless it then agrees with the store."""
        path, restored = self._path(org), WorkingSet(self._dimensions)
        if not path.exists():
            return None
        try:
            restored.restore(path, self._stamp)
            made_at = restored.change
            self.catch_up(org, restored)
            if made_at <= restored.change and self._agrees(org, restored):
                return restored, made_at
            why: dict[str, object] = {"error": "it does not agree with the store"}
        except HivedError:
            raise
        except Exception as error:  # noqa: BLE001 - a garbled file can make its readers raise anything.
            why = describe(error)
        _log.warning("snapshot discarded; rebuilding from the store", file=path.name, error=why["error"])
        path.unlink(missing_ok=True)
        return None

    def _agrees(self, org: str, unpublished: WorkingSet) -> bool:
        now = self._clock()
        with self._database.reading() as sql:
            withdrawn, rows, change = _delta(sql, org, unpublished.change, now)
            expected = memories.checksum(sql, org, now)
        unpublished.apply(withdrawn, self._intakes(rows), change)
        unpublished.expire(now)
        return unpublished.checksum() == expected

    def saving(self, org: str, working_set: WorkingSet) -> Callable[[], None]:
        return working_set.saving(self._path(org), self._stamp)

    def delete_snapshot(self, org: str) -> None:
        self._path(org).unlink(missing_ok=True)

    def delete_stray_snapshots(self) -> None:
        """Half-written ones, and those of deleted organisations, as a crash may leave."""
        with self._database.reading() as sql:
            wanted = {self._path(org.id) for org in accounts.orgs(sql)}
        for path in set(self._snapshot_dir.iterdir()) - wanted:
            path.unlink()

    def _intakes(self, rows: list[Stored]) -> Iterator[Intake]:
        for start in range(0, len(rows), _INDEXED_AT_ONCE):
            if self.closed:
                raise Unavailable("The daemon is stopping. Send the call again.", retry_after_s=1)
            yield Intake.of(pacing.in_thread(rows[start : start + _INDEXED_AT_ONCE]), self._counter, self._make_record)

    def _path(self, org: str) -> Path:
        return self._snapshot_dir / f"{org}.snapshot"


def _delta(sql: Sql, org: str, since: int, now: int) -> tuple[list[int], list[Stored], int]:
    """The serials withdrawn after a change, the rows written after it, and the change that they lead to."""
    change = accounts.org(sql, org).change
    if change == since:
        return [], [], change
    return (
        memories.withdrawn_since(sql, org, since),
        memories.recallable(sql, org, now, range(since + 1, NEVER)),
        change,
    )
