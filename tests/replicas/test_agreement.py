"""What one replica has acknowledged holds on the other at once: no test here waits for it."""

import pytest

from hived_client import AllowanceSpent, Conflict, NotFound, Unauthenticated
from tests.daemons import wait_until
from tests.lifecycle.support import at_once, contents, fill, recalled
from tests.vaults.web import Site


def outcomes(call, arguments, refusal):
    def attempt(argument):
        try:
            return call(argument)
        except refusal:
            return None

    return list(filter(None, at_once(attempt, arguments)))


def test_each_write_edit_and_forget_holds_for_the_next_recall(hives):
    # Enough rounds that questions are also embedded on the loop itself, with the query under way.
    for number in range(40):
        writer, reader = hives[number % 2], hives[1 - number % 2]
        memory = writer.remember(f"The cache listens on port 70{number}.").memory
        assert recalled(reader, f"cache port 70{number}") == [memory.content]
        edited = writer.update(memory.id, content=f"The cache moved to port 80{number}.")
        assert recalled(reader, f"cache port 80{number}") == [edited.content]
        writer.forget(memory.id)
        assert recalled(reader, f"cache port 80{number}") == []
        with pytest.raises(NotFound):
            reader.get(memory.id)


def test_the_other_kinds_of_recall_are_as_current(hives):
    first, second = hives
    assert not second.recall("deploy").memories
    first.remember("Deploys need the staging flag.", kind="handoff", source_ref="site")
    assert "staging" in second.recall_batch([{"q": "which flag do deploys need"}]).results[0].payload
    first.remember("Backups run at midnight.")
    assert "midnight" in second.build_context("when do backups run").payload
    assert "staging" in second.resume_handoff("site").payload


def test_a_new_key_works_and_a_revoked_one_stops_for_every_kind_of_call(team):
    first, second = team
    for call in ("recall", "refused", "write", "rest", "mcp"):
        made = first.client.create_key("contributor")
        hive, headers = second.client.with_options(api_key=made.api_key), {"authorization": f"Bearer {made.api_key}"}
        hive.recall("anything")
        first.client.revoke_key(made.key.id)
        if call in ("rest", "mcp"):
            assert (
                second.http("POST", "/v1/recall" if call == "rest" else "/mcp", json={}, headers=headers).status_code
                == 401
            )
            continue
        with pytest.raises(Unauthenticated):
            {"recall": hive.recall, "write": hive.remember, "refused": hive.create_org}[call]("anything")
    assert second.client.get_stats().memories == 0


def test_many_keys_at_once_each_get_their_own_organisation(replicas):
    orgs = [replicas[0].new_org() for _ in range(8)]
    for org in orgs:
        org.client.remember(f"The owner of this fleet is {org.name}.")
    callers = [replicas[1].rejoin(org) for org in orgs] * 4
    answers = at_once(lambda org: recalled(org.client, "who is the owner of this fleet"), callers)
    assert answers == [[f"The owner of this fleet is {org.name}."] for org in callers]


def test_a_deleted_organisation_is_gone_from_the_other(replicas, team):
    first, second = team
    second.client.remember("The vault code is 4471.")
    org_id = replicas[1].owner.indexer.opened[-1]
    first.client.delete_org(first.name)
    with pytest.raises(Unauthenticated):
        second.client.recall("vault code")
    wait_until(lambda: org_id not in replicas[1].owner.indexer.opened)


def test_racing_duplicates_make_one_memory(hives):
    replies = at_once(lambda n: hives[n % 2].remember("The proxy needs a restart after a renewal."), range(20))
    assert len({reply.memory.id for reply in replies}) == 1
    assert sum(not reply.duplicate for reply in replies) == 1


def test_racing_versions_leave_one_current(hives):
    at_once(lambda n: hives[n % 2].remember(f"The primary is db-{n}.", key="primary"), range(20))
    [current] = hives[0].list()
    assert len(list(hives[1].history(current.id))) == 20
    assert [recalled(hive, "which is the primary db") for hive in hives] == [[current.content]] * 2


