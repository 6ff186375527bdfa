"""What a context shows once a source has gone, is forbidden, or is only out of reach."""

import re
import shutil
from dataclasses import replace

import pytest

from hived.vaults.sources import kinds
from tests.daemons import wait_until
from tests.vaults.web import reply

TEXT = "The zebrafish cluster is rebooted on Tuesdays."


def contexts(org):
    ask = org.client.build_context
    return [ask("when is the zebrafish cluster rebooted?", vault_budget=budget) for budget in (None, 200)]


def served(org):
    return [TEXT in context.payload for context in contexts(org)]


def stored(org, vault):
    query = (
        "SELECT (SELECT count(*) FROM vault_documents WHERE source = ?), count(*) FROM vault_vectors WHERE source = ?"
    )
    return org.daemon.run(org.daemon.owner.store.read(lambda sql: sql.rows(query, vault.id, vault.id)))[0]


@pytest.mark.parametrize("status", [401, 403, 404, 410, 451])
def test_gone_or_forbidden_text_is_withdrawn_until_it_comes_back(team, site, status):
    vault = team.client.add_vault("https", site.serve("/a", TEXT), label="a").vault
    assert (served(team), stored(team, vault)) == ([True, True], (1, 1))
    site.serve("/a", reply(status=status))
    preview = team.client.preview_vault(vault.id)
    assert (preview.vault.status, preview.text, stored(team, vault)) == ("unavailable", "", (0, 0))
    assert {context.payload for context in contexts(team)} == {"[Reference vaults]\n[vault: a] unavailable"}
    site.serve("/a", TEXT)
    assert (team.client.preview_vault(vault.id).vault.status, served(team)) == ("ready", [True, True])


@pytest.mark.parametrize("remove", [lambda notes: (notes / "a.md").unlink(), shutil.rmtree])
def test_a_folders_last_note_is_withdrawn_by_the_hourly_pass(team, notes, remove):
    (notes / "a.md").write_text(TEXT)
    vault = team.client.add_vault("folder", str(notes)).vault
    assert served(team) == [True, True]
    remove(notes)
    team.daemon.run(team.daemon.owner.vaults.refresh_all())
    assert (served(team), stored(team, vault)) == ([False, False], (0, 0))


@pytest.mark.parametrize("failure", [reply(status=503), reply(status=429), reply("API rate limit exceeded", 403)])
def test_a_stale_copy_is_served_and_marked_until_a_fetch_works(team, site, failure):
    vault = team.client.add_vault("https", site.serve("/a", TEXT), label="a").vault
    fresh = [context.payload for context in contexts(team)]
    site.serve("/a", failure)
    assert team.client.preview_vault(vault.id).vault.status == "stale"
    for context in contexts(team):
        marker = f"[vault: a] stale, fetched {vault.fetch_time.ToDatetime():%Y-%m-%d}"
        assert context.payload == f"[Reference vaults]\n{marker}\n> {TEXT}"
        assert context.vault_tokens == team.daemon.owner.counter.count(context.payload)
    site.serve("/a", TEXT)
    team.client.preview_vault(vault.id)
    assert [context.payload for context in contexts(team)] == fresh


def test_a_server_that_asks_for_a_long_wait_gets_it(team, site):
    vault = team.client.add_vault("https", site.serve("/a", reply(status=429, retry_after="600"))).vault
    assert re.search("rate limit", vault.error)
    site.serve("/a", TEXT)
    team.daemon.clock.advance(seconds=300)
    assert (served(team), served(team), len(site.requests)) == ([False, False], [False, False], 1)
    team.daemon.clock.advance(seconds=301)
    wait_until(lambda: served(team) == [True, True])


def test_an_unfinished_folder_is_fetched_again_at_once_from_where_it_was(team, notes, monkeypatch):
    (notes / "a.md").write_text("First.")
    (notes / "b.md").write_text(TEXT)
    fetch, earlier = kinds.fetch, []

    async def in_two_parts(pointer, access, previous):
        earlier.append([document.path for document in previous.documents])
        copy = await fetch(pointer, access, previous)
        return copy if previous.documents else replace(copy, documents=copy.documents[:1], unfinished=True)

    monkeypatch.setattr(kinds, "fetch", in_two_parts)
    team.client.add_vault("folder", str(notes))
    wait_until(lambda: team.client.list_vaults().vaults[0].status == "ready")
    assert (served(team), earlier) == ([True, True], [[], ["a.md"]])
