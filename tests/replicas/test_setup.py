"""Starting replicas, and moving, backing up and compacting their store."""

import json
import subprocess
import sys

import psycopg
import pytest
from click.testing import CliRunner

from bench.harness.daemon import free_addresses
from hived.cli import main
from hived.domain.errors import StartupError
from hived.domain.memory import NEVER
from hived.store import backup, memories
from hived.store.postgres import Postgres
from hived_client import Unauthenticated, Unavailable
from tests.daemons import wait_until
from tests.lifecycle.encoders import Quick
from tests.lifecycle.support import at_once, files_holding, fill, recalled, save_indexes, without_background_jobs
from tests.vaults.web import Site


class Reversed(Quick):
    name = fingerprint = "reversed"

    def encode(self, texts, role, spread=False):
        return super().encode(texts, role)[:, ::-1].copy()


class Recording(Quick):
    def __init__(self):
        super().__init__()
        self.texts = []

    def encode(self, texts, role, spread=False):
        self.texts += texts
        return super().encode(texts, role)


def hived(*arguments):
    return subprocess.run([sys.executable, "-m", "hived", *map(str, arguments)], capture_output=True, text=True)


def test_replicas_that_start_together_make_one_store_and_one_operator(postgres, start_daemon, tmp_path):
    store = postgres.new_database()
    at_once(lambda _: Postgres(store).close(), range(6))
    started = at_once(lambda n: start_daemon(store=store, data_dir=tmp_path / f"replica-{n}", key="-"), range(3))
    [key_file] = tmp_path.glob("*/owner.key")
    for replica in started:
        assert len(replica.operator.client.with_options(api_key=key_file.read_text()).list_keys().keys) == 1


def test_the_operator_can_get_another_key(postgres, start_daemon):
    store = postgres.new_database()
    served = start_daemon(store=store)
    key = hived("store", "key", "--store", store).stdout
    assert served.operator.client.with_options(api_key=key).create_org("acme").api_key


def test_another_model_is_refused_until_the_store_is_changed_to_it(postgres, start_daemon, tmp_path):
    store = postgres.new_database()
    first = start_daemon(store=store)
    first.operator.client.remember("Rotate the certificates before they expire.")
    other = {"store": store, "data_dir": tmp_path / "other", "encoder": Reversed(), "key": first.operator.key}
    with pytest.raises(StartupError, match=r"all-MiniLM-L6-v2.*--change-model"):
        start_daemon(**other)
    with pytest.raises(StartupError, match="Stop them all"):
        start_daemon(**other, change_model=True)
    first.stop()
    with psycopg.connect(store, autocommit=True) as connection:
        held = (
            "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = "
        )
        wait_until(lambda: not connection.execute(f"{held} current_database()").fetchall())
    changed = start_daemon(**other, change_model=True)
    assert recalled(changed.operator.client, "renewing TLS certs") == ["Rotate the certificates before they expire."]
    with pytest.raises(StartupError, match="reversed"):
        start_daemon(store=store)


