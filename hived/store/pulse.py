"""The one read of PostgreSQL that precedes every call: is the key live, and how far has its organisation moved on.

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

_NAME = b"pulse"
_QUERY = """
PREPARE pulse (text[]) AS SELECT secret_hash, org, change, vault_change FROM keys JOIN orgs ON orgs.id = org
WHERE secret_hash = ANY($1) AND revoke_time = 0
"""
# So that a query fits in an idle socket's buffer, and sending it never has to wait.
_KEYS_AT_ONCE = 100


class Standing(NamedTuple):
    """A live key's organisation, as it is now."""

    org: str
    change: int
    vault_change: int


class Reading:
    """One query, and in time its answer."""

    def __init__(self) -> None:
        self.secret_hashes: set[str] = set()
        self.standings: dict[str, Standing] | None = None
        self.ended = asyncio.Event()

    async def standing(self, secret_hash: str) -> Standing | None:
        """None for a key that is unknown or revoked."""
        await self.ended.wait()
        if self.standings is None:
            raise unavailable()
        return self.standings.get(secret_hash)


class Pulse:
    """One connection. Once that has failed, so does every reading."""

    def __init__(self, connection: psycopg.AsyncConnection, server_run: str) -> None:
        self.server_run = server_run  # Another after a restart or a failover.
        self.closed = asyncio.Event()
        self._connection = connection
        self._libpq = connection.pgconn
        self._socket = self._libpq.socket
        self._readings: deque[Reading] = deque()  # The first has been sent.
        asyncio.get_running_loop().add_reader(self._socket, self._guarded, self._receive)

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

    def ask(self, secret_hash: str) -> Reading:
        if self.closed.is_set():
            (failed := Reading()).ended.set()
            return failed
        readings = self._readings
        if len(readings) < 2 or len(readings[-1].secret_hashes) >= _KEYS_AT_ONCE:
            readings.append(Reading())
        reading = readings[-1]
        reading.secret_hashes.add(secret_hash)
        if len(readings) == 1:
            self._guarded(self._send)
        return reading

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            asyncio.get_running_loop().remove_reader(self._socket)
            self._libpq.finish()
            while self._readings:
                self._readings.popleft().ended.set()

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except psycopg.Error:
            self.close()

    def _send(self) -> None:
        self._libpq.send_query_prepared(_NAME, [f"{{{','.join(self._readings[0].secret_hashes)}}}".encode()])
        if self._libpq.flush():
            self.close()

    def _receive(self) -> None:
        libpq = self._libpq
        libpq.consume_input()
        while self._readings and not libpq.is_busy():
            if (result := libpq.get_result()) is None:
                self._readings.popleft().ended.set()
                if self._readings:
                    self._send()
            elif result.status == ExecStatus.TUPLES_OK:
                self._readings[0].standings = _standings(result)


def _standings(result: PGresult) -> dict[str, Standing]:
    value = cast("Callable[[int, int], bytes]", result.get_value)
    return {
        value(row, 0).decode(): Standing(value(row, 1).decode(), int(value(row, 2)), int(value(row, 3)))
        for row in range(result.ntuples)
    }
