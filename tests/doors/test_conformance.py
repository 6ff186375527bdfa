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
from tests.doors.adapters import DOORS, Refused
from tests.workspaces.relays import Relay

DOCUMENT = json.loads((files("hived.server") / "openapi.json").read_text())
DESCRIBED = {each["operationId"]: each for verbs in DOCUMENT["paths"].values() for each in verbs.values()}

FIX = "nginx answered 502 because php-fpm had run out of workers. Raising pm.max_children to 40 fixed it."
QUESTION = "How do I fix 502 errors from nginx?"


class Door:
    """`door.Recall(q=...)` makes the call with this door's key."""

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
        return Door(self.call, key)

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


@pytest.fixture(scope="module", params=DOORS)
def operator(request, own_daemon):
    with DOORS[request.param](own_daemon) as call:
        yield Door(call, own_daemon.operator.key)


@pytest.fixture
def door(operator):
    return operator.new_org()


def test_the_suite_calls_every_operation():
    assert set(OPERATIONS) <= set(re.findall(r"\.([A-Z]\w+)\(", Path(__file__).read_text()))


def test_a_memory_is_recalled_by_a_reworded_question_and_by_no_other(door):
    stored = door.store(FIX, kind="resolution", sourceRef="shop", metadata={"verification": "verified"})
    reply = door.Recall(q=QUESTION, sourceRef="shop", budget=1500, explain=True)
    assert reply["memoryIds"] == [stored] == [each["id"] for each in reply["explanation"]["candidates"]]
    assert FIX in reply["payload"] and "verified" in reply["payload"]
    assert 0 < reply["tokens"] <= 1500 and reply["memories"][0]["score"] > 0
    for request, reason in [
        ({"q": "What is a good recipe for banana bread?"}, "nothing_relevant"),
        ({"q": QUESTION, "sourceRef": "blog"}, "nothing_relevant"),
        ({"q": QUESTION, "budget": 5}, "budget_too_small"),
    ]:
        empty = door.Recall(**request)
        assert (empty["payload"], empty["memoryIds"], empty["emptyReason"]) == ("", [], reason)


def test_every_field_comes_back_as_it_went(door):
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
    memory = door.Get(id=door.store(**fields, createTime="2024-03-01T09:00:00+09:00"))
    assert memory == memory | fields | {"createTime": "2024-03-01T00:00:00Z", "state": "current"}
    assert door.List(agent=fields["agent"], contains="数据库")["memories"] == [memory]


def test_batches_keep_their_order_and_are_all_or_nothing(door):
    with refused("INVALID_ARGUMENT", "kind"):
        door.RememberBatch(memories=[{"content": FIX}, {"content": "x", "kind": "rumour"}])
    assert door.List()["memories"] == []
    backups = "Backups run at 02:00 UTC."
    results = door.RememberBatch(memories=[{"content": FIX}, {"content": backups}, {"content": FIX}])["results"]
    assert [result["duplicate"] for result in results] == [False, False, True]
    answers = door.RecallBatch(requests=[{"q": "When do backups run?"}, {"q": QUESTION}])["results"]
    assert [contents(answer)[0] for answer in answers] == [backups, FIX]


def test_a_request_id_makes_a_retry_harmless(door):
    first, again = (door.Remember(content=FIX, requestId="write") for _ in range(2))
    assert (again["memory"]["id"], again["duplicate"]) == (first["memory"]["id"], False)
    assert [door.Forget(id=first["memory"]["id"], requestId="forget")["forgotten"] for _ in range(2)] == [1, 1]


def test_lists_are_filtered_and_paged(door):
    kinds = ["error", "context", "command"] * 3
    door.RememberBatch(memories=[{"content": f"Note {n}.", "kind": kind} for n, kind in enumerate(kinds)])
    filters = {"kinds": ["error", "command"], "pageSize": 4, "startTime": "2020-01-01T00:00:00+01:00"}
    first = door.List(**filters)
    second = door.List(**filters, pageToken=first["nextPageToken"])
    assert contents(first) + contents(second) == [f"Note {n}." for n in (8, 6, 5, 3, 2, 0)]
    assert second["nextPageToken"] == ""


def test_a_memory_is_updated_and_then_forgotten_with_its_history(door):
    stored = door.store("The queue is on mq-01.", agent="mq", ttl="3600s")
    changed = door.Update(id=stored, content="The queue is on mq-02.")
    assert (changed["id"], changed["agent"], "expireTime" in changed) == (stored, "mq", True)
    assert contents(door.History(id=stored)) == ["The queue is on mq-02.", "The queue is on mq-01."]
    assert "expireTime" not in door.Update(id=stored, updateMask="expireTime")
    assert door.Update(id=stored, agent="")["agent"] == ""
    door.Forget(id=stored)
    with refused("NOT_FOUND"):
        door.Get(id=stored)
    assert door.Export()["memories"] == []


