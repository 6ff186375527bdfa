"""The SQL for vaults: each organisation's list of sources, its events, and the cached copies with their vectors."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hived.store.database import Row, Sql
from hived.store.memories import note_erasure

_OF_SOURCE = "WHERE org = ? AND source = ?"


class SourceRow(NamedTuple):
    id: str
    kind: str
    reference: str
    base_url: str
    label: str
    agents: tuple[str, ...]
    create_time: int


class EventRow(NamedTuple):
    number: int
    type: str
    actor: str
    time: int
    source: SourceRow


class Cached(NamedTuple):
    """A source's cached copy, less its documents."""

    opening: str
    characters: int
    digest: int
    fetch_time: int
    grants: tuple[str, ...]
    warnings: tuple[str, ...]
    model: int = 0  # The digest of the encoder that has embedded all of it, if one has.


_SOURCE = ", ".join(SourceRow._fields)


def orgs_with_sources(sql: Sql) -> list[str]:
    return [org for (org,) in sql.rows("SELECT DISTINCT org FROM vault_sources")]


def sources(sql: Sql, org: str) -> list[SourceRow]:
    """In the order added."""
    return [_source(row) for row in sql.rows(f"SELECT {_SOURCE} FROM vault_sources WHERE org = ? ORDER BY place", org)]


def add_source(sql: Sql, org: str, source: SourceRow) -> None:
    sql.insert("vault_sources", [(org, _next(sql, "vault_sources", "place", org), *_columns(source))])


def set_agents(sql: Sql, org: str, source: str, agents: Sequence[str]) -> None:
    sql.run("UPDATE vault_sources SET agents = ? WHERE org = ? AND id = ?", json.dumps(agents), org, source)


def set_order(sql: Sql, org: str, ids: Sequence[str]) -> None:
    for place, source in enumerate(ids, 1):
        sql.run("UPDATE vault_sources SET place = ? WHERE org = ? AND id = ?", place, org, source)


def shares(sql: Sql, org: str) -> dict[str, str]:
    """The name of the member that added each shared source."""
    return dict(sql.rows("SELECT source, member FROM vault_shares WHERE org = ?", org))


def set_share(sql: Sql, org: str, source: str, member: str) -> None:
    sql.run(f"DELETE FROM vault_shares {_OF_SOURCE}", org, source)
    sql.insert("vault_shares", [(org, source, member)] if member else [])


def remove_source(sql: Sql, org: str, source: str, now: int) -> None:
    sql.run("DELETE FROM vault_sources WHERE org = ? AND id = ?", org, source)
    set_share(sql, org, source, "")
    erase_copy(sql, org, source, now)


def add_event(sql: Sql, org: str, event_type: str, actor: str, time: int, source: SourceRow) -> None:
    number = _next(sql, "vault_events", "number", org)
    sql.insert("vault_events", [(org, number, event_type, actor, time, *_columns(source))])


def events(sql: Sql, org: str, before: int, limit: int) -> list[EventRow]:
    """The latest first."""
    query = f"SELECT number, type, actor, time, {_SOURCE} FROM vault_events WHERE org = ? AND number < ?"
    rows = sql.rows(f"{query} ORDER BY number DESC LIMIT ?", org, before, limit)
    return [EventRow._make((*row[:4], _source(row[4:]))) for row in rows]


def copies(sql: Sql, org: str) -> dict[str, Cached]:
    rows = sql.rows(f"SELECT source, {', '.join(Cached._fields)} FROM vault_copies WHERE org = ?", org)
    return {row[0]: Cached._make((*row[1:5], *(tuple(json.loads(each)) for each in row[5:7]), row[7])) for row in rows}


def set_copy(sql: Sql, org: str, source: str, copy: Cached) -> None:
    sql.run(f"DELETE FROM vault_copies {_OF_SOURCE}", org, source)
    sql.insert(
        "vault_copies", [(org, source, *copy[:4], json.dumps(copy.grants), json.dumps(copy.warnings), copy.model)]
    )


def erase_copy(sql: Sql, org: str, source: str, now: int) -> None:
    for table in ("vault_copies", "vault_documents", "vault_vectors"):
        sql.run(f"DELETE FROM {table} {_OF_SOURCE}", org, source)
    note_erasure(sql, now)


def documents(sql: Sql, org: str, source: str) -> list[Row]:
    """Each one's path and text."""
    return sql.rows(f"SELECT path, content FROM vault_documents {_OF_SOURCE} ORDER BY path", org, source)


def versioned_documents(sql: Sql, org: str, source: str) -> list[Row]:
    """Each one's path, text and digest."""
    return sql.rows(f"SELECT path, content, digest FROM vault_documents {_OF_SOURCE}", org, source)


def set_documents(sql: Sql, org: str, source: str, texts: Mapping[int, tuple[str, str]], now: int) -> None:
    """Takes paths and texts by a digest of their version or content, and writes only those that changed."""
    stored = {digest for (digest,) in sql.rows(f"SELECT digest FROM vault_documents {_OF_SOURCE}", org, source)}
    if gone := stored - texts.keys():
        sql.run(f"DELETE FROM vault_documents {_OF_SOURCE} AND digest = ANY(?)", org, source, list(gone))
        note_erasure(sql, now)
    sql.insert("vault_documents", [(org, source, texts[new][0], new, texts[new][1]) for new in texts.keys() - stored])


def vectors(sql: Sql, org: str, source: str, model: int) -> dict[int, bytes]:
    return dict(sql.rows(f"SELECT passage, vector FROM vault_vectors {_OF_SOURCE} AND model = ?", org, source, model))


def count_vectors(sql: Sql, org: str, model: int) -> int:
    return int(sql.rows("SELECT count(*) FROM vault_vectors WHERE org = ? AND model = ?", org, model)[0][0])


def drop_vectors(sql: Sql, org: str, source: str, model: int, unused: Iterable[int]) -> None:
    """Drops those passages' vectors, and all from other models. The copy is then not wholly embedded by any."""
    sql.run(f"DELETE FROM vault_vectors {_OF_SOURCE} AND model <> ?", org, source, model)
    if passages := list(unused):
        sql.run(f"DELETE FROM vault_vectors {_OF_SOURCE} AND passage = ANY(?)", org, source, passages)
    sql.run(f"UPDATE vault_copies SET model = 0 {_OF_SOURCE}", org, source)


def add_vectors(sql: Sql, org: str, source: str, model: int, new: Mapping[int, bytes]) -> None:
    # Two replicas may embed the same passages.
    sql.run(f"DELETE FROM vault_vectors {_OF_SOURCE} AND passage = ANY(?)", org, source, list(new))
    sql.insert("vault_vectors", [(org, source, passage, model, vector) for passage, vector in new.items()])


def mark_embedded(sql: Sql, org: str, source: str, digest: int, model: int) -> None:
    """Records that the copy with that digest, if it is still the one cached, has all its vectors."""
    sql.run(f"UPDATE vault_copies SET model = ? {_OF_SOURCE} AND digest = ?", model, org, source, digest)


def _next(sql: Sql, table: str, column: str, org: str) -> int:
    return int(sql.rows(f"SELECT coalesce(max({column}), 0) + 1 FROM {table} WHERE org = ?", org)[0][0])


def _columns(source: SourceRow) -> Row:
    return (*source[:5], json.dumps(source.agents), source.create_time)


def _source(row: Row) -> SourceRow:
    return SourceRow._make((*row[:5], tuple(json.loads(row[5])), row[6]))
