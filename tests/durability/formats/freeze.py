"""Keeps a store of the present format: `python -m tests.durability.formats.freeze NAME`. Run it once a format.

Its content is model-written. `data` is a directory as a crash leaves it, `postgres.sql` a dump of the same store after
`hived store move`, and `expected.json` holds its keys and what the daemon answered.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from bench.harness.postgres import PostgresServer, find_programs
from tests.daemons import ThreadedDaemon
from tests.workspaces.relays import Relay

NOW = 1_767_225_600_000_000
READS = ("/v1/memories:export", "/v1/keys", "/v1/settings", "/v1/vaults:events")
RETRIED = {"content": "The primary database is db-1.", "key": "primary", "agent": "db", "requestId": "first"}


def write_memories(org, now):
    hive = org.client
    org.http("POST", "/v1/remember", json=RETRIED)
    fix = {"kind": "resolution", "agent": "web-01", "source_ref": "shop", "session": "run-1", "importance": 8}
    hive.remember("nginx gave 502 until php-fpm was restarted.", metadata={"verification": "verified"}, **fix)
    hive.remember("磁盘已满时先清理日志。")
    hive.remember("The nightly job ran as usual. " * 40 + "The tape drive jams above 30 degrees.")
    hive.remember("The deploy freeze is on.", ttl=1)
    hive.remember("The certificate is renewed in June.", ttl=365 * 86_400)
    hive.remember("The printer is on floor 2.", agent=" office ", key="printer ")
    forgotten = hive.remember("The VPN needs the hardware token.").memory
    now[0] += 60_000_000
    hive.prune()
    hive.forget(forgotten.id)
    hive.remember("The primary database is db-2.", key="primary", agent="db")
    handoff = hive.remember("Migrated 2 of 8 tables.", kind="handoff", source_ref="shop").memory
    hive.update(handoff.id, content="Migrated 3 of 8 tables; orders is next.")


def share_a_vault(served, hive, relay):
    """Leaves a workspace of two members, with one change that the relay has and one that it has not."""
    hive.create_workspace("ops", relay.url, relay.key, member_name="ann")
    guest = served.new_org("guest").client
    guest.join_workspace(hive.invite_member("contributor").code, member_name="bob")
    guest.add_vault("https", f"{relay.url}/runbook", label="runbook")
    for member in (guest, hive):
        member.sync_workspace()
    relay.close()
    hive.add_vault("https", f"{relay.url}/unsent", label="unsent")


def freeze(root, target):
    (notes := root / "notes").mkdir()
    (notes / "dns.md").write_text("The resolver is 10.0.0.53.\n")
    now, relay = [NOW], Relay(root / "relay")
    served = ThreadedDaemon(
        root / "data", clock=lambda: now[0], vault_root=[f"acme={notes}"], vault_allow_host=[relay.host]
    )
    org = served.new_org("acme")
    hive, viewer, revoked = org.client, org.as_role("viewer"), org.as_role("admin")
    hive.revoke_key(revoked.client.get_status().key.id)
    served.operator.client.set_allowance("acme", 100)
    hive.update_settings(low_days=7)
    hive.add_vault("folder", str(notes), agents=["web-01"])
    share_a_vault(served, hive, relay)
    write_memories(org, now)
    workspace = org.http("GET", "/v1/workspace").json()
    expected = {
        "now": now[0],
        "keys": {"owner": org.key, "viewer": viewer.key, "revoked": revoked.key},
        "retried": RETRIED,
        "writes": hive.get_stats().org.writes_this_month,
        "reads": {path: org.http("GET", path).raise_for_status().json() for path in READS}
        | {"/v1/workspace": {name: workspace[name] for name in ("name", "role", "members", "digest", "unsent")}},
        "vaults": [vault.id for vault in hive.list_vaults().vaults],
    }
    (root / "expected.json").write_text(json.dumps(expected, indent=1))
    with tarfile.open(target, "x:xz") as archive:
        for path in (root / "expected.json", *root.glob("data/hived.duckdb*")):
            archive.add(path, path.relative_to(root))
        served.stop()
        archive.add(dump(root), "postgres.sql")


def dump(root):
    with closing(PostgresServer(programs := find_programs())) as server:
        url, path = server.new_database(), root / "postgres.sql"
        subprocess.run(
            [sys.executable, "-m", "hived", "store", "move", "--data-dir", root / "data", "--store", url], check=True
        )
        subprocess.run([programs / "pg_dump", "--inserts", "--no-owner", "--file", path, url], check=True)
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch), Path(__file__).with_name(f"{sys.argv[1]}.tar.xz"))
