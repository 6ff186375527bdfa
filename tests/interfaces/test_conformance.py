"""One suite for gRPC, REST and both clients. Every request and reply is also checked against the OpenAPI document."""

import json
import re
import uuid
from contextlib import closing
from functools import partial
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from hived.api import OPERATIONS
from hived.workspaces import operations
from tests.daemons import ThreadedDaemon
from tests.interfaces.adapters import INTERFACES, Refused
from tests.workspaces.relays import Relay

DOCUMENT = json.loads((files("hived.server") / "openapi.json").read_text())
DESCRIBED = {each["operationId"]: each for verbs in DOCUMENT["paths"].values() for each in verbs.values()}

FIX = "nginx answered 502 because php-fpm had run out of workers. Raising pm.max_children to 40 fixed it."
QUESTION = "How do I fix 502 errors from nginx?"


class Caller:
    """`hive.Recall(q=...)` makes the call with this caller's key."""

    def __init__(self, call, key):
        self.call, self.key = call, key

    def __getattr__(self, name):
        if name not in OPERATIONS:
            raise AttributeError(name)
        return partial(self._checked, name)

    def _checked(self, name, /, **fields):
        reply = self.call(name, self.key, fields)
        reply_schema = DESCRIBED[name]["responses"]["200"]["content"]["application/json"]["schema"]
        for schema, value in [(DESCRIBED[name]["x-request"], fields), (reply_schema, reply)]:
            Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(value)
        return reply

    def using(self, key):
        return Caller(self.call, key)

    def store(self, content, **fields):
        return self.Remember(content=content, **fields)["memory"]["id"]

    def new_org(self, name=None):
        return self.using(self.CreateOrg(name=name or uuid.uuid4().hex)["apiKey"])


def refused(code, about=""):
    return pytest.raises(Refused, match=f"^{code}: .*{about}")


def contents(reply):
    return [memory["content"] for memory in reply["memories"]]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "runbook.md").write_text("Drain a node with kubectl drain before you reboot it.")
    return folder


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with closing(Relay(tmp_path_factory.mktemp("relay"))) as relay:
        yield relay


@pytest.fixture(scope="module")
def own_daemon(tmp_path_factory, library, relay):
    allowed = {"vault_root": [f"librarians={library}"], "vault_allow_host": [relay.host]}
    daemon = ThreadedDaemon(tmp_path_factory.mktemp("conformance") / "data", **allowed)
    yield daemon
    daemon.stop()


@pytest.fixture(scope="module", params=INTERFACES)
def operator(request, own_daemon):
    with INTERFACES[request.param](own_daemon) as call:
        yield Caller(call, own_daemon.operator.key)


@pytest.fixture
def hive(operator):
    return operator.new_org()


def test_the_suite_calls_every_operation():
    assert set(OPERATIONS) <= set(re.findall(r"\.([A-Z]\w+)\(", Path(__file__).read_text()))


def test_a_memory_is_recalled_by_a_reworded_question_and_by_no_other(hive):
    stored = hive.store(FIX, kind="resolution", sourceRef="shop", metadata={"verification": "verified"})
    reply = hive.Recall(q=QUESTION, sourceRef="shop", budget=1500, explain=True)
    assert reply["memoryIds"] == [stored] == [each["id"] for each in reply["explanation"]["candidates"]]
    assert FIX in reply["payload"] and "verified" in reply["payload"]
    assert 0 < reply["tokens"] <= 1500 and reply["memories"][0]["score"] > 0
    for request, reason in [
        ({"q": "What is a good recipe for banana bread?"}, "nothing_relevant"),
        ({"q": QUESTION, "sourceRef": "blog"}, "nothing_relevant"),
        ({"q": QUESTION, "budget": 5}, "budget_too_small"),
    ]:
        empty = hive.Recall(**request)
        assert (empty["payload"], empty["memoryIds"], empty["emptyReason"]) == ("", [], reason)


def test_every_field_comes_back_as_it_went(hive):
    fields = {
        "content": 'Odd "text": <|endoftext|> \0 \\ café 数据库 🐝 \u2028 </script>',
        "kind": "decision",
        "importance": 7,
        "agent": "web 01/&?#%+é",
        "sourceRef": "a/b",
        "session": "run-1",
        "key": "odd",
        "metadata": {"verification": "assumed", "ticket": "007"},
        "expireTime": "2999-01-01T00:00:00.250Z",
    }
    memory = hive.Get(id=hive.store(**fields, createTime="2024-03-01T09:00:00+09:00"))
    assert memory == memory | fields | {"createTime": "2024-03-01T00:00:00Z", "state": "current"}
    assert hive.List(agent=fields["agent"], contains="数据库")["memories"] == [memory]


