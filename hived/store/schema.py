"""The tables. No column is null, and none has a constraint: an organisation has one writer at a time.

Rows are inserted and copied by position, so a column that a later format adds goes last, where a migration puts it.
"""

import re

from hived.domain.errors import StartupError
from hived.store.database import Sql

FORMAT_VERSION = 2

# Compressing long text made checkpoints stall every reader and writer for seconds.
LONG = "USING COMPRESSION uncompressed"

_SOURCE_COLUMNS = "id TEXT, kind TEXT, reference TEXT, base_url TEXT, label TEXT, agents TEXT, create_time BIGINT"

TABLES = f"""
CREATE TABLE IF NOT EXISTS facts (name TEXT, value TEXT);

-- `change` and `vault_change` rise with each commit that changes its memories or its vaults, so replicas can follow.
CREATE TABLE IF NOT EXISTS orgs (
    id TEXT, name TEXT, create_time BIGINT, allowance BIGINT, writes BIGINT, writes_reset_time BIGINT,
    change BIGINT, counter BIGINT,
    min_importance INTEGER, low_days INTEGER, medium_days INTEGER, high_days INTEGER,
    vault_change BIGINT, archive_days INTEGER, export_change BIGINT, export_time BIGINT
);

CREATE TABLE IF NOT EXISTS keys (
    id TEXT, org TEXT, role TEXT, name TEXT, operator BOOLEAN, create_time BIGINT, revoke_time BIGINT, secret_hash TEXT,
    end_user TEXT, agent TEXT, source_ref TEXT, max_importance INTEGER, expire_time BIGINT
);

-- Every version of every memory, with its passages. `slot` is a digest of Memory.slot, `change` the
-- organisation's change number when the row was last written, and `model` a digest of what made `vectors`.
-- `save_time` is when the row was inserted. It follows the rows' physical order, so DuckDB can skip to a row by it.
CREATE TABLE IF NOT EXISTS memories (
    content TEXT {LONG}, kind TEXT, importance INTEGER, agent TEXT, source_ref TEXT, session TEXT, key TEXT,
    metadata TEXT {LONG}, create_time BIGINT, write_time BIGINT, expire_time BIGINT,
    id TEXT {LONG}, history_id TEXT {LONG}, state TEXT, superseded_by TEXT, prune_time BIGINT, prune_reason TEXT,
    use_time BIGINT, serial BIGINT, written BIGINT,
    spans BYTEA {LONG}, vectors BYTEA {LONG},
    org TEXT, slot BIGINT, change BIGINT, model BIGINT,
    end_user TEXT, written_by TEXT, update_time BIGINT, imported_as_of BIGINT, restated_in TEXT {LONG},
    save_time BIGINT
);

-- Memories as an export that is under way must show them: as they were from `change` until `until_change`.
CREATE TABLE IF NOT EXISTS export_rows (
    content TEXT {LONG}, kind TEXT, importance INTEGER, agent TEXT, source_ref TEXT, session TEXT, key TEXT,
    metadata TEXT {LONG}, create_time BIGINT, write_time BIGINT, expire_time BIGINT,
    id TEXT {LONG}, history_id TEXT {LONG}, state TEXT, superseded_by TEXT, prune_time BIGINT, prune_reason TEXT,
    use_time BIGINT, serial BIGINT, written BIGINT,
    end_user TEXT, written_by TEXT, update_time BIGINT, imported_as_of BIGINT, restated_in TEXT {LONG},
    org TEXT, change BIGINT, until_change BIGINT, keep_time BIGINT
);

-- Who changed or removed what. It holds ids and counts, never content.
CREATE TABLE IF NOT EXISTS audit_events (
    org TEXT, number BIGINT, time BIGINT, action TEXT, key_id TEXT, count BIGINT, target TEXT, detail TEXT
);

-- What was forgotten, without its content, so that an index from before can catch up.
CREATE TABLE IF NOT EXISTS tombstones (org TEXT, serial BIGINT, change BIGINT, time BIGINT);

-- What each recent request with an id did. `outcome` holds ids and counts, never content.
CREATE TABLE IF NOT EXISTS receipts (org TEXT, request BIGINT, body BIGINT, outcome TEXT {LONG}, time BIGINT);

-- What the latest version of each ingested run taught. It holds digests and message numbers, never content.
CREATE TABLE IF NOT EXISTS run_versions (org TEXT, origin BIGINT, mark TEXT, taught TEXT, removed TEXT, time BIGINT);

CREATE TABLE IF NOT EXISTS vault_sources (org TEXT, place BIGINT, {_SOURCE_COLUMNS});

CREATE TABLE IF NOT EXISTS vault_events (
    org TEXT, number BIGINT, type TEXT, actor TEXT, time BIGINT, {_SOURCE_COLUMNS}
);

CREATE TABLE IF NOT EXISTS vault_copies (
    org TEXT, source TEXT, opening TEXT {LONG}, characters BIGINT, digest BIGINT, fetch_time BIGINT, grants TEXT,
    warnings TEXT {LONG}, model BIGINT
);

CREATE TABLE IF NOT EXISTS vault_documents (org TEXT, source TEXT, path TEXT, digest BIGINT, content TEXT {LONG});

-- `passage` is a digest of the text that was embedded, so a vector outlives edits to the rest of its source.
CREATE TABLE IF NOT EXISTS vault_vectors (org TEXT, source TEXT, passage BIGINT, model BIGINT, vector BYTEA {LONG});

-- An organisation's place in a workspace, as JSON: its secret keys, and the members and sources that it has verified.
CREATE TABLE IF NOT EXISTS workspaces (org TEXT, membership TEXT {LONG});

-- Changes to the vault list that the relay has yet to show back.
CREATE TABLE IF NOT EXISTS workspace_outbox (org TEXT, number BIGINT, id TEXT, change TEXT {LONG});

-- The sources that belong to a workspace's list, and the name of the member that added each.
CREATE TABLE IF NOT EXISTS vault_shares (org TEXT, source TEXT, member TEXT);
"""

NAMES = re.findall(r"CREATE TABLE IF NOT EXISTS (\w+)", TABLES)


def columns(fields: tuple[str, ...]) -> str:
    """The columns for a record's fields. In SQL, `user` is the account that is logged in, so that one is `end_user`."""
    return ", ".join("end_user" if field == "user" else field for field in fields)


def check_format(sql: Sql, store: str) -> None:
    if (version := int(sql.fact("format"))) > FORMAT_VERSION:
        raise StartupError(
            f"{store} has format {version}, and this hived reads formats up to {FORMAT_VERSION}. "
            "It was left untouched. Upgrade hived."
        )
