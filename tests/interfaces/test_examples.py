"""The programs in examples/, and the TypeScript client's own tests."""

import re
import signal
import subprocess
import sys

import pytest

from tests.interfaces.node_packages import ROOT, need_packages, run

LESSON = "To renew TLS certificates on the web servers, run certbot renew and then reload nginx."


@pytest.mark.parametrize("script", ["resumable_agent.py", "langgraph_agent.py"])
def test_a_killed_agent_resumes_and_repeats_no_step(org, env_of, script):
    org.client.remember(LESSON, kind="command")
    org.client.remember("Step 6 is done: the TLS certificates are renewed.", kind="context", source_ref="last-year")
    command, env = [sys.executable, ROOT / "examples" / script, "certs"], env_of(org) | {"LANGSMITH_TRACING": "false"}

    killed = subprocess.run([*command, "--kill-after", "3"], env=env, capture_output=True, text=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    resumed = run(*command, env=env)

    assert LESSON in killed.stdout
    events = [
        re.findall(r"^(?:renewing web-0)?(\d|cleared|finished)", output, re.MULTILINE)
        for output in (killed.stdout, resumed)
    ]
    assert events == [["1", "2", "cleared", "3"], ["4", "5", "cleared", "6", "finished"]]
    assert len(list(org.client.list(source_ref="certs", kinds=["context"]))) == 6


def test_a_grpc_client_needs_only_the_protos(org, env_of):
    output = run(need_packages("examples/node-grpc"), ROOT / "examples/node-grpc/client.js", env=env_of(org))
    (memory,) = org.client.list()
    assert output.startswith(f"stored {memory.id}\nrecalled {memory.id}\n")
    assert memory.content in output


def test_the_typescript_client_copes_with_a_failing_daemon():
    folder = "clients/typescript"
    assert "# fail 0" in run(need_packages(folder), "--test-reporter=tap", ROOT / folder / "test/client.test.js")
