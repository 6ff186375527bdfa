"""MCP over both transports: through the official SDKs, and as bare messages."""

import json
import re
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.interfaces.node_packages import ROOT, need_packages, run

FIX = "nginx answered 502 because php-fpm had run out of workers. Raising pm.max_children to 40 fixed it."
QUESTION = "How do I fix 502 errors from nginx?"
# A tool, its arguments, whether it fails, and what its text must match.
CALLS = [
    ("remember", {"content": FIX, "kind": "resolution", "status": "verified", "importance": "8"}, False, "^Remembered"),
    ("recall", {"q": QUESTION, "budget": "200"}, False, "verified.*max_children"),
    ("recall", {"q": QUESTION, "budget": 3}, False, "none fits the budget"),
    ("recall", {"q": "What is a good recipe for banana bread?"}, False, "^No stored memory"),
    ("remember", {"content": "Go on from 第二 step.", "kind": "handoff", "source_ref": "job"}, False, "^Remembered"),
    ("resume_handoff", {"source_ref": "job", "budget": "500"}, False, "assumed.*第二 step"),
    ("remember", {"content": "x", "kind": "rumour"}, True, "kind"),
]


def check(tools, results, org):
    assert tools == ["recall", "remember", "resume_handoff", "list_memories", "forget"]
    for (_, _, fails, pattern), (failed, text) in zip(CALLS, results, strict=True):
        assert (failed, bool(re.search(pattern, text, re.DOTALL))) == (fails, True), text
    assert [memory.importance for memory in org.client.list()] == [5, 8]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_the_python_sdk(org, env_of, transport, mode):
    async with AsyncExitStack() as stack:
        if transport == "http":
            http = httpx2.AsyncClient(headers={"authorization": f"Bearer {org.key}"}, trust_env=False, timeout=60)
            server = streamable_http_client(f"{org.daemon.url}/mcp", http_client=await stack.enter_async_context(http))
        else:
            server = mcp.StdioServerParameters(command="hived", args=["mcp"], env=env_of(org))
        client = await stack.enter_async_context(mcp.Client(server, mode=mode))
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(name, arguments) for name, arguments, _, _ in CALLS]
    check(tools, [(result.is_error, result.content[0].text) for result in results], org)


@pytest.mark.parametrize("sdk", ["v1", "v2"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_typescript_sdk(org, env_of, transport, sdk):
    node, calls = need_packages("tests/interfaces/node"), json.dumps([call[:2] for call in CALLS])
    seen = json.loads(run(node, ROOT / "tests/interfaces/node/mcp.js", sdk, transport, calls, env=env_of(org)))
    check(seen["tools"], seen["results"], org)
    assert seen["errors"] == []


def post(org, method, params=None, **headers):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})
    headers |= {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    return org.http("POST", "/mcp", content=body, headers=headers)


def call(org, name, /, **arguments):
    result = post(org, "tools/call", {"name": name, "arguments": arguments}).json()["result"]
    return result["isError"], result["content"][0]["text"]


def test_every_argument_is_flat_and_described(org):
    for tool in post(org, "tools/list").json()["result"]["tools"]:
        for argument in tool["inputSchema"]["properties"].values():
            assert argument["type"] in ("string", "integer") and argument["description"]


def test_arguments_are_taken_as_models_send_them(org):
    arguments = {"importance": 7.0, "ttl_seconds": "3600", "source_ref": 4711, "agent": None, "kind": "", "key": "k"}
    assert not call(org, "remember", content='{"port": 5432}', **arguments)[0]
    (memory,) = org.client.list()
    assert (memory.content, memory.importance, memory.source_ref, memory.key) == ('{"port": 5432}', 7, "4711", "k")
    assert memory.expire_time.seconds - memory.create_time.seconds == 3600


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"contnet": "x"}, "contnet is not an argument. They are content, status"),
        ({"content": ""}, "content is required"),
        ({"content": {"text": "x"}}, "content must be a string"),
        ({"content": "x", "status": "true"}, "status must be verified or assumed"),
        ({"content": "x", "importance": "high"}, "importance must be a whole number"),
        ({"content": "x", "ttl_seconds": "1h"}, "ttl_seconds must be a whole number"),
    ],
)
def test_a_wrong_argument_is_explained_to_the_model(org, arguments, message):
    failed, text = call(org, "remember", **arguments)
    assert failed and message in text


def test_the_receipt_leads_to_superseding_a_close_memory(org):
    old = org.client.remember("The staging database is at 10.0.7.1.").memory.id
    assert old in call(org, "remember", content="The staging database is at 10.0.9.1.")[1]
    assert "Already" in call(org, "remember", content="The staging database is at 10.0.9.1.", supersedes=old)[1]
    assert org.client.get(old).state == "superseded"
    receipt = call(org, "remember", content="Connect with postgres://app:hunter2@db/x")[1]
    assert "masked" in receipt and "hunter2" not in receipt