def test_a_superseded_memory_cannot_be_changed(door):
    old = door.store("The queue is on mq-01.", key="queue")
    new = door.store("The queue is on mq-02.", key="queue")
    assert door.Get(id=old)["supersededBy"] == new
    with refused("FAILED_PRECONDITION"):
        door.Update(id=old, importance=3)


def test_forgetting_many_needs_a_filter_and_has_a_dry_run(door):
    door.RememberBatch(memories=[{"content": f"About {agent}.", "agent": agent} for agent in "ab"])
    with refused("INVALID_ARGUMENT", "filter"):
        door.ForgetMany()
    assert [door.ForgetMany(agent="a", dryRun=dry)["forgotten"] for dry in (True, False, False)] == [1, 1, 0]
    assert contents(door.List()) == ["About b."]


def test_a_users_memories_are_listed_recalled_exported_and_erased_apart(door):
    ticket = {"ticket [7]": "a&b=é"}
    policy = door.store("Refunds take five days.")
    ada = door.store("Wants refunds as store credit.", user="ada", kind="preference", metadata=ticket)
    door.store("Wants refunds to the card.", sourceRef="bo")
    assert door.AssignUser(sourceRef="bo", user="bo") == {"moved": 1}
    assert ada not in door.Recall(q="refunds")["memoryIds"]
    assert set(door.Recall(q="refunds", user="ada")["memoryIds"]) == {policy, ada}
    assert door.List(metadata=ticket)["memories"] == door.Export(user="ada")["memories"] == [door.Get(id=ada)]
    assert (door.List(count=True, pageSize=1)["totalSize"], door.GetStats()["users"]) == (3, {"ada": 1, "bo": 1})
    token = door.ForgetMany(user="ada", dryRun=True)["previewToken"]
    assert door.ForgetMany(user="ada", previewToken=token)["forgotten"] == 1
    [event] = door.ListAuditEvents(action="forget")["events"]
    assert (event["count"], event["detail"], event["keyId"]) == (1, "user", door.GetStatus()["key"]["id"])


def test_a_change_can_be_held_to_the_version_that_was_read(door):
    old, stored = door.store("The queue is on mq-01."), door.store("The queue has moved from mq-01 to mq-02.")
    assert [[each["id"] for each in door.ListLinks(id=old)[side]] for side in ("earlier", "later")] == [[], [stored]]
    read = door.Supersede(id=stored, supersedes=old)["updateTime"]
    changed = door.Update(id=stored, importance=7, expectedUpdateTime=read)["updateTime"]
    with refused("FAILED_PRECONDITION", "changed"):
        door.Forget(id=stored, expectedUpdateTime=read)
    assert door.Forget(id=stored, expectedUpdateTime=changed)["forgotten"] == 2


def test_a_bound_key_writes_under_its_names(door, operator):
    bindings = {"user": "ada", "agent": "bot", "sourceRef": "shop"}
    owner = door.using(operator.CreateOwnerKey(name=door.GetStatus()["org"])["apiKey"])
    made = owner.CreateKey(role="contributor", maxImportance=6, ttl="600s", **bindings)
    memory = door.using(made["apiKey"]).Remember(content=FIX)["memory"]
    assert memory == memory | bindings | {"writtenBy": made["key"]["id"]}
    assert made["key"] == made["key"] | bindings | {"maxImportance": 6} and "expireTime" in made["key"]


def test_a_handoff_is_resumed(door):
    first = door.store("Step 1 is done.", sourceRef="job")
    handoff = door.store("Go on from step 2.", kind="handoff", sourceRef="job")
    second = door.store("Step 2 is done.", sourceRef="job")
    assert door.ResumeHandoff(sourceRef="job", budget=500)["memoryIds"] == [handoff, first, second]


def test_an_export_imports_into_another_organisation(door, operator):
    door.store("The queue is on mq-01.", key="queue")
    door.store("The queue is on mq-02.", key="queue")
    exported, other = door.Export()["memories"], operator.new_org()
    assert other.Import(memories=exported)["imported"] == 2
    assert other.Export()["memories"] == exported


def test_what_is_pruned_can_be_restored(door):
    stored = door.store(FIX, importance=2)
    assert door.UpdateSettings(minImportance=3, lowDays=0) == door.GetSettings()
    assert (door.GetSettings()["lowDays"], door.GetSettings()["mediumDays"]) == (0, 365)
    assert [door.Prune(dryRun=dry)["reasons"] for dry in (True, False)] == [{"unimportant": 1}] * 2
    assert (door.GetStats()["pruned"], door.Recall(q=QUESTION)["memoryIds"]) == (1, [])
    assert door.Restore(id=stored)["state"] == "current"
    assert door.Recall(q=QUESTION)["memoryIds"] == [stored]
    assert door.ClearCache()["cleared"] > 0 == door.GetStats()["cachedEmbeddings"]


