"""Scores the default extractor on real logs that it was not developed on, or times a 20 MB run beside recalls.

python -m bench.quality.extraction FOLDER
python -m bench.quality.extraction --load

extraction_labels.jsonl has a line for each log: its repository on GitHub, its blob on the branch
entire/checkpoints/v1 (`git cat-file -p BLOB` gives the file), the numbers of the messages that ask for a real fix, and
a verdict on each memory. The labels are model-labelled. Once a rule is changed for one of these logs, the set measures
nothing, and a new one is needed.
"""

import argparse
import hashlib
import json
import multiprocessing
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from hived.files.transcript import read_transcript
from hived.runs import reading
from hived_client import Client
from tests.daemons import DaemonProcess
from tests.runs import runs

RUN_BYTES = 20_000_000
LABELS = Path(__file__).with_name("extraction_labels.jsonl")


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def memory_id(content: str, verification: str) -> str:
    return hashlib.sha1(f"{verification} {content}".encode()).hexdigest()[:12]


def score(folder: Path) -> None:
    logs = {blob_id(path.read_bytes()): path for path in folder.iterdir() if path.is_file()}
    verdicts, fixes, caught = Counter(), 0, 0
    for label in map(json.loads, LABELS.read_text().splitlines()):
        if label["blob"] not in logs:
            raise SystemExit(f"{folder} lacks blob {label['blob']} of {label['repository']}.")
        with logs[label["blob"]].open("rb") as file:
            findings = reading.read(read_transcript(file, "utf-8")[0]["messages"]).findings
        cited = set()
        for found in findings:
            name = memory_id(found.content, found.verification)
            verdict = label["memories"].get(name, "unlabelled")
            verdicts.update(filter(None, (verdict, found.verification)))
            cited.update(found.messages if (found.kind, verdict) == ("resolution", "useful") else ())
            print(f"{verdict:10} {name} {found.kind} {found.verification}: {found.content}")
        fixes, caught = fixes + len(label["fixes"]), caught + len(cited.intersection(label["fixes"]))
    print(f"{dict(verdicts)}; fixes caught {caught} of {fixes}")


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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", help="holds the labelled logs, under any names")
    parser.add_argument("--load", action="store_true", help="time 20 MB runs in place of scoring")
    arguments = parser.parse_args()
    if arguments.load:
        load()
    elif arguments.folder:
        score(arguments.folder)
    else:
        parser.error("give a folder of logs, or --load")
