"""The store as the event loop uses it: reads on a pool of threads, and every write on one thread, in order."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hived.store.database import Database, Sql

Result = TypeVar("Result")


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._writer = ThreadPoolExecutor(1, "writer")

    async def read(self, query: Callable[[Sql], Result]) -> Result:
        """Runs a query on one snapshot of the store."""

        def run() -> Result:
            with self.database.reading() as sql:
                return query(sql)

        return await asyncio.to_thread(run)

    async def transact(self, change: Callable[[Sql], Result], org: str = "") -> Result:
        """Commits a change to anything but memories, which have a writer of their own. A cancelled call still commits.

        Name the organisation when only its rows change. Otherwise every replica's writes wait for this one.
        """

        def commit() -> Result:
            with self.database.writing([org] if org else []) as sql:
                return change(sql)

        return await asyncio.shield(self.on_writer_thread(commit))

    def on_writer_thread(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._writer, work)

    def close(self) -> None:
        self._writer.shutdown()