def test_batches_keep_their_order_and_are_all_or_nothing(hive):
    with refused("INVALID_ARGUMENT", "kind"):
        hive.RememberBatch(memories=[{"content": FIX}, {"content": "x", "kind": "rumour"}])
    assert hive.List()["memories"] == []
    backups = "Backups run at 02:00 UTC."
    results = hive.RememberBatch(memories=[{"content": FIX}, {"content": backups}, {"content": FIX}])["results"]
    assert [result["duplicate"] for result in results] == [False, False, True]
    answers = hive.RecallBatch(requests=[{"q": "When do backups run?"}, {"q": QUESTION}])["results"]
    assert [contents(answer)[0] for answer in answers] == [backups, FIX]


def test_a_request_id_makes_a_retry_harmless(hive):
    first, again = (hive.Remember(content=FIX, requestId="write") for _ in range(2))
    assert (again["memory"]["id"], again["duplicate"]) == (first["memory"]["id"], False)
    assert [hive.Forget(id=first["memory"]["id"], requestId="forget")["forgotten"] for _ in range(2)] == [1, 1]


def test_lists_are_filtered_and_paged(hive):
    kinds = ["error", "context", "command"] * 3
    hive.RememberBatch(memories=[{"content": f"Note {n}.", "kind": kind} for n, kind in enumerate(kinds)])
    filters = {"kinds": ["error", "command"], "pageSize": 4, "startTime": "2020-01-01T00:00:00+01:00"}
    first = hive.List(**filters)
    second = hive.List(**filters, pageToken=first["nextPageToken"])
    assert contents(first) + contents(second) == [f"Note {n}." for n in (8, 6, 5, 3, 2, 0)]
    assert second["nextPageToken"] == ""


def test_a_memory_is_updated_and_then_forgotten_with_its_history(hive):
    stored = hive.store("The queue is on mq-01.", agent="mq", ttl="3600s")
    changed = hive.Update(id=stored, content="The queue is on mq-02.")
    assert (changed["id"], changed["agent"], "expireTime" in changed) == (stored, "mq", True)
    assert contents(hive.History(id=stored)) == ["The queue is on mq-02.", "The queue is on mq-01."]
    assert "expireTime" not in hive.Update(id=stored, updateMask="expireTime")
    assert hive.Update(id=stored, agent="")["agent"] == ""
    hive.Forget(id=stored)
    with refused("NOT_FOUND"):
        hive.Get(id=stored)
    assert hive.Export()["memories"] == []


def test_a_superseded_memory_cannot_be_changed(hive):
    old = hive.store("The queue is on mq-01.", key="queue")
    new = hive.store("The queue is on mq-02.", key="queue")
    assert hive.Get(id=old)["supersededBy"] == new
    with refused("FAILED_PRECONDITION"):
        hive.Update(id=old, importance=3)


def test_forgetting_many_needs_a_filter_and_has_a_dry_run(hive):
    hive.RememberBatch(memories=[{"content": f"About {agent}.", "agent": agent} for agent in "ab"])
    with refused("INVALID_ARGUMENT", "filter"):
        hive.ForgetMany()
    assert [hive.ForgetMany(agent="a", dryRun=dry)["forgotten"] for dry in (True, False, False)] == [1, 1, 0]
    assert contents(hive.List()) == ["About b."]


def test_a_users_memories_are_listed_recalled_exported_and_erased_apart(hive):
    ticket = {"ticket [7]": "a&b=é"}
    policy = hive.store("Refunds take five days.")
    ada = hive.store("Wants refunds as store credit.", user="ada", kind="preference", metadata=ticket)
    hive.store("Wants refunds to the card.", sourceRef="bo")
    assert hive.AssignUser(sourceRef="bo", user="bo") == {"moved": 1}
    assert ada not in hive.Recall(q="refunds")["memoryIds"]
    assert set(hive.Recall(q="refunds", user="ada")["memoryIds"]) == {policy, ada}
    assert hive.List(metadata=ticket)["memories"] == hive.Export(user="ada")["memories"] == [hive.Get(id=ada)]
    assert (hive.List(count=True, pageSize=1)["totalSize"], hive.GetStats()["users"]) == (3, {"ada": 1, "bo": 1})
    token = hive.ForgetMany(user="ada", dryRun=True)["previewToken"]
    assert hive.ForgetMany(user="ada", previewToken=token)["forgotten"] == 1
    [event] = hive.ListAuditEvents(action="forget")["events"]
    assert (event["count"], event["detail"], event["keyId"]) == (1, "user", hive.GetStatus()["key"]["id"])


