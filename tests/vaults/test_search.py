"""Contexts with a vault_budget. The notes and questions are model-written."""

import asyncio
import itertools

from hived.domain.errors import Unavailable
from hived.vaults import operations, records
from tests.daemons import wait_until

HANDBOOK = """# Postgres
## Restoring
Stop the replicas, then load last night's dump with pg_restore --clean.

## Vacuum
Autovacuum falls behind on the orders table, so vacuum it by hand on Sundays.

# Certificates
Certbot renews the TLS certificates a month before they expire."""


def ask(org, question, budget=500):
    return org.client.build_context(question, vault_budget=budget)


def test_a_reworded_question_finds_its_passage_among_a_thousand_notes(team, notes):
    services = ["mail", "search", "billing", "cache", "queue", "proxy", "wiki", "chat", "database", "metrics"]
    chores = ["restart", "upgrade", "monitor", "scale", "audit", "rename", "drain", "patch", "profile", "tune"]
    for number, (service, chore, site) in enumerate(itertools.product(services, chores, range(10))):
        (notes / f"{number}.md").write_text(f"To {chore} the {service} in zone {site}, ask its owner.")
    (notes / "500.md").write_text(HANDBOOK)
    team.client.add_vault("folder", str(notes))
    wait_until(lambda: team.client.list_vaults().vaults[0].status == "ready")

    for question, heading in [
        ("how do I recover PostgreSQL from a backup?", "Postgres > Restoring"),
        ("who takes care of expiring SSL certs?", "Certificates"),
    ]:
        assert f"[vault: notes > 500.md > {heading}]\n> " in ask(team, question).payload
    assert ask(team, "what is a good recipe for banana pancakes?").payload == ""
    for budget in (0, 3, 10, 40, 100, 500):
        context = ask(team, "restart the mail service", budget)
        assert team.daemon.owner.counter.count(context.payload) == context.vault_tokens <= budget
        assert (context.vaults_attached, context.vaults_omitted) == ((1, 0) if budget >= 40 else (0, 1))


def test_passages_come_from_every_source_and_not_only_the_first_three(team, site):
    for number, text in enumerate(["Lunch is at noon.", "Parking is free.", "Bring a laptop.", HANDBOOK]):
        team.client.add_vault("https", site.serve(f"/{number}", text), label=f"page {number}")
    context = ask(team, "who takes care of expiring SSL certs?")
    assert context.payload.startswith("[Reference vaults]\n[vault: page 3 > Certificates]\n> Certbot")
    assert (context.vaults_attached, context.vaults_omitted) == (1, 3)


def test_only_what_changed_is_embedded_again(team, notes, embedded):
    (notes / "handbook.md").write_text(HANDBOOK)
    (notes / "old.md").write_text("The fax machine is on the third floor.")
    team.client.add_vault("folder", str(notes))
    assert "third floor" in ask(team, "where is the fax machine?").payload
    texts = embedded(team.daemon)
    (notes / "handbook.md").write_text(HANDBOOK.replace("Sundays", "Mondays"))
    (notes / "old.md").unlink()
    team.daemon.run(team.daemon.owner.vaults.refresh_all())
    wait_until(lambda: team.client.list_vaults().vaults[0].status == "ready")
    assert [text.split("\n")[0] for text in texts] == ["handbook > Postgres > Vacuum"]
    payload = ask(team, "when to vacuum the orders table?").payload
    assert ("Mondays" in payload, "Sundays" in payload) == (True, False)
    assert ask(team, "where is the fax machine?").payload == ""


def test_an_idle_index_unloads_and_comes_back_without_embedding(team, site, embedded):
    team.client.add_vault("https", site.serve("/a", HANDBOOK))
    before, service = ask(team, "restore postgres"), team.daemon.owner.vaults
    texts = embedded(team.daemon)
    for _ in range(2):
        team.daemon.run(service.refresh_all())
    assert not any(org_vaults.index for org_vaults in service.by_org.values())
    assert (ask(team, "restore postgres"), texts) == (before, [])


def test_a_context_does_not_wait_for_indexing_and_a_failed_one_is_tried_again(team, site, monkeypatch):
    release = asyncio.Event()

    async def stuck_then_broken(org, texts):
        await release.wait()
        raise Unavailable("The embedding model failed.")

    async def let_go():
        release.set()

    with monkeypatch.context() as patch:
        patch.setattr(operations, "ADD_WAIT_S", 0)
        patch.setattr(team.daemon.owner.embedder, "passages", stuck_then_broken)
        team.client.add_vault("https", site.serve("/a", HANDBOOK), label="a")
        wait_until(lambda: "pg_restore" in team.client.build_context("restore postgres").payload)
        assert ask(team, "restore postgres").payload == "[Reference vaults]\n[vault: a] still being indexed"
        team.daemon.run(let_go())
        wait_until(lambda: "model failed" in team.client.list_vaults().vaults[0].error)
    team.daemon.clock.advance(seconds=61)
    wait_until(lambda: "pg_restore" in ask(team, "restore postgres").payload)


def test_an_organisation_has_a_limit_on_passages(team, site, monkeypatch):
    monkeypatch.setattr(records, "MAX_ORG_PASSAGES", 4)
    added = [team.client.add_vault("https", site.serve(f"/{name}", HANDBOOK), label=name).vault for name in "ab"]
    assert ["4 passages" in vault.error for vault in added] == [False, True]
    assert ask(team, "restore postgres").payload.endswith("[vault: b] unavailable")
