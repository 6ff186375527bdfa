"""Makes segments from the store, and checks saved ones against it. Blocks; runs in threads.

No transaction stays open while rows are indexed, because checkpoints and compaction must wait for it.
"""

import shutil
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import structlog

from hived import pacing
from hived.domain.clock import Clock
from hived.domain.commit import Commit
from hived.domain.errors import HivedError
from hived.domain.memory import NEVER, Stored
from hived.index import files
from hived.index.manifest import Edit, Manifest, Segment
from hived.index.rows import Rows
from hived.index.searcher import Searcher
from hived.indexing.memory_rows import memory_rows
from hived.logs import describe
from hived.payload.entries import RecordMaker
from hived.payload.tokens import TokenCounter
from hived.store import accounts, memories
from hived.store.database import Database

INDEX_FOLDER = "index"  # In the data directory. It holds a folder for each organisation.
# Raise it when a segment's layout changes, or how terms, entries or records are made.
INDEX_VERSION = 2

_READ_AT_ONCE = 1_024
_SEGMENT_ROWS = 32_768
_log = structlog.get_logger()

# Called before each slice of a long job, which it may stop by raising.
Progress = Callable[[], None]


class Changes(NamedTuple):
    """What brings an index to a change number."""

    change: int
    withdrawn: Sequence[int] = ()  # Serials.
    added: Sequence[Segment] = ()
    checksum: int = 0  # The store's at that change, if it was asked for.

    def as_edit(self, searcher: Searcher) -> Edit:
        return Edit(self.change, self.added, deletions=searcher.deletions_of(self.withdrawn))


class Loader:
    def __init__(
        self, database: Database, root: Path, model: str, counter: TokenCounter, make_record: RecordMaker, clock: Clock
    ) -> None:
        """`model` is the fingerprint of the embedding model."""
        self.root = root
        self.stamp = f"{INDEX_VERSION} {version('hived')} {model} {counter.fingerprint}"
        self._database = database
        self._counter = counter
        self._make_record = make_record
        self._clock = clock

    def open(self, org: str, progress: Progress) -> Manifest:
        """The saved index, caught up, if it is whole and then agrees with the store. Otherwise a new one."""
        folder = self.root / org
        if (folder / files.MANIFEST_FILE).exists():
            try:
                return self._reopen(org, progress)
            except HivedError:
                raise
            except Exception as error:  # noqa: BLE001 - a garbled manifest can make its readers raise anything.
                why = str(error) if isinstance(error, files.Damaged) else describe(error)["error"]
                _log.warning("index discarded; rebuilding from the store", folder=org, error=why)
        self.delete(org)
        changes = self.changes(org, 0, progress)
        return Manifest().edited(Edit(changes.change, changes.added))

    def committed(self, commit: Commit) -> Changes:
        """From what a transaction has just written, without reading the store."""
        now = self._clock()
        rows = [row for row in commit.rows if row.memory.is_recallable(now)]
        return Changes(commit.change, commit.withdrawn, [Segment.in_memory(self._rows(rows))] if rows else ())

    def changes(self, org: str, since: int, progress: Progress, *, checksum_time: int = 0) -> Changes:
        """What the store has committed after that change."""
        now = checksum_time or self._clock()
        with self._database.reading() as sql:
            change = accounts.org(sql, org).change
            withdrawn = memories.withdrawn_since(sql, org, since) if 0 < since < change else []
            serials = memories.serials_since(sql, org, since, now) if since < change else []
            if is_small := len(serials) <= _READ_AT_ONCE:
                rows = memories.recallable(sql, org, now, range(since + 1, NEVER)) if serials else []
                checksum = memories.checksum(sql, org, now) if checksum_time else 0
        if is_small:
            return Changes(change, withdrawn, [Segment.in_memory(self._rows(rows))] if rows else (), checksum)
        bulk = Manifest(change, tuple(self._segments(org, serials, range(since + 1, change + 1), now, progress)))
        # Rows that were rewritten while those were read are missing so far.
        later = self.changes(org, change, progress, checksum_time=checksum_time)
        added = bulk.edited(later.as_edit(Searcher(bulk, self.root / org))).segments
        return later._replace(withdrawn=[*withdrawn, *later.withdrawn], added=added)

    def delete(self, org: str) -> None:
        shutil.rmtree(self.root / org, ignore_errors=True)

    def delete_strays(self) -> None:
        """The indexes of deleted organisations, as a crash may leave, and the snapshots of release 0.1."""
        shutil.rmtree(self.root.with_name("snapshots"), ignore_errors=True)
        found = {path.name for path in self.root.glob("*")}
        with self._database.reading() as sql:
            strays = found - {org.id for org in accounts.orgs(sql)}
        for org in strays:
            self.delete(org)

    def _reopen(self, org: str, progress: Progress) -> Manifest:
        folder, now = self.root / org, self._clock()
        saved = files.load_manifest(folder, self.stamp)
        files.check(folder, saved)
        files.delete_all_but(folder, {files.MANIFEST_FILE, *saved.files})
        changes, searcher = self.changes(org, saved.change, progress, checksum_time=now), Searcher(saved, folder)
        manifest = saved.edited(changes.as_edit(searcher))
        if changes.change < saved.change or Searcher(manifest, folder, searcher).checksum(now) != changes.checksum:
            raise files.Damaged("it does not agree with the store")
        return manifest

    def _segments(self, org: str, serials: list[int], changes: range, now: int, progress: Progress) -> list[Segment]:
        segments = []
        for first in range(0, len(serials), _SEGMENT_ROWS):
            parts = []
            for start in range(first, min(first + _SEGMENT_ROWS, len(serials)), _READ_AT_ONCE):
                progress()
                some = serials[start : start + _READ_AT_ONCE]
                with self._database.reading() as sql:
                    rows = memories.recallable(sql, org, now, changes, range(some[0], some[-1] + 1))
                parts += [self._rows(rows)] if rows else []
            if parts:
                try:
                    segments.append(files.stored_segment(self.root / org, Rows.joined(parts)))
                except OSError:  # A full disk is no reason to refuse recalls.
                    segments.append(Segment.in_memory(Rows.joined(parts)))
        return segments

    def _rows(self, stored: list[Stored]) -> Rows:
        paced = pacing.in_thread(stored) if len(stored) > 1 else stored
        return memory_rows(paced, self._counter, self._make_record)
