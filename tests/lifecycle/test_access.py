"""Keys, roles, the wall between organisations, and allowances."""

from datetime import UTC, timedelta

import pytest

from hived.api import OPERATIONS
from hived.domain.accounts import ROLES
from hived.domain.clock import from_datetime
from hived_client import AllowanceSpent, Conflict, HivedError, InvalidArgument, NotFound, PermissionDenied
from hived_client import Unauthenticated as Unknown
from tests.lifecycle.support import contents, files_holding, recalled

SECRET = "The launch code of acme is zanzibar."

# Written out, so that a role changed in a proto fails here.
NEEDS = {
    "viewer": "Recall RecallBatch ResumeHandoff Get List ListLinks History Export GetStatus GetStats GetSettings "
    "ListVaults PreviewVault ListVaultEvents BuildContext GetWorkspace SyncWorkspace",
    "contributor": "Remember RememberBatch Update Supersede Forget ForgetMany Restore Import IngestSession AddVault "
    "RetargetVault RemoveVault",
    "admin": "CreateKey ListKeys RevokeKey UpdateSettings Prune ClearCache CreateWorkspace JoinWorkspace "
    "InviteMember RemoveMember LeaveWorkspace ListAuditEvents AssignUser",
    "owner": "DeleteOrg",
    "operator": "CreateOrg CreateOwnerKey ListOrgs SetAllowance Backup Compact",
}
ROLE_OF = {name: role for role, names in NEEDS.items() for name in names.split()}


def failure(client, name, request):
    try:
        client.call(name, request)
    except HivedError as error:
        return type(error)
    return None


@pytest.fixture(scope="module")
def acme(daemon):
    """An organisation with one of everything, and each thing's id."""
    org = daemon.new_org("acme")
    hive = org.client
    memory = hive.remember(SECRET, agent="acme-bot", source_ref="launch", kind="handoff", key="code", importance=10)
    vault = hive.add_vault("folder", str(daemon.data_dir.with_name("notes"))).vault
    hive.recall("launch code")
    return org, {"MemoryService": memory.memory.id, "VaultService": vault.id, "AdminService": hive.get_status().key.id}


@pytest.fixture(scope="module")
def callers(daemon):
    org = daemon.new_org()
    return {role: org.as_role(role).client for role in ROLES}


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_call_needs_a_key_of_its_role(daemon, callers, name):
    for key in ("", "hived_" + "0" * 48):
        assert failure(callers["owner"].with_options(api_key=key), name, {}) is Unknown
    for role, client in callers.items():
        allowed = ROLE_OF[name] in ROLES[: ROLES.index(role) + 1]
        refusals = (None, InvalidArgument, NotFound) if allowed else (PermissionDenied,)
        assert failure(client, name, {}) in refusals, role
    assert failure(daemon.operator.client, name, {}) in (None, InvalidArgument, NotFound)


def test_http_gives_the_same_refusals(org, acme):
    assert org.http("GET", "/v1/memories", headers={"authorization": "Basic abc"}).status_code == 401
    assert org.as_role("viewer").http("POST", "/v1/remember", json={"content": "x"}).status_code == 403
    assert org.http("GET", f"/v1/memories/{acme[1]['MemoryService']}").status_code == 404


def holdings(hive):
    return (
        [*hive.export_memories()],
        hive.list_keys(),
        hive.get_settings(),
        hive.get_stats(),
        [*hive.list_vault_events()],
    )


@pytest.mark.parametrize(
    "name", [name for name, op in OPERATIONS.items() if "id" in op.request_type.DESCRIPTOR.fields_by_name]
)
def test_another_organisations_id_is_like_one_that_never_was(daemon, hive, acme, name):
    victim, ids = acme
    before = holdings(victim.client)
    theirs = ids[OPERATIONS[name].descriptor.containing_service.name]
    extra = {"Update": {"importance": 1}, "Supersede": {"supersedes": theirs}}.get(name, {})
    for caller in (hive, daemon.operator.client):
        messages = set()
        for id in (theirs, theirs[:-4] + "0000"):
            with pytest.raises(NotFound) as refusal:
                caller.call(name, {"id": id, **extra})
            messages.add(str(refusal.value))
        assert len(messages) == 1
    assert holdings(victim.client) == before


def test_no_reply_holds_and_no_call_changes_what_is_another_organisations(hive, acme):
    victim, ids = acme
    before = holdings(victim.client)
    memory = {"content": "The launch code of acme is unknown.", "agent": "acme-bot", "source_ref": "launch"}
    question = {"q": "launch code", "explain": True}
    requests = {
        "Recall": question,
        "RecallBatch": {"requests": [question]},
        "BuildContext": question,
        "ResumeHandoff": {"source_ref": "launch"},
        "Remember": memory | {"key": "code"},
        "RememberBatch": {"memories": [memory]},
        "ForgetMany": {"agent": "acme-bot"},
        "UpdateSettings": {"min_importance": 10},
    }
    assert hive.get_stats().cached_embeddings == 0
    for name in OPERATIONS:
        if name in requests or failure(hive, name, {}) is None:
            reply = repr(hive.call(name, requests.get(name, {})))
            assert not [text for text in ("zanzibar", "10.0.0.53", *ids.values()) if text in reply], name
    with pytest.raises(NotFound):
        hive.remember("Mine now.", supersedes=ids["MemoryService"])
    with pytest.raises(NotFound):
        hive.delete_org("acme")
    hive.import_memories([{"id": ids["MemoryService"], "content": "Same id, another organisation."}])
    assert hive.forget(ids["MemoryService"]).forgotten == 1
    assert holdings(victim.client) == before
    assert recalled(victim.client, "launch code") == [SECRET]