def test_a_change_can_be_held_to_the_version_that_was_read(hive):
    old, stored = hive.store("The queue is on mq-01."), hive.store("The queue has moved from mq-01 to mq-02.")
    assert [[each["id"] for each in hive.ListLinks(id=old)[side]] for side in ("earlier", "later")] == [[], [stored]]
    read = hive.Supersede(id=stored, supersedes=old)["updateTime"]
    changed = hive.Update(id=stored, importance=7, expectedUpdateTime=read)["updateTime"]
    with refused("FAILED_PRECONDITION", "changed"):
        hive.Forget(id=stored, expectedUpdateTime=read)
    assert hive.Forget(id=stored, expectedUpdateTime=changed)["forgotten"] == 2


def test_a_bound_key_writes_under_its_names(hive, operator):
    bindings = {"user": "ada", "agent": "bot", "sourceRef": "shop"}
    owner = hive.using(operator.CreateOwnerKey(name=hive.GetStatus()["org"])["apiKey"])
    made = owner.CreateKey(role="contributor", maxImportance=6, ttl="600s", **bindings)
    memory = hive.using(made["apiKey"]).Remember(content=FIX)["memory"]
    assert memory == memory | bindings | {"writtenBy": made["key"]["id"]}
    assert made["key"] == made["key"] | bindings | {"maxImportance": 6} and "expireTime" in made["key"]


def test_a_handoff_is_resumed(hive):
    first = hive.store("Step 1 is done.", sourceRef="job")
    handoff = hive.store("Go on from step 2.", kind="handoff", sourceRef="job")
    second = hive.store("Step 2 is done.", sourceRef="job")
    assert hive.ResumeHandoff(sourceRef="job", budget=500)["memoryIds"] == [handoff, first, second]


def test_an_export_imports_into_another_organisation(hive, operator):
    hive.store("The queue is on mq-01.", key="queue")
    hive.store("The queue is on mq-02.", key="queue")
    exported, other = hive.Export()["memories"], operator.new_org()
    assert other.Import(memories=exported)["imported"] == 2
    assert other.Export()["memories"] == exported


def test_what_is_pruned_can_be_restored(hive):
    stored = hive.store(FIX, importance=2)
    assert hive.UpdateSettings(minImportance=3, lowDays=0) == hive.GetSettings()
    assert (hive.GetSettings()["lowDays"], hive.GetSettings()["mediumDays"]) == (0, 365)
    assert [hive.Prune(dryRun=dry)["reasons"] for dry in (True, False)] == [{"unimportant": 1}] * 2
    assert (hive.GetStats()["pruned"], hive.Recall(q=QUESTION)["memoryIds"]) == (1, [])
    assert hive.Restore(id=stored)["state"] == "current"
    assert hive.Recall(q=QUESTION)["memoryIds"] == [stored]
    assert hive.ClearCache()["cleared"] > 0 == hive.GetStats()["cachedEmbeddings"]


def test_a_transcript_is_ingested(hive):
    messages = [
        {"role": "user", "content": "Remember that the staging database listens on port 6543.", "name": None},
        {"role": "assistant", "content": [{"type": "text", "text": "Noted."}]},
    ]
    proposed = hive.IngestSession(session="run-1", messages=messages, dryRun=True)
    assert "6543" in contents(proposed)[0] and hive.List()["memories"] == []
    hive.IngestSession(session="run-1", messages=messages)
    assert contents(hive.List(session="run-1")) == contents(proposed)


def test_a_vault_joins_the_context_of_its_agents(operator, library):
    hive = operator.new_org("librarians")
    vault = hive.AddVault(kind="folder", reference=str(library))["vault"]
    assert "kubectl drain" in hive.PreviewVault(id=vault["id"])["text"]
    assert hive.RetargetVault(id=vault["id"], agents=["ops"])["vault"] == hive.ListVaults()["vaults"][0]
    assert "kubectl drain" in hive.BuildContext(q="Reboot a node.", agent="ops")["payload"]
    assert hive.BuildContext(q="Reboot a node.")["payload"] == ""
    hive.RemoveVault(id=vault["id"])
    assert (hive.ListVaults()["vaults"], len(hive.ListVaultEvents()["events"])) == ([], 3)
    operator.DeleteOrg(name="librarians")
    with refused("UNAUTHENTICATED"):
        hive.GetStatus()


