"""The two ways in which deleted text outlives VACUUM FULL, which reports neither. A compaction looks for both."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from hived.domain.errors import Conflict
from hived.store.database import Sql
from hived.store.postgres_connections import unavailable

_LONGEST_WAIT_S = 15
# Whether anything could still read a row that was deleted before a given transaction. Autovacuum, which has
# no user, does not count.
_OLD_READERS = """
WITH boundary AS (SELECT age(?::text::xid8::xid) AS age)
SELECT 1 FROM boundary WHERE age(pg_snapshot_xmin(pg_current_snapshot())::xid) > age
    OR EXISTS (SELECT FROM pg_replication_slots WHERE age(xmin) > age)
    OR EXISTS (
        SELECT FROM pg_stat_activity
        WHERE usesysid IS NOT NULL AND coalesce(datname = current_database(), true) AND age(backend_xmin) > age
    )
"""
_REWRITE_FACT = "unfinished_rewrite"
# Recovery from a crash resets the server's statistics, and a clean restart does not.
_DATABASE_AND_LAST_CRASH = """
SELECT oid::text, extract(epoch FROM stats_reset)::text FROM pg_database, pg_stat_archiver
WHERE datname = current_database()
"""


def outwait_old_readers(sql: Sql) -> None:
    """A rewrite copies each deleted row that an open transaction, a standby or a replication slot could still read."""
    [(boundary,)] = sql.rows("SELECT pg_snapshot_xmax(pg_current_snapshot())::text")
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while sql.rows(_OLD_READERS, boundary):
        if time.monotonic() > deadline:
            raise unavailable("A long transaction, a standby or a replication slot can still read the forgotten text")
        time.sleep(0.05)


@contextmanager
def watching_for_crashes(sql: Sql) -> Iterator[None]:
    """Goes around a rewrite, outside any transaction. Raises after it if the server crashed in an earlier one.

    That leaves a half-written copy in a file which no table owns. PostgreSQL never removes it, and hived's role cannot.
    """
    [(database, last_crash)] = sql.rows(_DATABASE_AND_LAST_CRASH)
    its_database, _, its_last_crash = sql.fact(_REWRITE_FACT).partition(" ")
    if its_database == database and its_last_crash != last_crash:
        yield
        raise Conflict(
            "The tables were rewritten, but hived cannot promise that forgotten text is erased: PostgreSQL crashed "
            "during an earlier compaction, and may keep a copy in files that no table owns. Move the store to a new "
            "database with pg_dump and drop this one, or remove those files as docs/guarantees.md shows."
        )
    sql.set_fact(_REWRITE_FACT, f"{database} {last_crash}")
    try:
        yield
    finally:  # After a crash the connection is gone, so this fails and the fact stays.
        sql.run("DELETE FROM facts WHERE name = ?", _REWRITE_FACT)