def test_scores_do_not_depend_on_another_organisations_words(hive, daemon):
    hive.remember_batch({"content": text} for text in ("Rotate the kafka certificates.", "Rotate the logs."))
    before = hive.recall("rotate kafka", explain=True).explanation.candidates
    daemon.new_org().client.remember_batch({"content": f"job {number} kafka"} for number in range(50))
    assert hive.recall("rotate kafka", explain=True).explanation.candidates == before


def test_clearing_the_cache_leaves_other_organisations(hive, daemon):
    other = daemon.new_org().client
    for client in (hive, other):
        client.recall("a question")
    assert hive.clear_cache().cleared == 1
    assert (hive.get_stats().cached_embeddings, other.get_stats().cached_embeddings) == (0, 1)


def test_no_key_makes_or_revokes_one_above_itself(org):
    admin = org.as_role("admin").client
    assert [failure(admin, "CreateKey", {"role": role}) for role in ROLES] == [None, None, None, PermissionDenied]
    assert failure(org.client, "CreateKey", {"role": "operator"}) is InvalidArgument
    with pytest.raises(PermissionDenied):
        admin.revoke_key(org.client.get_status().key.id)


def test_no_role_grants_the_operators_mark(daemon):
    owner = daemon.operator.as_role("owner").client
    assert failure(owner, "ListOrgs", {}) is PermissionDenied
    with pytest.raises(PermissionDenied):
        owner.revoke_key(daemon.operator.client.get_status().key.id)


def test_a_revoked_key_stops_at_once_and_the_last_owners_cannot_be_revoked(org):
    second = org.as_role("owner")
    key = second.client.get_status().key
    revoked = org.client.revoke_key(key.id)
    assert failure(second.client, "Recall", {"q": "x"}) is Unknown
    assert second.http("GET", "/v1/status").status_code == 401
    assert org.client.revoke_key(key.id) == revoked == org.client.list_keys().keys[-1]
    with pytest.raises(Conflict, match="last owner"):
        org.client.revoke_key(org.client.get_status().key.id)


def test_only_the_operators_key_is_on_disk_and_only_for_its_owner(start_daemon):
    served = start_daemon()
    org = served.new_org()
    viewer = org.as_role("viewer")
    org.client.revoke_key(viewer.client.get_status().key.id)
    served.stop()
    assert files_holding(served.data_dir, "hived_") == ["owner.key"]
    assert [path.stat().st_mode & 0o777 for path in (served.data_dir, served.data_dir / "owner.key")] == [0o700, 0o600]

    (served.data_dir / "owner.key").unlink()
    again = start_daemon()
    assert again.operator.key != served.operator.key
    assert [each.name for each in again.operator.client.list_orgs().orgs] == ["default", org.name]
    assert failure(again.rejoin(viewer).client, "GetStatus", {}) is Unknown


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a b", "é", "x" * 65])
def test_a_bad_organisation_name_is_refused(daemon, name):
    assert failure(daemon.operator.client, "CreateOrg", {"name": name}) is InvalidArgument


def test_a_deleted_organisation_leaves_nothing_to_its_namesake_or_on_disk(daemon):
    operator, doomed = daemon.operator.client, daemon.new_org("doomed")
    doomed.client.remember("The safe opens with quetzalcoatl.", agent="xochipilli")
    doomed.client.add_vault("folder", str(daemon.data_dir.with_name("notes")), label="tlaloc")
    doomed.client.recall("the safe")
    assert failure(operator, "CreateOrg", {"name": "doomed"}) is Conflict
    assert failure(operator, "DeleteOrg", {"name": "default"}) is Conflict
    doomed.client.delete_org("doomed")
    assert failure(doomed.client, "List", {}) is Unknown
    namesake = daemon.new_org("doomed").client
    assert namesake.build_context("the safe").payload == ""
    assert namesake.get_stats().memories == 0
    operator.delete_org("doomed")
    operator.compact()
    assert not [word for word in ("quetzalcoatl", "xochipilli", "tlaloc") if files_holding(daemon.data_dir, word)]


def test_a_spent_allowance_stops_writes_until_next_month_and_nothing_else(org, daemon, clock):
    hive, operator = org.client, daemon.operator.client
    clock.advance(seconds=(hive.get_stats().org.reset_time.ToMicroseconds() - clock()) / 1e6 + 1)
    reset = operator.set_allowance(org.name, 3).reset_time.ToDatetime(UTC)
    assert (reset.day, reset.hour) == (1, 0)
    assert timedelta(days=27) < timedelta(microseconds=from_datetime(reset) - clock()) < timedelta(days=31)
    first = hive.remember("The queue is RabbitMQ.", request_id="r").memory
    with pytest.raises(AllowanceSpent, match=str(reset.date())):
        hive.remember_batch({"content": text} for text in "abc")
    hive.remember_batch({"content": text} for text in "ab")
    for name, request in {
        "Remember": {"content": "c"},
        "Update": {"id": first.id, "importance": 9},
        "Import": {"memories": [{"content": "c"}]},
    }.items():
        assert failure(hive, name, request) is AllowanceSpent
    assert org.http("POST", "/v1/remember", json={"content": "c"}).status_code == 429
    assert hive.remember("The queue is RabbitMQ.", request_id="r").memory == first
    assert recalled(hive, "which queue?") == [first.content]
    assert hive.forget(first.id).forgotten == 1
    assert failure(hive, "Remember", {"content": "c"}) is AllowanceSpent

    clock.advance(seconds=(from_datetime(reset) - clock()) / 1e6 + 1)
    hive.remember("c")
    assert hive.get_stats().org.writes_this_month == 1
    assert not operator.set_allowance(org.name, None).HasField("monthly_allowance")
    hive.remember_batch({"content": text} for text in "def")
    assert contents(hive.list()) == list("fedcba")
