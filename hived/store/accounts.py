"""The SQL for organisations and keys."""

from collections.abc import Collection

from hived.domain.accounts import Key, Org, Retention
from hived.domain.errors import NotFound
from hived.store.database import Row, Sql
from hived.store.memories import note_erasure
from hived.store.schema import columns

NO_SUCH_ORG = "name: there is no such organisation."

_ORG = ", ".join(Org._fields)
_KEY = columns(Key._fields)
_LIVE = "(revoke_time = 0 AND (expire_time = 0 OR expire_time > ?))"
_BINDINGS = Key._fields.index("user")


def orgs(sql: Sql) -> list[Org]:
    return [Org(*row) for row in sql.rows(f"SELECT {_ORG} FROM orgs ORDER BY name")]


def org(sql: Sql, org_id: str) -> Org:
    return Org(*_org_row(sql, _ORG, "id", org_id))


def org_named(sql: Sql, name: str) -> Org:
    return Org(*_org_row(sql, _ORG, "name", name))


def retention(sql: Sql, org_id: str) -> Retention:
    return Retention(*_org_row(sql, ", ".join(Retention._fields), "id", org_id))


def _org_row(sql: Sql, columns: str, field: str, value: str) -> Row:
    for row in sql.rows(f"SELECT {columns} FROM orgs WHERE {field} = ?", value):
        return row
    raise NotFound(NO_SUCH_ORG)


def add_org(sql: Sql, new: Org) -> None:
    (*fields, export_change), (*pruning, archive_days) = new, Retention()
    vault_change = export_time = 0
    sql.insert("orgs", [(*fields, *pruning, vault_change, archive_days, export_change, export_time)])


def update_org(sql: Sql, org_id: str, **values: int) -> None:
    sql.run(f"UPDATE orgs SET {', '.join(f'{column} = ?' for column in values)} WHERE id = ?", *values.values(), org_id)


def vault_change(sql: Sql, org_id: str) -> int:
    return int(_org_row(sql, "vault_change", "id", org_id)[0])


def note_vault_change(sql: Sql, org_id: str) -> None:
    sql.run("UPDATE orgs SET vault_change = vault_change + 1 WHERE id = ?", org_id)


def changes(sql: Sql, org_ids: Collection[str]) -> dict[str, int]:
    """The change number of each of these organisations that still exists."""
    return dict(sql.rows("SELECT id, change FROM orgs WHERE id = ANY(?)", list(org_ids))) if org_ids else {}


def delete_org(sql: Sql, org_id: str, now: int) -> None:
    """Empties every table that has an `org` column of its rows, so that a new table cannot be overlooked."""
    owned = "SELECT table_name FROM information_schema.columns WHERE column_name = 'org'"
    for (table,) in sql.rows(f"{owned} AND table_catalog = current_database() AND table_schema = current_schema()"):
        sql.run(f"DELETE FROM {table} WHERE org = ?", org_id)
    sql.run("DELETE FROM orgs WHERE id = ?", org_id)
    note_erasure(sql, now)


def live_keys(sql: Sql, now: int = 0) -> dict[str, Key]:
    """Every key that is neither revoked nor expired by `now`, by the hash of its secret."""
    return {row[0]: Key(*row[1:]) for row in sql.rows(f"SELECT secret_hash, {_KEY} FROM keys WHERE {_LIVE}", now)}


def count_live_keys(sql: Sql, org_id: str, now: int) -> int:
    return int(sql.rows(f"SELECT count(*) FROM keys WHERE org = ? AND {_LIVE}", org_id, now)[0][0])


def count_lasting_owner_keys(sql: Sql, org_id: str) -> int:
    lasting = "role = 'owner' AND revoke_time = 0 AND expire_time = 0"
    return int(sql.rows(f"SELECT count(*) FROM keys WHERE org = ? AND {lasting}", org_id)[0][0])


def key_with_id(sql: Sql, org_id: str, key_id: str) -> Key | None:
    rows = sql.rows(f"SELECT {_KEY} FROM keys WHERE org = ? AND id = ?", org_id, key_id)
    return Key(*rows[0]) if rows else None


def live_key(sql: Sql, secret_hash: str) -> Key | None:
    rows = sql.rows(f"SELECT {_KEY} FROM keys WHERE secret_hash = ? AND revoke_time = 0", secret_hash)
    return Key(*rows[0]) if rows else None


def has_operator(sql: Sql) -> bool:
    return bool(sql.rows("SELECT id FROM keys WHERE operator AND revoke_time = 0 LIMIT 1"))


def keys(sql: Sql, org_id: str, now: int, most_ended: int) -> list[Key]:
    """The keys that work, and the latest of those that have ended, oldest first."""
    select = f"SELECT {_KEY} FROM keys WHERE org = ?"
    live = sql.rows(f"{select} AND {_LIVE}", org_id, now)
    ended = sql.rows(f"{select} AND NOT {_LIVE} ORDER BY create_time DESC LIMIT ?", org_id, now, most_ended)
    return sorted(map(Key._make, live + ended), key=lambda key: (key.create_time, key.id))


def add_key(sql: Sql, key: Key, secret_hash: str) -> None:
    sql.insert("keys", [(*key[:_BINDINGS], secret_hash, *key[_BINDINGS:])])


def revoke_key(sql: Sql, key: Key) -> None:
    sql.run("UPDATE keys SET revoke_time = ? WHERE org = ? AND id = ?", key.revoke_time, key.org, key.id)
