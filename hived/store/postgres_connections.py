"""How every connection to PostgreSQL is made and set up, and how its failures are told. Safe from any thread.

A server's message can quote a value, and a parser's the URL, so neither reaches a caller or the log.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import structlog
from psycopg.adapt import AdaptersMap, Buffer, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import Format

from hived.domain.errors import StartupError, Unavailable

_DEFAULTS = {
    "application_name": "hived",
    # Of several hosts, the primary. A standby could serve what has been forgotten or revoked.
    "target_session_attrs": "read-write",
    # A server that has vanished is noticed in seconds, where the kernel would take a quarter of an hour.
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
# Statistics lag behind a new organisation, and a plan made from them can read all its rows for each write. These plans
# are for no particular organisation, and always use an index.
SET_UP = """
SET search_path = hived; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off;
SET default_transaction_isolation = 'read committed'; SET lock_timeout = '30s'; SET tcp_keepalives_idle = 10;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_CAUSES = {
    psycopg.errors.DiskFull: "PostgreSQL's disk is full",
    psycopg.errors.LockNotAvailable: "PostgreSQL is busy with a compaction or another long transaction",
    psycopg.OperationalError: "PostgreSQL does not answer",
    psycopg.Error: "PostgreSQL failed, and its log says why",
}
_log = structlog.get_logger()


def conninfo(url: str) -> str:
    try:
        return make_conninfo(**(_DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}))  # type: ignore[arg-type]
    except (psycopg.Error, UnicodeError):
        raise StartupError(
            "--store (HIVED_STORE) is not a URL that PostgreSQL's client can read. Check its options, and that each % "
            "in the password is written %25."
        ) from None


def unavailable(cause: str = _CAUSES[psycopg.OperationalError]) -> Unavailable:
    return Unavailable(f"{cause}. Send the call again shortly.", retry_after_s=0.5)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = next(cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
        _log.error("store failed", error=type(error).__name__, cause=cause)
        raise unavailable(cause) from error


# PostgreSQL's text cannot hold NUL, so it is spelt with three of Unicode's noncharacters, and so are they. No spelling
# occurs inside another or across two, which keeps a search for a substring exact.
_SPELLINGS = {special: "\ufdd0" + "\ufdd1" * count + "\ufdd2" for count, special in enumerate("\0\ufdd0\ufdd1\ufdd2")}
_MEANINGS = {spelling: special for special, spelling in _SPELLINGS.items()}
_SPECIAL, _SPELT = re.compile(f"[{''.join(_SPELLINGS)}]"), re.compile("|".join(_MEANINGS))


class _TextDumper(Dumper):
    oid = psycopg.postgres.types["text"].oid

    def dump(self, text: Any) -> bytes:
        return _SPECIAL.sub(lambda found: _SPELLINGS[found[0]], text).encode()


class _TextLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _SPELT.sub(lambda found: _MEANINGS[found[0]], text) if "\ufdd0" in text else text


ADAPTERS = AdaptersMap(psycopg.adapters)
ADAPTERS.register_dumper(str, _TextDumper)
ADAPTERS.register_loader("text", _TextLoader)
