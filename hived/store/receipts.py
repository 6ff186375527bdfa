"""The SQL that remembers what a request with an id did, so that a retry is not done twice."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import orjson

from hived.store.database import Sql


class Receipt(NamedTuple):
    body: int  # A digest of the request, to catch an id that is used for two different ones.
    outcome: Any  # Anything that survives JSON.


def find(sql: Sql, org: str, requests: Collection[int]) -> dict[int, Receipt]:
    if not (where := sql.among("receipts", org, "request", requests)):
        return {}
    rows = sql.rows(f"SELECT request, body, outcome FROM receipts WHERE {where[0]}", *where[1])
    return {request: Receipt(body, orjson.loads(outcome)) for request, body, outcome in rows}


def save(sql: Sql, org: str, receipts: Mapping[int, Receipt], now: int) -> None:
    sql.insert(
        "receipts", [(org, key, body, orjson.dumps(outcome).decode(), now) for key, (body, outcome) in receipts.items()]
    )
