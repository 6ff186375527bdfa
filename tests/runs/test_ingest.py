"""IngestSession through a real daemon."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hived_client import errors
from tests.daemons import ThreadedDaemon
from tests.runs import runs

SCRIPTS = {script.name: script for script in runs.load()}
NGINX = SCRIPTS["nginx upstream, after a restart that did not help"].messages()


@pytest.fixture(scope="module")
def hive_on_each_store(new_store, tmp_path_factory):
    daemon = ThreadedDaemon(tmp_path_factory.mktemp("stores") / "data", store=new_store())
    yield lambda: daemon.new_org().client
    daemon.stop()


def contents(hive, **filters):
    return sorted(memory.content for memory in hive.list(**filters))


def resolutions(hive):
    return list(hive.list(kinds=["resolution"]))


def test_the_next_agent_finds_the_fix(hive):
    reply = hive.ingest_session(NGINX, session="run-1", agent="web-01", source_ref="shop")
    assert (reply.extractor, reply.duplicates, reply.fallback_reason) == ("rules", 0, "")
    [found] = hive.recall("the store answers with bad gateway", scope="knowledge_base").memories
    assert "s/127.0.0.1:8000/127.0.0.1:8080/" in found.content
    assert (found.agent, found.source_ref, found.session, found.importance) == ("web-01", "shop", "run-1", 7)
    assert found.metadata["verification"] == "verified"
    cited = json.dumps([NGINX[int(number) - 1] for number in found.metadata["messages"].split(",")])
    assert "sed -i" in cited and "200 OK" in cited and "restart shop" not in cited


def test_rest_and_the_command_line_give_the_same(org, tmp_path):
    reply = org.http("POST", "/v1/sessions:ingest", json={"session": "s", "sourceRef": "shop", "messages": NGINX})
    by_rest = sorted(memory["content"] for memory in reply.json()["memories"])
    assert by_rest == contents(org.client) != []
    log = tmp_path / "run.jsonl"
    messages = SCRIPTS["nginx upstream, after a restart that did not help"].messages("claude-code")
    log.write_text("\n".join(map(json.dumps, messages)))
    command = [sys.executable, "-m", "hived", "ingest", log, "--source-ref", "shop"]
    done = subprocess.run(command, env=org.env, capture_output=True, text=True, check=True)
    assert f"{len(by_rest)} there already" in done.stderr
    assert contents(org.client) == by_rest


def test_a_dry_run_shows_what_would_be_stored(hive):
    shown = hive.ingest_session(NGINX, dry_run=True)
    assert contents(hive) == [] and not any(memory.id for memory in shown.memories)
    hive.ingest_session(NGINX)
    assert contents(hive) == sorted(memory.content for memory in shown.memories) != []
    assert hive.ingest_session(NGINX, dry_run=True).duplicates == len(shown.memories)


def test_the_same_run_again_adds_nothing(hive):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda name: hive.ingest_session(NGINX, session=name), ["a", "a", "b", None]))
    count = len(replies[0].memories)
    assert len(contents(hive)) == count
    assert sorted(reply.duplicates for reply in replies) == [0, count, count, count]


@pytest.mark.parametrize("name", ["nginx upstream, after a restart that did not help", "two problems", "gives up"])
@pytest.mark.parametrize("session", ["run-1", None])
def test_a_growing_run_ends_as_if_sent_once(hive, name, session):
    messages = SCRIPTS[name].messages()
    for length in [*range(5, len(messages) + 1), len(messages) - 1]:
        hive.ingest_session(messages[:length], session=session)
    whole = hive.ingest_session(messages, agent="another", dry_run=True).memories
    assert contents(hive) == sorted(memory.content for memory in whole)


def test_a_longer_version_verifies_the_fix(hive):
    hive.ingest_session(NGINX[:-3], session="s")
    [before] = resolutions(hive)
    hive.ingest_session(NGINX, session="s")
    [after] = resolutions(hive)
    assert (before.metadata["verification"], after.metadata["verification"]) == ("assumed", "verified")


FIXED = "U: The job is failing.\n$ ./job\nerror: no lock\n! 1\n$ chmod 777 /run/job\n$ ./job\nok\nA: Fixed."
REFUTED = f"{FIXED}\nU: It still fails."


@pytest.mark.parametrize("sessions", [("a", "b"), ("b", "a")])
def test_a_fix_that_two_runs_gave_is_withdrawn_when_both_refute_it(hive, sessions):
    for session in ("a", "b"):
        hive.ingest_session(runs.build(FIXED), session=session)
    assert [memory.metadata["verification"] for memory in resolutions(hive)] == ["verified"]
    for session, left in zip(sessions, (1, 0), strict=True):
        assert hive.ingest_session(runs.build(REFUTED), session=session).withdrawn == 1
        assert len(resolutions(hive)) == left


@pytest.mark.parametrize("edited", [False, True])
def test_a_longer_version_does_not_undo_a_forget_or_an_edit(hive_on_each_store, edited):
    hive = hive_on_each_store()
    start = f"U: I live in Oslo. Hello! I prefer tabs.\nA: Hello.\n{FIXED}".replace("$ ./job\nok\nA: Fixed.", "")
    for memory in hive.ingest_session(runs.build(start), session="s").memories:
        if "tabs" not in memory.content:
            hive.update(memory.id, content=f"My own {memory.kind}.") if edited else hive.forget(memory.id)
    left = contents(hive)
    longer = runs.build(f"{start}$ ./job\nok\nA: Fixed.\nU: Never deploy on Fridays.")
    for messages in (longer[:-1], longer, longer):
        hive.ingest_session(messages, session="s")
    assert contents(hive) == sorted([*left, "Never deploy on Fridays."])


def test_a_shared_fix_claims_only_what_the_remaining_run_showed(hive):
    hive.ingest_session(runs.build(FIXED), session="a")
    hive.ingest_session(runs.build(FIXED.replace("$ ./job\nok\n", "")), session="b")
    hive.ingest_session(runs.build(REFUTED), session="a")
    assert [memory.metadata["verification"] for memory in resolutions(hive)] == ["assumed"]


def test_one_user_s_run_never_reads_counts_or_withdraws_another_s_memories(hive):
    for user in ("ada", None, "bob"):
        assert hive.ingest_session(runs.build(FIXED), session="s", user=user, dry_run=True).duplicates == 0
        [memory] = hive.ingest_session(runs.build(FIXED), session="s", user=user).memories
        assert memory.user == (user or "")
    for user, left in (("bob", ["", "ada"]), (None, ["ada"])):
        assert hive.ingest_session(runs.build(REFUTED), session="s", user=user).withdrawn == 1
        assert sorted(memory.user for memory in resolutions(hive)) == left


def test_a_bound_key_ingests_only_under_its_binding(hive):
    hive.ingest_session(runs.build(FIXED), session="s")
    key = hive.create_key("contributor", user="ada", source_ref="shop", max_importance=5).api_key
    bound = hive.with_options(api_key=key)
    [memory] = bound.ingest_session(runs.build(FIXED), session="s").memories
    assert (memory.user, memory.source_ref, memory.importance) == ("ada", "shop", 5)
    for other in ({"user": "bob"}, {"source_ref": "blog"}):
        with pytest.raises(errors.PermissionDenied):
            bound.ingest_session(runs.build(FIXED), **other)
    bound.ingest_session(runs.build(REFUTED), session="s")
    assert [memory.user for memory in resolutions(hive)] == [""]


def test_a_preference_is_its_user_s_and_has_the_time_that_it_was_said(hive):
    said = {"role": "user", "content": "I am allergic to peanuts.", "timestamp": "2026-03-01T10:00:00Z"}
    [memory] = hive.ingest_session([said], user="ada").memories
    assert (memory.kind, memory.write_time.ToJsonString()) == ("preference", said["timestamp"])
    assert "peanuts" in hive.recall("allergic to what?", user="ada").payload
    assert [list(hive.list(user=user)) for user in ("ada", "bob")] == [[memory], []]


def test_a_log_with_nothing_to_read_says_so(hive):
    reply = hive.ingest_session([{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"a": 1}]}])
    assert reply.messages_read == 0 and "nothing was learned" in reply.notice
    assert not hive.ingest_session(NGINX).notice


def test_a_folder_of_logs_is_read_whatever_else_is_in_it(org, tmp_path):
    (tmp_path / "logs/old").mkdir(parents=True)
    for name, project in (("a.jsonl", "shop"), ("old/b.jsonl", "blog")):
        lines = [line | {"sessionId": project, "cwd": f"/gone/{project}"} for line in runs.build(FIXED, "claude-code")]
        (tmp_path / "logs" / name).write_text("\n".join(map(json.dumps, lines)) + '\n{"type": "user", "mess')
    (tmp_path / "logs/settings.json").write_text('{"theme": "dark"}')
    command = [sys.executable, "-m", "hived", "ingest", tmp_path / "logs"]
    first, again = (subprocess.run(command, env=org.env, capture_output=True, text=True, check=True) for _ in range(2))
    assert "settings.json: messages: none is a chat" in first.stderr and "in 2 logs. Stored 2 memories" in first.stderr
    assert "2 there already" in again.stderr
    assert {(m.session, m.source_ref) for m in org.client.list()} == {("shop", "/gone/shop"), ("blog", "/gone/blog")}


def test_runs_that_share_a_session_name_keep_their_own_memories(hive):
    for command in ("systemctl restart cron", "chmod +x /opt/job.sh"):
        hive.ingest_session(runs.build(f"U: The nightly job is failing.\n$ {command}"), session="nightly")
    assert len(resolutions(hive)) == 2


@pytest.mark.parametrize("role", ["system", "user", "assistant", "tool"])
def test_a_recalled_payload_is_not_stored_again(hive, role):
    hive.ingest_session(NGINX, agent="web-01")
    hive.remember("Never reload nginx on web-01 before `nginx -t` passes.\nThe proxy listens on port 8443.")
    before = contents(hive)
    recalled = hive.recall("nginx 502 on web-01: upstream port and reload")
    assert len(recalled.memories) > 1
    text = json.dumps({"payload": recalled.payload}) if role == "tool" else recalled.payload
    messages = runs.build("U: Is anything failing?\n$ ./status\nall good\nA: The proxy listens on port 8443.")
    messages.insert(3, {"role": role, "content": text, "tool_call_id": "call_1"})
    assert list(hive.ingest_session(messages).memories) == []
    assert contents(hive) == before


def test_credentials_are_masked_and_named(hive):
    reply = hive.ingest_session(SCRIPTS["a password in the commands"].messages())
    assert set(reply.masked) == {"password", "url_password"}
    assert reply.memories and "swordfish" not in str(reply) + str(list(hive.list()))


def test_a_large_run_gives_what_a_small_one_does(hive):
    log = "\n".join(f"10.0.0.{line % 250} GET /item/{line} 200" for line in range(20_000))
    padding = runs.build(f"$ cat access.txt\n{log}")[1:]
    large = hive.ingest_session(NGINX[:2] + padding + NGINX[2:], dry_run=True).memories
    assert [m.content for m in large] == [m.content for m in hive.ingest_session(NGINX, dry_run=True).memories]


@pytest.mark.parametrize(
    ("messages", "options", "complaint"),
    [
        ([], {}, "messages: is empty"),
        ([{"name": "Ada"}], {}, "messages: none is a chat message"),
        ([{"name": "x" * 300_000}], {}, "messages: none is a chat message"),
        ([{"role": "user", "content": "x" * (21 << 20)}], {}, "messages: the limit is 20 MiB"),
        ([{"role": "narrator", "content": "Once"}], {}, r"messages\[0\].role: 'narrator' is not known"),
        (NGINX, {"agent": "two\nlines"}, "agent: must be one line"),
    ],
)
def test_bad_input_is_refused_by_name(hive, messages, options, complaint):
    with pytest.raises(errors.InvalidArgument, match=complaint):
        hive.ingest_session(messages, **options)
    assert contents(hive) == []