def test_a_retry_on_the_other_replica_is_done_once(hives):
    at_once(lambda n: hives[n % 2].remember("The quota is 5 TB.", request_id="one"), range(10))
    assert hives[0].get_stats().org.writes_this_month == 1


def test_racing_writes_spend_an_allowance_exactly(replicas, team, hives):
    replicas[1].operator.client.set_allowance(team[0].name, 7)
    assert len(outcomes(lambda n: hives[n % 2].remember(f"job {n} ran"), range(24), AllowanceSpent)) == 7
    assert hives[0].get_stats().memories == 7


def test_a_name_and_a_last_owner_key_survive_races(replicas, team, hives):
    assert len(outcomes(lambda n: replicas[n % 2].new_org("contested"), range(8), Conflict)) == 1
    owners = [hives[0], team[1].as_role("owner").client]
    ids = [owner.get_status().key.id for owner in owners]
    assert len(outcomes(lambda n: owners[n].revoke_key(ids[n]), range(2), Conflict)) == 1


def test_indexes_miss_no_change_under_racing_writers(replicas, hives):
    def churn(worker):
        hive = hives[worker % 2]
        for number in range(15):
            memory = hive.remember(f"job {worker}-{number} ran", importance=10).memory
            if number % 3 == 0:
                hives[1 - worker % 2].forget(memory.id)

    at_once(churn, range(8))
    stored = set(contents(hives[0].list()))
    assert len(stored) == 80
    # A recall includes every critical memory, so it shows the whole index.
    assert [set(recalled(hive, "job", budget=20_000)) for hive in hives] == [stored] * 2


def test_one_replica_prunes_each_hour_and_use_on_either_counts(replicas, hives):
    first, second = replicas
    fill(hives[0], 30, importance=1)
    hives[0].remember("The resolver is 10.0.0.53.", importance=1)
    first.clock.advance(days=80)
    assert hives[1].recall("resolver address").memories
    second.run(second.owner.usage.flush())
    first.clock.advance(days=20)
    assert sum(at_once(lambda hive: hive.prune().pruned, hives)) == 30
    assert contents(hives[1].list()) == ["The resolver is 10.0.0.53."]

    passes = []

    async def tidy():
        passes.append(first.clock())

    for hour in (1, 2):
        at_once(lambda replica: replica.run(replica.owner.maintenance.in_turn(tidy)), replicas)
        assert len(passes) == hour
        first.clock.advance(seconds=3_600)


def test_a_vault_is_fetched_once_and_served_by_both(replicas, team, hives):
    first, second = hives
    with Site() as site:
        url = site.serve("/dns.md", "The resolver is 10.0.0.53.")
        assert not second.build_context("resolver").vaults_attached
        vault = first.add_vault("https", url).vault
        assert "10.0.0.53" in second.build_context("resolver").payload
        assert "10.0.0.53" in second.build_context("resolver", vault_budget=200).payload
        replicas[1].run(replicas[1].owner.vaults.refresh_all())
        assert len(site.requests) == 1

        site.serve("/dns.md", "The resolver is 10.0.0.54.")
        first.preview_vault(vault.id)
        for budget in (None, 200):
            payload = second.build_context("resolver", vault_budget=budget).payload
            assert "10.0.0.54" in payload and "10.0.0.53" not in payload

        second.retarget_vault(vault.id, ["web-01"])
        assert not first.build_context("resolver").vaults_attached
        first.remove_vault(vault.id)
        assert not second.build_context("resolver", agent="web-01").vaults_attached


def test_nul_and_its_spelling_stay_apart(hives):
    texts = ["a\0b", "a\ufdd0\ufdd2b", "a\ufdd0b", "a\ufdd1b", "a\\0b", "a\\\\Nb\t?$1"]
    hives[0].remember_batch([{"content": text, "metadata": {"raw": text}} for text in texts[1:]])
    hives[0].remember(texts[0], metadata={"raw": texts[0]})
    assert {(memory.content, memory.metadata["raw"]) for memory in hives[1].list()} == {(t, t) for t in texts}
    for part in ("\0", "\ufdd0", "\ufdd1", "\ufdd2", "\\"):
        assert set(contents(hives[1].list(contains=part))) == {text for text in texts if part in text}
