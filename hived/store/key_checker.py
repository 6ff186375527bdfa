"""The query before every call to a replica: whether the key is live, and its organisation's latest change numbers.

Owned by the event loop. Keys that wait together share a query, and a key joins only a query that has not been sent, so
its answer is never older than its call. It drives libpq itself, to send the query before `ask` returns: the server then
works while the loop embeds the question.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Self, cast

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from hived.store.postgres import SERVING_LOCK
from hived.store.postgres_connections import SET_UP, unavailable

_NAME = b"check_keys"
_QUERY = """
PREPARE check_keys (text[]) AS
SELECT secret_hash, org, change, vault_change FROM keys JOIN orgs ON orgs.id = org
WHERE secret_hash = ANY($1) AND revoke_time = 0
"""
# So that a query fits in an idle socket's buffer, and sending it never has to wait.
_KEYS_AT_ONCE = 100


class OrgChanges(NamedTuple):
    """A live key's organisation, with the numbers of the latest changes to its memories and to its vaults."""

    org: str
    change: int
    vault_change: int


class KeyQuery:
    """The keys that share one query, and its rows once they have arrived."""

    def __init__(self) -> None:
        self.secret_hashes: set[str] = set()
        self.by_hash: dict[str, OrgChanges] | None = None
        self.ended = asyncio.Event()

    async def result_for(self, secret_hash: str) -> OrgChanges | None:
        """None for a key that is unknown or revoked."""
        await self.ended.wait()
        if self.by_hash is None:
            raise unavailable()
        return self.by_hash.get(secret_hash)


class KeyChecker:
    """One connection. Once it has failed, every query raises `Unavailable`, and the replica makes another checker."""

    def __init__(self, connection: psycopg.AsyncConnection, server_start: str) -> None:
        self.server_start = server_start  # Changes when PostgreSQL restarts or fails over.
        self.closed = asyncio.Event()
        self._connection = connection
        self._libpq = connection.pgconn
        self._socket = self._libpq.socket
        self._queries: deque[KeyQuery] = deque()  # The first has been sent.
        asyncio.get_running_loop().add_reader(self._socket, self._close_on_error, self._receive)

    @classmethod
    async def connect(cls, conninfo: str) -> Self:
        try:
            connection = await psycopg.AsyncConnection.connect(conninfo, autocommit=True)
            try:
                await connection.execute(f"{SET_UP}; SELECT pg_advisory_lock_shared({SERVING_LOCK}); {_QUERY}")
                [(started,)] = await (await connection.execute("SELECT pg_postmaster_start_time()")).fetchall()
            except BaseException:
                await connection.close()
                raise
        except psycopg.Error as error:
            # libpq names the host and the user, but not the password.
            raise unavailable(f"Cannot connect to PostgreSQL ({' '.join(str(error).split())})") from error
        return cls(connection, str(started))

    def ask(self, secret_hash: str) -> KeyQuery:
        if self.closed.is_set():
            (failed := KeyQuery()).ended.set()
            return failed
        queries = self._queries
        if len(queries) < 2 or len(queries[-1].secret_hashes) >= _KEYS_AT_ONCE:
            queries.append(KeyQuery())
        query = queries[-1]
        query.secret_hashes.add(secret_hash)
        if len(queries) == 1:
            self._close_on_error(self._send)
        return query

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            asyncio.get_running_loop().remove_reader(self._socket)
            self._libpq.finish()
            while self._queries:
                self._queries.popleft().ended.set()

    def _close_on_error(self, step: Callable[[], None]) -> None:
        try:
            step()
        except psycopg.Error:
            self.close()

    def _send(self) -> None:
        self._libpq.send_query_prepared(_NAME, [f"{{{','.join(self._queries[0].secret_hashes)}}}".encode()])
        if self._libpq.flush():
            self.close()

    def _receive(self) -> None:
        libpq = self._libpq
        libpq.consume_input()
        while self._queries and not libpq.is_busy():
            if (result := libpq.get_result()) is None:
                self._queries.popleft().ended.set()
                if self._queries:
                    self._send()
            elif result.status == ExecStatus.TUPLES_OK:
                self._queries[0].by_hash = _by_hash(result)


def _by_hash(result: PGresult) -> dict[str, OrgChanges]:
    value = cast("Callable[[int, int], bytes]", result.get_value)
    return {
        value(row, 0).decode(): OrgChanges(value(row, 1).decode(), int(value(row, 2)), int(value(row, 3)))
        for row in range(result.ntuples)
    }
