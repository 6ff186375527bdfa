"""Makes working sets from the store and from snapshots, and reads what has changed since. Blocks; runs in threads."""

import zipfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import structlog

from hived.clock import Clock
from hived.embedding.encoder import Encoder
from hived.engine.pacing import Pacer
from hived.engine.working_set import Intake, RecordMaker, WorkingSet
from hived.errors import Unavailable
from hived.payload.tokens import TokenCounter
from hived.store import accounts, memories
from hived.store.database import Database, Sql

# Raise it when a snapshot's layout changes, or how terms, entries or records are made.
SNAPSHOT_VERSION = 1

_ROWS_AT_ONCE = 256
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
        pacer: Pacer,
        clock: Clock,
    ) -> None:
        self._database = database
        self._snapshot_dir = snapshot_dir
        self._dimensions = encoder.dimensions
        self._counter = counter
        self._make_record = make_record
        self._pacer = pacer
        self._clock = clock
        self._stamp = f"{SNAPSHOT_VERSION} {version('hived')} {encoder.fingerprint} {counter.fingerprint}"
        self.closed = False
        snapshot_dir.mkdir(mode=0o700, exist_ok=True)

    def changes(self, org: str, since: int) -> Changes | None:
        with self._database.reading() as sql:
            change = accounts.org(sql, org).change
            if change == since:
                return None
            withdrawn = memories.withdrawn_since(sql, org, since)
            return Changes(withdrawn, list(self._intakes(sql, org, since, self._clock())), change)

    def from_store(self, org: str) -> WorkingSet:
        built = WorkingSet(self._dimensions)
        with self._database.reading() as sql:
            change = accounts.org(sql, org).change
            built.apply((), self._intakes(sql, org, 0, self._clock()), change)
        return built

    def from_snapshot(self, org: str) -> tuple[WorkingSet, int] | None:
        """The snapshot, caught up, and the change that it was made at. None unless it then agrees with the store."""
        path, restored = self._path(org), WorkingSet(self._dimensions)
        if not path.exists():
            return None
        try:
            restored.restore(path, self._stamp)
            made_at, now = restored.change, self._clock()
            with self._database.reading() as sql:
                change = accounts.org(sql, org).change
                withdrawn = memories.withdrawn_since(sql, org, made_at)
                restored.apply(withdrawn, self._intakes(sql, org, made_at, now), change)
                restored.expire(now)
                if made_at > change or restored.checksum() != memories.checksum(sql, org, now):
                    raise ValueError("it does not agree with the store")
        except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
            _log.warning("snapshot discarded; rebuilding from the store", file=path.name, reason=str(error))
            path.unlink(missing_ok=True)
            return None
        return restored, made_at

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

    def _intakes(self, sql: Sql, org: str, since: int, now: int) -> Iterator[Intake]:
        for rows in memories.recallable_since(sql, org, since, now, _ROWS_AT_ONCE):
            if self.closed:
                raise Unavailable("The daemon is stopping. Send the call again.", retry_after_s=1)
            yield Intake.of(self._pacer.in_thread(rows), self._counter, self._make_record)

    def _path(self, org: str) -> Path:
        return self._snapshot_dir / f"{org}.snapshot"
