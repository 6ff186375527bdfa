"""Dropping the store's cache frees memory, and never disturbs a transaction."""

import os

from hived.store.duckdb_file import DuckDbFile


def test_the_cache_is_dropped_between_transactions(tmp_path):
    database = DuckDbFile(tmp_path / "store.duckdb")
    with database.writing() as sql:
        sql.insert("receipts", [("org", number, 0, os.urandom(1_000).hex(), 0) for number in range(25_000)])

    def cached_mib(sql):
        return sql.rows("SELECT sum(memory_usage_bytes) >> 20 FROM duckdb_memory()")[0][0]

    with database.reading() as sql:
        assert sql.rows("SELECT sum(length(outcome)) FROM receipts") == [(50_000_000,)]
        assert cached_mib(sql) > 40
        assert not database.drop_cache()
    assert database.drop_cache()
    with database.reading() as sql:
        assert cached_mib(sql) <= 16
        assert sql.rows("SELECT count(DISTINCT outcome) FROM receipts") == [(25_000,)]
    database.close()
