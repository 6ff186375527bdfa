"""Keeps a data directory of the present format: `python -m tests.durability.formats.freeze`. Run it once a format.

Its content is model-written. The directory is as a crash leaves it, with commits in the log and a snapshot that is
behind, and `expected.json` holds its keys and what the daemon answered.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from hived.recall import working_sets
from hived.store.schema import FORMAT_VERSION
from tests.daemons import ThreadedDaemon

NOW = 1_767_225_600_000_000
READS = ("/v1/memories:export", "/v1/keys", "/v1/settings", "/v1/vaults:events")
RETRIED = {"content": "The primary database is db-1.", "key": "primary", "agent": "db", "requestId": "first"}


def freeze(root):
    (notes := root / "notes").mkdir()
    (notes / "dns.md").write_text("The resolver is 10.0.0.53.\n")
    now = [NOW]
    settings = {"clock": lambda: now[0], "vault_root": [f"acme={notes}"]}
    working_sets.SNAPSHOT_ROWS = 1
    served = ThreadedDaemon(root / "data", **settings)
    org = served.new_org("acme")
    hive, viewer, revoked = org.client, org.as_role("viewer"), org.as_role("admin")
    hive.revoke_key(revoked.client.get_status().key.id)
    served.operator.client.set_allowance("acme", 100)
    hive.update_settings(low_days=7)
    hive.add_vault("folder", str(notes), agents=["web-01"])
    org.http("POST", "/v1/remember", json=RETRIED)
    fix = {"kind": "resolution", "agent": "web-01", "source_ref": "shop", "session": "run-1", "importance": 8}
    hive.remember("nginx gave 502 until php-fpm was restarted.", metadata={"verification": "verified"}, **fix)
    hive.remember("磁盘已满时先清理日志。")
    hive.remember("The nightly job ran as usual. " * 40 + "The tape drive jams above 30 degrees.")
    hive.remember("The deploy freeze is on.", ttl=1)
    hive.remember("The certificate is renewed in June.", ttl=365 * 86_400)
    forgotten = hive.remember("The VPN needs the hardware token.").memory
    served.stop()

    now[0] += 60_000_000
    served = ThreadedDaemon(root / "data", **settings)
    org = served.rejoin(org)
    hive = org.client
    hive.prune()
    hive.forget(forgotten.id)
    hive.remember("The primary database is db-2.", key="primary", agent="db")
    handoff = hive.remember("Migrated 2 of 8 tables.", kind="handoff", source_ref="shop").memory
    hive.update(handoff.id, content="Migrated 3 of 8 tables; orders is next.")
    expected = {
        "now": now[0],
        "keys": {"owner": org.key, "viewer": viewer.key, "revoked": revoked.key},
        "retried": RETRIED,
        "writes": hive.get_stats().org.writes_this_month,
        "reads": {path: org.http("GET", path).raise_for_status().json() for path in READS},
        "vaults": [vault.id for vault in hive.list_vaults().vaults],
    }
    (root / "expected.json").write_text(json.dumps(expected, indent=1))
    with tarfile.open(Path(__file__).with_name(f"{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
        for path in (root / "expected.json", *root.glob("data/hived.duckdb*"), *root.glob("data/snapshots/*")):
            archive.add(path, path.relative_to(root))
    served.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch))
