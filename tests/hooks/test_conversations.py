"""Whole conversations through each tool's installed hooks, against a real daemon."""

import gzip
import json
import os
from pathlib import Path

import pytest

from hived.hooks import health, installing
from tests.daemons import wait_until
from tests.hooks.stand_ins import STAND_INS, ClaudeCode

PROJECT = "github.com/acme/shop"
FAILURE = """collected 12 items
E   sqlite3.OperationalError: no such column: orders.coupon_code
FAILED tests/test_orders.py::test_checkout - sqlite3.OperationalError: no such column: orders.coupon_code
1 failed, 11 passed in 0.84s"""
REPORT = (
    "Fixed. The checkout test failed because the fixture schema in tests/schema.sql lacked the coupon_code column, "
    "so I added the column there. All 12 tests pass now."
)
RULE = "Always use pnpm in this repository, never npm."
each_tool = pytest.mark.parametrize("kind", STAND_INS.values(), ids=STAND_INS)


def connect(kind, org, **variables):
    installing.install(kind.name, {"HIVED_URL": org.daemon.url, "HIVED_API_KEY": org.key, **variables})


def fix_the_checkout(agent):
    agent.start()
    agent.prompt("The checkout test is failing. Please fix it.")
    agent.shell("pytest tests/test_orders.py", FAILURE, 1)
    agent.edit("tests/schema.sql", "  total INTEGER", "  total INTEGER, coupon_code TEXT")
    agent.shell("pytest tests/test_orders.py", "12 passed in 0.91s")
    agent.stop(REPORT)


def finish_learning(laptop):
    wait_until(lambda: not laptop.backlog())


@each_tool
def test_a_fix_reaches_a_new_conversation_in_another_clone(kind, org, laptop):
    connect(kind, org)
    later, stranger = (
        kind(laptop, laptop.clone("second", "https://me:secret@GitHub.com/acme/shop")),
        kind(laptop, laptop.clone("other", "git@github.com:acme/blog.git")),
    )
    later.start()
    fix_the_checkout(kind(laptop, laptop.clone("first", "git@github.com:acme/shop.git")))
    finish_learning(laptop)
    (fix,) = org.client.list(kinds=["resolution"])
    assert (fix.source_ref, fix.metadata["verification"]) == (PROJECT, "verified")
    assert str(laptop.home) not in fix.content

    later.shell("ls", "src tests")
    assert later.take() == ""
    for agent, is_told in ((later, True), (later, False), (stranger, False)):
        agent.shell("pytest", FAILURE, 1)
        assert ("tests/schema.sql" in agent.take()) == is_told
    assert health.check(kind.name)[0] == "ok"


@each_tool
def test_nothing_is_given_twice_until_the_context_is_compacted(kind, org, laptop):
    connect(kind, org)
    handoff, fact = "The invoice export is half done; the CSV header is next.", "Staging deploys need the VPN to be up."
    org.client.remember(RULE, kind="preference", source_ref=PROJECT)
    org.client.remember("Write commit subjects in the imperative.", kind="preference")
    org.client.remember("Always answer in French.", kind="preference", user="someone-else")
    org.client.remember(handoff, kind="handoff", source_ref=PROJECT)
    org.client.remember(fact, kind="context")
    agent = kind(laptop, laptop.clone("shop", f"https://{PROJECT}.git"))

    agent.start()
    opening = agent.take()
    assert all(part in opening for part in (RULE, "imperative", handoff)) and "French" not in opening
    agent.prompt("Deploy this to staging. Do I need the VPN? Should I use pnpm or npm in this repository?")
    recalled = agent.take()
    assert fact in recalled and RULE not in recalled
    agent.prompt("Do staging deploys need the VPN?")
    assert agent.take() == ""

    agent.compact()
    agent.prompt("Do staging deploys need the VPN?")
    again = agent.take()
    assert again.count(fact) == again.count(RULE) == 1
    finish_learning(laptop)


def test_a_users_preferences_stay_their_own(org, laptop):
    connect(ClaudeCode, org, HIVED_USER="ana")
    folder = laptop.clone("shop", f"https://{PROJECT}")
    agent = ClaudeCode(laptop, folder)
    agent.prompt(RULE)
    agent.stop("Understood.")
    finish_learning(laptop)
    agent.prompt("Should I use pnpm or npm in this repository?")
    assert agent.take() == ""  # It was said in this conversation.
    for user, is_told in (("ana", True), ("ben", False)):
        laptop.env["HIVED_USER"] = user
        (agent := ClaudeCode(laptop, folder)).start()
        assert ("pnpm" in agent.take()) == is_told


