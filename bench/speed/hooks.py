"""The time that a hook adds to a coding agent: `python -m bench.speed.hooks`. Uses a temporary home folder."""

import json
import os
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.harness.daemon import free_addresses, serving
from hived.hooks.installing import program
from hived.locations import OWNER_KEY_FILE
from hived_client import Client

MEMORIES = 2000
RUNS = 30


def fact(number: int) -> str:
    return f"Job {number} fails with error E{number * 7} unless the cache on runner-{number % 50} is cleared first."


def events(home: Path, number: int) -> dict[str, dict[str, Any]]:
    """One conversation's. Each prompt is new, so its vector is not cached."""
    other = number + 500
    error = f"Exit code 1\n{'compiling module ... ok' * 80}\nError: job {other} failed with E{other * 7}"
    common = {"session_id": f"s{number}", "cwd": str(home), "transcript_path": str(home / "log.jsonl")}
    particular = {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": f"Job {number} fails with error E{number * 7}. Find out why, and fix it."},
        "PostToolUseFailure": {"tool_name": "Bash", "tool_input": {"command": "make ci"}, "error": error},
        "Stop": {},
    }
    return {name: common | {"hook_event_name": name} | fields for name, fields in particular.items()}


def timed(event: dict[str, Any], environment: dict[str, str]) -> tuple[float, bytes]:
    command, start = [*program(), "hook", "claude-code"], time.perf_counter()
    done = subprocess.run(command, input=json.dumps(event).encode(), env=environment, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - start), done.stdout


def measure(home: Path) -> dict[str, list[float]]:
    (home / "log.jsonl").write_text('{"role": "user", "content": "Hello"}\n')
    environment = {"HOME": str(home), "PATH": os.defpath, "HIVED_DATA_DIR": str(home / "data")}
    grpc, http = free_addresses(2)
    serve = [sys.executable, "-m", "hived", "serve", "--data-dir", str(home / "data"), "--grpc", grpc, "--http", http]
    times: dict[str, list[float]] = {}
    answered = 0
    with serving(serve, f"http://{http}/readyz", home / "daemon.log"):
        with Client(grpc, (home / "data" / OWNER_KEY_FILE).read_text(), tls=False) as hive:
            for first in range(0, MEMORIES, 1000):
                hive.remember_batch({"content": fact(n), "source_ref": str(home)} for n in range(first, first + 1000))
        for number in range(100, 100 + RUNS):
            for name, event in events(home, number).items():
                elapsed_ms, reply = timed(event, environment)
                answered += b"Job" in reply
                times.setdefault(name, []).append(elapsed_ms)
            while any(home.glob(".local/state/hived/private/backlog/*/*.json")):
                time.sleep(0.1)
    # A hook that fails is quick, so its time would flatter.
    for failure in home.glob(".local/state/hived/private/outcomes/*.failure"):
        raise SystemExit(f"A hook gave up: {failure.read_text()}")
    print(f"{answered} of {3 * RUNS} starts, prompts and failed commands were given memories.\n")
    prompt = events(home, 0)["UserPromptSubmit"]
    times["A prompt, daemon down"] = [timed(prompt, environment)[0] for _ in range(RUNS)]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung = environment | {"HIVED_URL": f"http://127.0.0.1:{silent.getsockname()[1]}", "HIVED_API_KEY": "none"}
        times["A prompt, daemon hung"] = [timed(prompt, hung)[0] for _ in range(5)]
    return times


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        results = measure(Path(folder).resolve())
        print("| Event | Median | Slowest |\n|---|---|---|")
        for name, values in results.items():
            print(f"| {name} | {statistics.median(values):.0f} ms | {max(values):.0f} ms |")
