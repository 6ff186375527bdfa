"""Scores the default extractor on the model-written runs, and times a 20 MB run beside recalls.

python -m bench.extraction [--show] [--load]
"""

import argparse
import json
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

from hived.runs import reading
from hived_client import Client
from tests.daemons import DaemonProcess
from tests.runs import runs

RUN_BYTES = 20_000_000


def score(name: str, show: bool) -> None:
    scripts = runs.load(name)
    print(f"{name}: {len(scripts)} runs")
    for shape in runs.SHAPES:
        fixes = stored = missed = useless = misjudged = 0
        for script in scripts:
            findings = reading.read(script.messages(shape)).findings
            lost, idle, wrong = runs.score(script, findings)
            fixes, stored = fixes + len(script.labels("FIX")), stored + len(findings)
            missed, useless, misjudged = missed + len(lost), useless + len(idle), misjudged + len(wrong)
            if show and shape == runs.SHAPES[0]:
                print(f"  {script.name}", *(f"\n    MISSED {texts}" for texts in lost))
                for found in findings:
                    flag = "USELESS " if found in idle else "MISJUDGED " if found in wrong else ""
                    print(f"    {flag}{found.kind} {found.verification}: {found.content}")
        print(
            f"  {shape:12} useful {stored - useless}/{stored}, fixes caught {fixes - missed}/{fixes}, "
            f"verification wrong {misjudged}"
        )


def large_runs() -> dict[str, list[dict]]:
    scripts = runs.load()
    fix = scripts[0].messages()
    log = "\n".join(f"2026-03-01 10:00:00 INFO served /item/{line} in 3 ms" for line in range(370_000))
    every = [message for script in scripts for message in script.messages()[1:]]
    text = json.dumps(every)
    copies = (text.replace("-0", f"-{copy}") for copy in range(RUN_BYTES // (len(text) + 100)))
    source = "\n".join(f"{line:6}\tresult_{line} = compute(values[{line}], password=password)" for line in range(70))
    browsing = runs.build(f"A: Let me read the next file.\n$ cat src/module.py\n{source}")[1:]
    return {
        "4 KB outputs": fix[:2] + browsing * (RUN_BYTES // len(json.dumps(browsing))) + fix[2:],
        "one long log": fix[:2] + runs.build(f"$ journalctl -u shop\n{log}")[1:] + fix[2:],
        "many short messages": [message for copy in copies for message in json.loads(copy)],
    }


def recall_until(stop, address: str, key: str, results) -> None:
    """In a process of its own, so that building the request does not delay it."""
    times = []
    with Client(address, key) as hive:
        while not stop.wait(0.01):
            started = time.perf_counter()
            hive.recall(f"why does the shop answer 502, case {started}")
            times.append((time.perf_counter() - started) * 1_000)
    results.put(times[5:])


def beside_recalls(label: str, daemon: DaemonProcess, work) -> None:
    context = multiprocessing.get_context("spawn")
    stop, results = context.Event(), context.Queue()
    caller = context.Process(target=recall_until, args=(stop, daemon.grpc, daemon.operator.key, results))
    caller.start()
    time.sleep(1.5)
    started = time.perf_counter()
    work()
    elapsed = time.perf_counter() - started
    stop.set()
    times = sorted(results.get())
    caller.join()
    print(
        f"  {label:32} {elapsed:5.1f} s; recall p50 {statistics.median(times):.1f} ms, "
        f"p99 {times[len(times) * 99 // 100]:.1f}, worst {times[-1]:.1f}"
    )


def load() -> None:
    with tempfile.TemporaryDirectory() as folder:
        daemon = DaemonProcess(Path(folder) / "data")
        try:
            daemon.operator.client.ingest_session(runs.load()[0].messages())
            beside_recalls("nothing else", daemon, lambda: time.sleep(2))
            for name, messages in large_runs().items():
                body = json.dumps({"messages": messages})
                print(f"{name}: {len(body) / 1e6:.1f} MB, {len(messages):,} messages")
                hive, org = daemon.new_org().client, daemon.new_org()
                options = {"content": body, "headers": {"content-type": "application/json"}}
                beside_recalls("gRPC", daemon, lambda h=hive, m=messages: h.ingest_session(m))
                beside_recalls(
                    "REST",
                    daemon,
                    lambda o=org, k=options: o.http("POST", "/v1/sessions:ingest", **k).raise_for_status(),
                )
        finally:
            daemon.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print each run's memories")
    parser.add_argument("--load", action="store_true", help="time 20 MB runs in place of scoring")
    arguments = parser.parse_args()
    if arguments.load:
        load()
    else:
        for name in runs.SETS:
            score(name, arguments.show)