@pytest.mark.parametrize("binding", [{}, {"user": "ana"}])
def test_on_a_teams_daemon_preferences_are_personal_by_default(org, laptop, binding):
    connect(ClaudeCode, org, HIVED_API_KEY=org.client.create_key("contributor", **binding).api_key)
    folder = laptop.clone("shop", f"https://{PROJECT}")
    agent = ClaudeCode(laptop, folder)
    agent.prompt(RULE)
    agent.stop("Understood.")
    fix_the_checkout(agent)
    finish_learning(laptop)
    (agent := ClaudeCode(laptop, folder)).start()
    assert RULE in agent.take()
    colleagues = org.client.resume_handoff(PROJECT, user="ben", rules_budget=500).memories
    assert [memory.kind for memory in colleagues] == ([] if binding else ["resolution"])


def test_a_log_waits_for_a_daemon_that_is_down(shared_settings, laptop, start_daemon):
    installing.install("claude-code", {})
    folder = laptop.clone("shop")
    fix_the_checkout(ClaudeCode(laptop, folder))
    result, detail = health.check("claude-code")
    assert result == "warn" and "No daemon is running" in detail and "learned from: 1" in detail

    # The hooks find it, and its key, by themselves.
    daemon = start_daemon(data_dir=laptop.home / ".local/share/hived", **shared_settings)
    ClaudeCode(laptop, folder).start()
    finish_learning(laptop)
    assert [fix.source_ref for fix in daemon.operator.client.list(kinds=["resolution"])] == [str(folder)]


def test_an_interrupted_turn_is_learned_from_at_the_end_and_an_empty_conversation_is_not(org, laptop):
    connect(ClaudeCode, org)
    agent = ClaudeCode(laptop, laptop.home)
    agent.fire("SessionEnd", reason="other")
    assert not laptop.backlog()
    agent.prompt(RULE)
    agent.fire("SessionEnd", reason="other")
    finish_learning(laptop)
    assert [memory.session for memory in org.client.list(contains="pnpm")] == [agent.id]


REAL_LOG = os.environ.get("REAL_CLAUDE_CODE_LOG")


@pytest.mark.skipif(not REAL_LOG, reason="REAL_CLAUDE_CODE_LOG does not name a gzipped log that ends in a fix")
@each_tool
def test_a_real_logs_fix_reaches_another_clone(kind, org, laptop):
    connect(kind, org)
    later = kind(laptop, laptop.clone("second", f"https://{PROJECT}"))
    later.start()
    request = replay(Path(REAL_LOG), kind(laptop, laptop.clone("first", f"ssh://git@{PROJECT}.git")))
    finish_learning(laptop)
    later.prompt(request)
    fixes = [" ".join(fix.content.split())[-60:] for fix in org.client.list(kinds=["resolution"])]
    given = " ".join(later.take().replace("\n|", " ").split())
    print(given)
    assert any(fix in given for fix in fixes)


def replay(log, agent):
    """Acts out a Claude Code log in another tool, and returns the user's longest request."""
    calls, requests, report = {}, [], ""
    agent.start()
    for record in map(json.loads, gzip.decompress(log.read_bytes()).splitlines()):
        content = [] if record.get("isMeta") else record.get("message", {}).get("content", [])
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                calls[block["id"]] = block
            elif block["type"] == "tool_result":
                name, arguments = (calls[block["tool_use_id"]][part] for part in ("name", "input"))
                if name == "Bash":
                    agent.shell(arguments["command"], str(block["content"]), int(block.get("is_error", False)))
                for edit in {"Edit": [arguments], "MultiEdit": arguments.get("edits")}.get(name, ()):
                    path = os.path.relpath(arguments["file_path"], record["cwd"])
                    agent.edit(path, edit["old_string"], edit["new_string"])
            elif block["type"] == "text" and record["type"] == "assistant":
                report = block["text"]
            elif block["type"] == "text" and not block["text"].startswith(("<", "[")):
                if report:
                    agent.stop(report)
                requests.append(block["text"])
                agent.prompt(block["text"])
                report = ""
    agent.stop(report)
    return max(requests, key=len)


def test_a_past_log_keeps_preferences_personal_on_a_teams_daemon(org, laptop):
    line = {"type": "user", "sessionId": "s-1", "message": {"role": "user", "content": RULE}}
    (log := laptop.home / "s-1.jsonl").write_text(json.dumps(line) + "\n")
    laptop.hived("ingest", log, HIVED_GRPC=org.client.address, HIVED_API_KEY=org.key)
    assert org.client.recall(RULE).payload == ""
    connect(ClaudeCode, org)
    (agent := ClaudeCode(laptop, laptop.home)).start()
    assert RULE in agent.take()