def test_a_transcript_is_ingested(door):
    messages = [
        {"role": "user", "content": "Remember that the staging database listens on port 6543.", "name": None},
        {"role": "assistant", "content": [{"type": "text", "text": "Noted."}]},
    ]
    proposed = door.IngestSession(session="run-1", messages=messages, dryRun=True)
    assert "6543" in contents(proposed)[0] and door.List()["memories"] == []
    door.IngestSession(session="run-1", messages=messages)
    assert contents(door.List(session="run-1")) == contents(proposed)


def test_a_vault_joins_the_context_of_its_agents(operator, library):
    door = operator.new_org("librarians")
    vault = door.AddVault(kind="folder", reference=str(library))["vault"]
    assert "kubectl drain" in door.PreviewVault(id=vault["id"])["text"]
    assert door.RetargetVault(id=vault["id"], agents=["ops"])["vault"] == door.ListVaults()["vaults"][0]
    assert "kubectl drain" in door.BuildContext(q="Reboot a node.", agent="ops")["payload"]
    assert door.BuildContext(q="Reboot a node.")["payload"] == ""
    door.RemoveVault(id=vault["id"])
    assert (door.ListVaults()["vaults"], len(door.ListVaultEvents()["events"])) == ([], 3)
    operator.DeleteOrg(name="librarians")
    with refused("UNAUTHENTICATED"):
        door.GetStatus()


def test_a_workspace_is_joined_and_left(door, operator, relay, monkeypatch):
    monkeypatch.setattr(operations, "JOIN_WAIT_S", 0)
    guest, name = operator.new_org(), "guest 1/é"
    assert door.CreateWorkspace(name="ops", relay=relay.url, relayKey=relay.key)["role"] == "owner"
    invited = door.InviteMember(role="viewer", ttl="3600s")
    assert door.GetWorkspace()["invites"] == [invited["invite"]]
    joiner = guest.JoinWorkspace(code=invited["code"], memberName=name)["memberId"]
    states = [each.SyncWorkspace() for each in (guest, door, guest)]
    assert states[1]["members"] == states[2]["members"] and states[2]["members"][1]["name"] == name
    assert door.RemoveMember(member=joiner)["keyVersion"] == 2
    assert (guest.SyncWorkspace()["state"], guest.LeaveWorkspace()["memberId"]) == ("removed", joiner)
    door.LeaveWorkspace()
    with refused("NOT_FOUND", "no workspace"):
        door.GetWorkspace()


def test_a_key_has_its_role_until_it_is_revoked(door):
    made = door.CreateKey(role="viewer", name="dashboard")
    viewer = door.using(made["apiKey"])
    assert viewer.GetStatus()["key"] == made["key"] == door.ListKeys()["keys"][-1]
    with refused("PERMISSION_DENIED", "contributor"):
        viewer.store(FIX)
    with refused("PERMISSION_DENIED"):
        door.ListOrgs()
    assert "revokeTime" in door.RevokeKey(id=made["key"]["id"])
    with refused("UNAUTHENTICATED"):
        viewer.Recall(q=QUESTION)


@pytest.mark.parametrize("key", ["", "not-a-key"])
def test_no_operation_is_open(operator, key):
    for name, operation in OPERATIONS.items():
        with refused("UNAUTHENTICATED"):
            operator.call(name, key, dict.fromkeys(re.findall(r"{(\w+)}", operation.route), "x"))


def test_nothing_crosses_organisations(door, operator):
    stored, other = door.store(FIX), operator.new_org()
    assert other.Recall(q=QUESTION)["memoryIds"] == other.List()["memories"] == []
    for call in (other.Get, other.History, other.Forget, other.Restore, partial(other.Update, importance=1)):
        with refused("NOT_FOUND"):
            call(id=stored)
    assert door.Get(id=stored)["importance"] == 5


def test_a_spent_allowance_stops_writes_and_not_reads(door, operator):
    name = door.GetStatus()["org"]
    assert operator.SetAllowance(name=name, monthlyAllowance=1) in operator.ListOrgs()["orgs"]
    stored = door.store(FIX)
    with refused("RESOURCE_EXHAUSTED", r"\d{4}-\d\d-01"):
        door.store("One too many.")
    assert door.Recall(q=QUESTION)["memoryIds"] == [stored]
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
