"""A hook never breaks the agent, and never sends a key where it does not belong."""

import json
import socket
import sys

import pytest
import trustme

from hived.hooks import health, installing, outcomes
from hived.hooks.answering import time_zone
from hived.hooks.tools import TOOLS

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "../../x", "cwd": "/gone", "prompt": "the deploy port?"}


def answer(laptop, event, tool="claude-code", **env):
    done = laptop.hived("hook", tool, input=event if isinstance(event, str) else json.dumps(event), **env)
    assert not done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def silent():
    """A port that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_it_gives_up_on_a_slow_daemon_and_says_so_later(laptop, silent, monkeypatch):
    del laptop.env["HIVED_HOOK_TIMEOUT_S"]
    monkeypatch.delenv("HIVED_HOOK_TIMEOUT_S")
    installing.install("claude-code", {"HIVED_URL": url_of(silent), "HIVED_API_KEY": "k"})
    assert answer(laptop, PROMPT) == {}
    ((name, check),) = health.hook_checks().items()
    result, detail = check()
    assert (name, result) == ("claude-code hooks", "warn") and "No answer came within 0.75 s" in detail


@pytest.mark.parametrize("event", ["", "[]", "{", '{"hook_event_name": "Stop"}', {"hook_event_name": "sessionStart"}])
def test_a_strange_event_gets_an_empty_answer(laptop, event):
    assert answer(laptop, event) == {}


def test_an_unknown_tool_does_not_block_the_agent(laptop):
    assert "claude-code|codex" in laptop.hived("hook", "vim", input="{}", code=1).stderr


def test_a_home_that_cannot_be_written_breaks_nothing(laptop):
    (laptop.home / ".local").touch()
    assert answer(laptop, PROMPT) == {}


def test_a_wrong_key_is_reported_and_not_quoted(laptop, org):
    assert answer(laptop, PROMPT, HIVED_URL=org.daemon.url, HIVED_API_KEY="hv_not_a_key") == {}
    reason = outcomes.latest("claude-code")[1]["reason"]
    assert "key" in reason and "hv_not_a_key" not in reason


def test_a_huge_or_broken_prompt_is_still_answered(laptop, org):
    org.client.remember("The deploy port is 8443.", kind="context")
    event = PROMPT | {"prompt": "Which is the deploy port? \ud83d" + " " * 200_000}
    assert "8443" in answer(laptop, event, **org.env)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(("setting", "zone"), [(":Asia/Tokyo", "Asia/Tokyo"), ("CET-1CEST", ""), ("/etc/passwd", "")])
def test_only_a_time_zone_that_the_daemon_knows_is_sent(setting, zone, laptop, org, monkeypatch):
    monkeypatch.setenv("TZ", setting)
    assert time_zone() == zone
    answer(laptop, PROMPT, TZ=setting, **org.env)
    assert not outcomes.latest("claude-code")[1]


def test_a_saved_key_goes_only_to_its_own_daemon(laptop, org, silent):
    installing.install("claude-code", {"HIVED_URL": org.daemon.url, "HIVED_API_KEY": org.key})
    assert answer(laptop, PROMPT, HIVED_URL=url_of(silent)) == {}
    silent.setblocking(False)
    with pytest.raises(BlockingIOError):
        silent.accept()


def test_a_local_daemon_is_reached_over_its_own_tls(shared_settings, laptop, start_daemon, tmp_path):
    certificate = trustme.CA().issue_cert("localhost")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "tls.pem")
    daemon = start_daemon(tls_cert=pem, tls_key=pem, **shared_settings)
    installing.install("codex", {"HIVED_DATA_DIR": str(daemon.data_dir)})
    assert health.check("codex") == ("ok", f"They reach {daemon.url}. None has run yet.")


def test_a_hook_loads_only_the_standard_library(laptop, org):
    arguments = ["-X", "importtime", "-m", "hived", "hook", "claude-code"]
    lines = laptop.run(sys.executable, *arguments, input=json.dumps(PROMPT), **org.env).stderr.splitlines()
    after_start = lines[next(number for number, line in enumerate(lines) if line.endswith("| hived")) :]
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in after_start}
    assert "http" in loaded and loaded - sys.stdlib_module_names <= {"hived"}
    assert not loaded & {"asyncio", "dataclasses", "logging"}


@pytest.mark.parametrize(
    ("tool", "event", "has_failed"),
    [
        ("claude-code", {"error": "Interrupted", "is_interrupt": True}, False),
        ("codex", {"tool_response": "bash: pnpm: command not found\n"}, True),
        ("codex", {"tool_response": "src/a.ts(3,1): error TS2304: Cannot find name 'x'.\n"}, True),
        ("codex", {"tool_response": "fatal: not a git repository\n"}, True),
        ("codex", {"tool_response": "    raise ValueError(error)\n12 passed, 0 errors\n"}, False),
        ("cursor", {"tool_name": "Shell", "error_message": "Timed out", "failure_type": "timeout"}, True),
        ("cursor", {"tool_name": "Shell", "error_message": "Denied", "failure_type": "permission_denied"}, False),
        ("cursor", {"tool_name": "Shell", "tool_output": '{"exitCode":0,"stdout":"error: none"}'}, False),
        ("gemini", {"tool_response": {"llmContent": "Output: error: none"}}, False),
        ("gemini", {"tool_response": {"llmContent": "spawn failed", "error": {"message": "spawn failed"}}}, True),
    ],
)
def test_failed_commands_are_told_from_others(tool, event, has_failed):
    assert bool(TOOLS[tool].failure(event)) == has_failed
