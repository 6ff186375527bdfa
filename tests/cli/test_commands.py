import json
import socket
import subprocess
import sys

import pytest

NGINX = "nginx returned 502 until php-fpm was restarted"


def test_a_payload_is_alone_on_standard_output(hived):
    id = hived.out("remember", "-k", "resolution", "-a", "web-01", "--verified", "-m", "ticket=a=b", input=NGINX + "\n")
    stored = hived.json("get", id)
    assert (stored["content"], stored["metadata"]) == (NGINX, {"verification": "verified", "ticket": "a=b"})
    reply = hived.json("recall", "why does nginx give 502?")
    explained = hived("recall", "--explain", input=b"\xff why does nginx give 502?")
    assert reply["memoryIds"] == [id] and explained.stdout.strip() == reply["payload"].strip()
    assert id in explained.stderr
    empty = hived("recall", "how long does sourdough rise?")
    assert empty.stdout == "" and "No memory" in empty.stderr
    assert NGINX in hived.out("context", "why does nginx give 502?")


def test_resume_prints_the_handoff(hived):
    hived("remember", "orders is next", "--kind", "handoff", "--source-ref", "migration")
    assert "orders is next" in hived.out("resume", "migration")


def test_stored_text_cannot_drive_the_terminal(hived):
    content = "deploy \x1b]0;title\x07 \x9b31m \u202e [bold]failed[/bold]\rover"
    id = hived.out("remember", content, "-m", f"note={content}")
    for command in (["get", id], ["list"], ["history", id], ["recall", "deploy failed"], ["get", id, "--json"]):
        shown = hived.out(*command)
        assert "[bold]failed" in shown and not set(shown) & set("\x1b\x07\x9b\u202e\r")
    assert hived.json("get", id)["content"] == content


def test_update_changes_only_what_is_given(hived):
    id = hived.out("remember", "port 80", "-a", "web", "-i", 7, "--ttl", "2h", "-m", "a=1")
    changed = hived.json("update", id, "-c", "-", "--verified", "--clear", "expiry", input="port 81")
    assert (changed["agent"], changed["importance"]) == ("web", 7) and "expireTime" not in changed
    assert changed["metadata"] == {"a": "1", "verification": "verified"}
    assert [version["content"] for version in hived.json("history", id)["memories"]] == ["port 81", "port 80"]
    assert hived.json("update", id, "--clear", "metadata", "-m", "b=2")["metadata"] == {"b": "2"}
    hived("update", id, code=2)


def test_list_filters_and_says_when_there_is_more(hived):
    hived("remember", "old", "--created", "2020-01-01")
    hived("remember", "new", "-k", "error")
    assert hived.contents("--since", "1d") == hived.contents("-k", "error") == ["new"]
    assert hived.contents("--until", "2021-01-01") == ["old"]
    assert "--all" in hived("list", "-n", 1).stderr
    assert hived("list", "-n", 2).stderr == ""
    assert "could be" in hived("list", "--since", "01/02/2024", code=2).stderr


def test_forget_removes_no_more_than_was_meant(hived):
    first, _, _ = (hived.out("remember", agent, "-a", agent) for agent in "abc")
    hived("forget", code=2)
    hived("forget", "--agent", "", "--kind", "learning", code=2)
    hived("forget", first, "0b9f4c1e-7c1d-4f5e-9d55-0d6f0c1b2a33", code=3)
    hived("forget", first, "--dry-run")
    assert hived.json("forget", "--agent", "b", "--dry-run")["forgotten"] == 1
    assert hived.contents() == ["c", "b", "a"]
    hived("forget", "--agent", "b")
    hived("forget", first)
    assert hived.contents() == ["c"]


def test_forget_takes_several_versions_of_one_memory(hived):
    ids = [hived.out("remember", f"port {port}", "--key", "port") for port in (80, 81, 82)]
    assert hived.json("forget", *reversed(ids)) == {"forgotten": 3}


def test_prune_and_restore(hived):
    id = hived.out("remember", "trivia", "-i", 1)
    assert hived.json("settings", "--min-importance", 2, "--low-days", 0)["lowDays"] == 0
    assert "Would prune 1 memory; 1 unimportant" in hived.out("prune", "--dry-run")
    hived("prune")
    assert hived.contents() == [] and hived.contents("--state", "pruned") == ["trivia"]
    hived("restore", id)
    assert "learning 1" in hived.out("stats")
    assert "neither" in hived("restore", "missing.backup", code=2).stderr


def test_keys_and_exit_codes(hived):
    viewer = hived.out("keys", "create", "--role", "viewer", "--name", "ci")
    hived("remember", "x", HIVED_API_KEY=viewer, code=4)
    owner, made = hived.json("keys", "list")["keys"]
    assert made["id"] in hived.out("status", HIVED_API_KEY=viewer)
    hived("keys", "revoke", made["id"])
    hived("list", HIVED_API_KEY=viewer, code=4)
    hived("keys", "revoke", owner["id"], code=7)
    assert "kind" in hived("remember", "x", "-k", "rumour", code=2).stderr
    assert hived.out("cache", "clear").startswith("Cleared")


def test_organisations_and_allowances(operator):
    key = operator.out("orgs", "create", "cli-acme", "--allowance", 1)
    operator("remember", "one", HIVED_API_KEY=key)
    operator("remember", "two", HIVED_API_KEY=key, code=6)
    operator("orgs", "allowance", "cli-acme", "none")
    operator("remember", "two", HIVED_API_KEY=key)
    operator("orgs", "delete", "cli-acme", input="", code=1)
    assert "cli-acme" in operator.out("orgs", "list")
    operator("orgs", "delete", "cli-acme", "--yes")
    assert "cli-acme" not in operator.out("orgs", "list")


def test_ingest(hived):
    run = json.dumps(
        {"agent": "ci", "messages": [{"role": "user", "content": "Remember that staging uses port 8443."}]}
    )
    assert "8443" in hived.out("ingest", "-", "--dry-run", input=run) and hived.contents() == []
    hived("ingest", "-", input=run)
    assert any("8443" in content for content in hived.contents("--agent", "ci"))


def test_a_dead_daemon_is_one_line_and_code_5(bare):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        failed = bare("stats", "--grpc", f"127.0.0.1:{held.getsockname()[1]}", "--timeout", 0.1, code=5)
    assert len(failed.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--grpc", "nowhere"], "--grpc"), (["--threads", "0"], "HIVED_THREADS"), (["--tls-key", "k"], "--tls-cert")],
)
def test_a_bad_setting_is_one_line(bare, flags, message):
    (line,) = bare("serve", *flags, code=2).stderr.splitlines()
    assert message in line


def test_secrets_have_no_flag(bare):
    help = bare.out("serve", "--help")
    assert "--vault-root" in help and "HIVED_VAULT_TOKENS" in help and "--vault-tokens" not in help


def test_listing_every_command_loads_nothing_heavy():
    script = "import sys; from hived.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "Store a memory" in output
    assert not {"numpy", "pydantic", "duckdb", "onnxruntime", "markdown_it"} & set(output.splitlines()[-1].split())
