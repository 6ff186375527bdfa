"""What the store keeps of vaults, and what it must not."""

import copy

import pytest

from tests.daemons import wait_until
from tests.vaults.web import reply

TEXT = "The zebrafish cluster is rebooted on Tuesdays."
QUESTION = "when is the zebrafish cluster rebooted?"


def served(daemon):
    contexts = [daemon.operator.client.build_context(QUESTION, vault_budget=budget) for budget in (None, 200)]
    return [context.payload.count(TEXT) for context in contexts]


def on_disk(daemon, text):
    return any(text.encode() in file.read_bytes() for file in daemon.data_dir.rglob("*") if file.is_file())


def test_the_cache_serves_after_a_restart_while_the_source_hangs(start_daemon, site, embedded):
    daemon = start_daemon(vault_allow_host=[site.host])
    daemon.operator.client.add_vault("https", site.serve("/a", TEXT))
    daemon.stop()
    site.serve("/a", site.hang)
    daemon = start_daemon(vault_allow_host=[site.host])
    texts = embedded(daemon)
    assert (served(daemon), texts) == ([1, 1], [])
    wait_until(lambda: len(site.requests) == 2)


@pytest.mark.parametrize("withdrawn", ["vault_allow_host", "vault_tokens", "vault_root"])
def test_a_source_that_is_no_longer_allowed_is_not_served_from_the_cache(start_daemon, site, tmp_path, withdrawn):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.md").write_text(TEXT)
    settings = {
        "vault_allow_host": [site.host],
        "vault_tokens": f"default@{site.host}=opensesame",
        "vault_root": [f"default={tmp_path / 'notes'}"],
    }
    daemon = start_daemon(**settings)
    daemon.operator.client.add_vault("https", site.serve("/a", TEXT))
    daemon.operator.client.add_vault("folder", str(tmp_path / "notes"))
    assert served(daemon) == [2, 2]
    daemon.stop()
    site.serve("/a", reply(status=503))
    del settings[withdrawn]
    assert served(start_daemon(**settings)) == [1, 1]


def test_another_model_remakes_the_vectors_from_the_cached_text(start_daemon, site):
    daemon = start_daemon(vault_allow_host=[site.host])
    daemon.operator.client.add_vault("https", site.serve("/a", TEXT))
    daemon.stop()
    site.serve("/a", reply(status=500))
    first = daemon.owner.embedder.encoder
    other = copy.copy(first)
    other.fingerprint, other.encode = (
        "reversed",
        lambda texts, role, spread=False: first.encode(texts, role)[:, ::-1].copy(),
    )
    daemon = start_daemon(vault_allow_host=[site.host], encoder=other)
    # No word of this question is in the text, so only a vector can find it.
    ask = daemon.operator.client.build_context
    wait_until(lambda: TEXT in ask("weekly restart of fish servers", vault_budget=200).payload, 10)
    models = lambda sql: sql.rows("SELECT model FROM vault_vectors")  # noqa: E731
    wait_until(lambda: daemon.run(daemon.owner.store.read(models)) == [(daemon.owner.embedder.model,)], 10)


def test_removed_text_leaves_the_disk_and_secrets_never_reach_it(start_process, site):
    tokens = f"default@{site.host}=opensesame"
    daemon = start_process("--vault-allow-host", site.host, "--log-level", "debug", env={"HIVED_VAULT_TOKENS": tokens})
    operator, doomed = daemon.operator.client, daemon.new_org()
    operator.add_vault("https", site.serve("/kept", "axolotl at postgres://app:hunter2@db/x"))
    removed = operator.add_vault("https", site.serve("/a", TEXT)).vault
    doomed.client.add_vault("https", site.serve("/b", "quokka"))
    assert site.requests[0][1]["authorization"] == "Bearer opensesame"
    words = ["axolotl", "zebrafish", "quokka", "hunter2", "opensesame"]
    assert [word for word in words if on_disk(daemon, word)] == words[:3]
    operator.remove_vault(removed.id)
    operator.delete_org(doomed.name)
    operator.compact()
    assert [word for word in words if on_disk(daemon, word)] == ["axolotl"]
    assert not [word for word in words if word in daemon.log.read_text()]