def test_a_workspace_is_joined_and_left(hive, operator, relay, monkeypatch):
    monkeypatch.setattr(operations, "JOIN_WAIT_S", 0)
    guest, name = operator.new_org(), "guest 1/é"
    assert hive.CreateWorkspace(name="ops", relay=relay.url, relayKey=relay.key)["role"] == "owner"
    invited = hive.InviteMember(role="viewer", ttl="3600s")
    assert hive.GetWorkspace()["invites"] == [invited["invite"]]
    joiner = guest.JoinWorkspace(code=invited["code"], memberName=name)["memberId"]
    states = [each.SyncWorkspace() for each in (guest, hive, guest)]
    assert states[1]["members"] == states[2]["members"] and states[2]["members"][1]["name"] == name
    assert hive.RemoveMember(member=joiner)["keyVersion"] == 2
    assert (guest.SyncWorkspace()["state"], guest.LeaveWorkspace()["memberId"]) == ("removed", joiner)
    hive.LeaveWorkspace()
    with refused("NOT_FOUND", "no workspace"):
        hive.GetWorkspace()


def test_a_key_has_its_role_until_it_is_revoked(hive):
    made = hive.CreateKey(role="viewer", name="dashboard")
    viewer = hive.using(made["apiKey"])
    assert viewer.GetStatus()["key"] == made["key"] == hive.ListKeys()["keys"][-1]
    with refused("PERMISSION_DENIED", "contributor"):
        viewer.store(FIX)
    with refused("PERMISSION_DENIED"):
        hive.ListOrgs()
    assert "revokeTime" in hive.RevokeKey(id=made["key"]["id"])
    with refused("UNAUTHENTICATED"):
        viewer.Recall(q=QUESTION)


@pytest.mark.parametrize("key", ["", "not-a-key"])
def test_no_operation_is_open(operator, key):
    for name, operation in OPERATIONS.items():
        with refused("UNAUTHENTICATED"):
            operator.call(name, key, dict.fromkeys(re.findall(r"{(\w+)}", operation.route), "x"))


def test_nothing_crosses_organisations(hive, operator):
    stored, other = hive.store(FIX), operator.new_org()
    assert other.Recall(q=QUESTION)["memoryIds"] == other.List()["memories"] == []
    for call in (other.Get, other.History, other.Forget, other.Restore, partial(other.Update, importance=1)):
        with refused("NOT_FOUND"):
            call(id=stored)
    assert hive.Get(id=stored)["importance"] == 5


def test_a_spent_allowance_stops_writes_and_not_reads(hive, operator):
    name = hive.GetStatus()["org"]
    assert operator.SetAllowance(name=name, monthlyAllowance=1) in operator.ListOrgs()["orgs"]
    stored = hive.store(FIX)
    with refused("RESOURCE_EXHAUSTED", r"\d{4}-\d\d-01"):
        hive.store("One too many.")
    assert hive.Recall(q=QUESTION)["memoryIds"] == [stored]
    assert "monthlyAllowance" not in operator.SetAllowance(name=name)


def test_the_operator_backs_up_and_compacts(operator, tmp_path):
    backup = operator.Backup(path=str(tmp_path / "copy.duckdb"))
    assert int(backup["sizeBytes"]) == (tmp_path / "copy.duckdb").stat().st_size
    assert int(operator.Compact()["bytesAfter"]) > 0


@pytest.mark.parametrize(
    ("name", "fields", "field"),
    [
        ("Remember", {"content": ""}, "content"),
        ("Remember", {"content": "x" * 40_000}, "content"),
        ("Remember", {"content": "x", "kind": "rumour"}, "kind"),
        ("Remember", {"content": "x", "importance": 0}, "importance"),
        ("Recall", {"q": "x", "scope": "world"}, "scope"),
        ("Recall", {"q": "x", "budget": -1}, "budget"),
        ("List", {"state": "lost"}, "state"),
    ],
)
def test_bad_input_is_refused_by_name(operator, name, fields, field):
    with refused("INVALID_ARGUMENT", field):
        operator.call(name, operator.key, fields)
