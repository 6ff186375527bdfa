"""Opens a store, and dies just after the first statement that starts with the given words, or else once it is open.

Arguments: a DuckDB file or a PostgreSQL URL, and the words.
"""

import os
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    store, words = sys.argv[1:]
    if "://" in store:
        from hived.store.postgres import Postgres as Database
        from hived.store.postgres import _Sql as Sql
    else:
        from hived.store.duckdb_file import DuckDbFile as Database
        from hived.store.duckdb_writing import WritingSql as Sql

        store = Path(store)
    run = Sql.run

    def run_and_perhaps_die(sql, statement, *parameters):
        run(sql, statement, *parameters)
        if statement.startswith(words):
            print("died during the migration", flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    Sql.run = run_and_perhaps_die
    database = Database(store)
    os.kill(os.getpid(), signal.SIGKILL)