def test_a_newer_format_and_an_unsuitable_database_are_refused(postgres):
    newer = Postgres(store := postgres.new_database())
    with newer.writing() as sql:
        sql.set_fact("format", "999")
    newer.close()
    with pytest.raises(StartupError, match="format 999"):
        Postgres(store)
    with pytest.raises(StartupError, match="UTF-8"):
        Postgres(postgres.new_database("TEMPLATE template0 LOCALE 'C'"))


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://hived:hunter2@{live}/postgres", "password authentication failed"),
        ("postgresql://hived:hunter2@{closed}/x", "Connection refused"),
        ("postgresql://hived:a@hunter2@{live}/x", "Percent-encode"),
        ("postgresql://hived:hunter2/a@{live}/x", "Percent-encode"),
        ("postgresql://hived:hunter2%zz@{live}/x", "%25"),
        ("mysql://hived:hunter2@{live}/x", "expected postgresql://"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(postgres, url, said):
    url = url.format(live=f"127.0.0.1:{postgres.port}", closed=free_addresses(1)[0])
    result = CliRunner().invoke(main, ["store", "key", "--store", url])
    assert result.exit_code and said in result.output and "hunter2" not in result.output


def test_a_lone_daemon_does_not_import_the_driver():
    check = "import sys, hived.daemon; sys.exit('psycopg' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def everything(hive):
    context = hive.build_context("which resolver is the primary", vault_budget=200)
    return list(hive.export_memories()), hive.list_keys(), hive.get_settings(), hive.get_stats().org, context.payload


def test_a_store_moves_in_and_back_out_unchanged(postgres, start_daemon, tmp_path):
    store, flags = postgres.new_database(), {"vault_allow_host": ["127.0.0.1"]}
    lone = start_daemon(encoder=Quick(), **flags)
    org = lone.new_org()
    fill(org.client, 1_200)
    for text in ("The primary is db-1.", "The primary\0 is db-2."):
        org.client.remember(text, key="primary", metadata={"verification": "verified"})
    org.client.update_settings(low_days=7)
    revoked = org.client.create_key("viewer")
    org.client.revoke_key(revoked.key.id)
    with Site() as site:
        url = site.serve("/dns.md", "The primary resolver is 10.0.0.53.")
        org.client.add_vault("https", url)
        before = everything(org.client)
        assert "db-2" in before[-1] and "10.0.0.53" in before[-1]

        move = ("store", "move", "--data-dir", lone.data_dir, "--store", store, "--json")
        assert "Another hived is using" in hived(*move).stderr
        lone.stop()
        with pytest.raises(StartupError, match="hived store move"):
            start_daemon(store=store)
        assert json.loads(hived(*move).stdout) == {"organisations": 2, "keys": 3, "memories": 1_202}
        assert "already holds" in hived(*move).stderr

        encoder = Recording()
        replica = start_daemon(store=store, data_dir=tmp_path / "new", key=lone.operator.key, encoder=encoder, **flags)
        assert everything(replica.rejoin(org).client) == before
        assert not [text for text in encoder.texts if text.startswith(("job ", "The primary"))]
        with pytest.raises(Unauthenticated):
            replica.operator.client.with_options(api_key=revoked.api_key).get_status()

        replica.operator.client.backup(tmp_path / "backup")
        backup.restore(tmp_path / "backup", tmp_path / "restored")
        restored = start_daemon(data_dir=tmp_path / "restored", encoder=Quick(), **flags)
        assert everything(restored.rejoin(org).client) == before


def test_compaction_erases_from_the_tables_and_from_every_replicas_index(postgres, start_daemon, tmp_path):
    store = postgres.new_database()
    first = start_daemon(store=store, encoder=Quick())
    hive, key = first.operator.client, first.operator.key
    fill(hive, 2_000)
    secret = hive.remember("The codeword is quetzalcoatl.").memory

    def start(name):
        return start_daemon(store=store, encoder=Quick(), data_dir=tmp_path / name, key=key)

    running, stopped = start("running"), start("stopped")
    for replica in (first, running, stopped):
        assert replica.operator.client.recall("codeword").memories
        save_indexes(replica)
        assert files_holding(replica.data_dir, "quetzalcoatl")
    stopped.stop()

    def tables_holding(text):
        postgres.execute("CHECKPOINT")
        with psycopg.connect(store) as connection:
            [(oid,)] = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()")
        files = (postgres.directory / "base" / str(oid)).glob("[0-9]*")
        return [file.name for file in files if text.encode() in file.read_bytes()]

    with psycopg.connect(store) as connection:
        connection.execute("ANALYZE hived.memories")
        assert not connection.execute("SELECT 1 FROM pg_stats WHERE attname IN ('content', 'agent')").fetchall()
    hive.forget(secret.id)
    assert tables_holding("quetzalcoatl")
    hive.compact()
    wait_until(lambda: not tables_holding("quetzalcoatl"))
    for replica in (first, running):
        wait_until((replica.data_dir / "scrubbed").exists)
        replica.stop()
    for replica in (first, running, start("stopped")):
        assert not files_holding(replica.data_dir, "quetzalcoatl")
    assert start("new").operator.client.get_stats().memories == 2_000


def test_compaction_gives_way_to_a_long_reader_and_is_tried_again(postgres, start_daemon, monkeypatch):
    monkeypatch.setattr("hived.store.postgres._REWRITE_ATTEMPTS", 1)
    served = without_background_jobs(start_daemon(store=(store := postgres.new_database())))
    hive = served.operator.client
    hive.forget(hive.remember("The codeword is quetzalcoatl.").memory.id)
    with psycopg.connect(store) as dump:
        dump.execute("SELECT 1 FROM hived.memories")
        with pytest.raises(Unavailable, match="long transaction"):
            hive.compact()
        hive.remember("Writes go on.")
    monkeypatch.undo()
    served.clock.advance(days=1)
    served.run(served.owner.tidy())
    assert served.run(served.owner.store.read(memories.erasure_pending_since)) == NEVER


def test_the_daily_compaction_can_be_left_to_the_operator(new_store, start_daemon):
    served = without_background_jobs(start_daemon(store=new_store(), compact_daily=False))
    hive = served.operator.client
    hive.forget(hive.remember("The codeword is quetzalcoatl.").memory.id)
    served.clock.advance(days=2)
    served.run(served.owner.tidy())
    assert served.run(served.owner.store.read(memories.erasure_pending_since)) != NEVER