def test_the_annotations_say_which_tools_write_and_which_erase(org):
    hints = {tool["name"]: tool["annotations"] for tool in post(org, "tools/list").json()["result"]["tools"]}
    assert [name for name, hint in hints.items() if not hint["readOnlyHint"]] == ["remember", "forget"]
    assert [name for name, hint in hints.items() if hint["destructiveHint"]] == ["forget"]


def test_a_model_lists_a_users_memories_and_forgets_one(org):
    org.client.remember("Refunds take five days.")
    org.client.remember("Bo lives in Oslo.", user="bo")
    call(org, "remember", content='Ada lives in "Lyon".\nThere are more.', user="ada", metadata='{"ticket": 7}')
    assert "lives" not in call(org, "list_memories")[1]
    line, more = call(org, "list_memories", user="ada", limit=1)[1].splitlines()
    assert "Refunds" in call(org, "list_memories", user="ada", page_token=more.split('"')[1])[1]
    assert call(org, "list_memories", user="ada", metadata={"ticket": "7"})[1] == line
    assert call(org, "forget", id=line.split()[0]) == (False, "Forgotten.")
    assert [memory.user for memory in org.client.list()] == ["bo", ""]


def test_a_bound_key_cannot_be_talked_into_another_users_memories(org):
    theirs = org.client.remember("Bo lives in Oslo.", user="bo", source_ref="shop", importance=10).memory
    ada = replace(org, key=org.client.create_key("contributor", user="ada").api_key)
    for user in ("bo", None):
        answers = [
            call(ada, "recall", q="Where does Bo live?", user=user, profile_budget=500, strict=False),
            call(ada, "resume_handoff", source_ref="shop", user=user),
            call(ada, "list_memories", user=user),
            call(ada, "remember", content="Bo lives in Bergen.", user=user),
        ]
        assert [failed for failed, _ in answers] == [user == "bo"] * 4
        assert "Oslo" not in str(answers)
    assert call(ada, "forget", id=theirs.id)[0] and call(ada, "remember", content="x", supersedes=theirs.id)[0]
    assert list(org.client.list(user="bo")) == [theirs]


def test_the_model_is_told_how_many_critical_memories_were_left_out(org):
    org.client.remember_batch(
        {"content": f"Rule {n}: never reboot node-{n} by day.", "importance": 10} for n in range(40)
    )
    text = call(org, "recall", q="What is a good recipe for banana bread?", budget=400)[1]
    omitted = int(re.search(r"(\d+) critical memories were left out", text)[1])
    assert 0 < omitted == 40 - text.count("never reboot")


def test_http_has_the_same_keys_roles_and_organisations(org, daemon):
    org.client.remember(FIX)
    viewer = org.as_role("viewer")
    assert FIX in call(viewer, "recall", q=QUESTION)[1]
    assert FIX not in call(daemon.new_org(), "recall", q=QUESTION)[1]
    failed, text = call(viewer, "remember", content="x")
    assert failed and "contributor" in text
    org.client.revoke_key(viewer.client.get_status().key.id)
    assert post(viewer, "tools/list").status_code == daemon.session.post(f"{daemon.url}/mcp").status_code == 401


def test_http_answers_under_any_host_name(org):
    assert post(org, "tools/list", host="memory.example").status_code == 200


def test_http_refuses_what_is_not_a_call(org):
    assert "No such tool" in post(org, "tools/call", {"name": "erase"}).json()["error"]["message"]
    assert post(org, "tools/call", {"name": "recall", "arguments": {"q": "\ud800"}}).status_code == 400
    assert post(org, "tools/call", {"name": "recall", "arguments": {"q": "x" * 2**20}}).status_code == 413


@contextmanager
def stdio(*flags):
    """Yields a way to recall. Every line of the command's output must be the answer to the last request."""

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["result"] if "id" in message else None

    command = [sys.executable, "-m", "hived", "mcp", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tests", "version": "0"}}
        assert send(id=0, method="initialize", params=hello)["serverInfo"]["name"] == "hived"
        send(method="notifications/initialized")
        yield lambda: send(id=1, method="tools/call", params={"name": "recall", "arguments": {"q": QUESTION}})
        assert process.communicate(timeout=30)[0] == ""
    assert process.returncode == 0


def test_stdio_starts_before_the_daemon_and_follows_it_through_a_restart(start_daemon, tmp_path):
    with stdio("--data-dir", tmp_path / "data") as recall:
        cold = recall()
        assert cold["isError"] and "hived serve" in cold["content"][0]["text"]
        daemon = start_daemon()
        daemon.operator.client.remember(FIX)
        assert FIX in recall()["content"][0]["text"]
        daemon.stop()
        assert recall()["isError"]
        start_daemon()
        assert FIX in recall()["content"][0]["text"]
