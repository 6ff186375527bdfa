"""`python -m hived.hooks.learning TOOL`: sends the backlog to the daemon. Hooks start it, and do not wait for it."""

import fcntl
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path
from typing import Any

from hived.domain.errors import HivedError, InvalidArgument, PermissionDenied
from hived.files.transcript import read_transcript
from hived.hooks import backlog, outcomes, state
from hived.hooks.rest import Rest, variables_of

KEPT_DAYS = 30

_TIMEOUT_S = 180
_FLUSH_WAIT_S = 2


def send_backlog(tool: str) -> None:
    variables = variables_of(tool)
    with state.prepare(backlog.folder_for(variables) / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _erase_old_files()
        jobs = {file: state.load(file) for file in backlog.waiting(variables)}
        daemon = Rest(variables, _TIMEOUT_S)
        # One ingest of a log does all that its earlier jobs asked for.
        for log, latest in {job.get("log"): job for job in jobs.values()}.items():
            try:
                if log:
                    _ingest(daemon, latest)
                    outcomes.succeeded(tool)
            except FileNotFoundError:
                pass  # A conversation in which nothing was said has no log.
            except (InvalidArgument, PermissionDenied, OSError) as refusal:
                outcomes.failed(tool, f"Nothing was learned from {log}: {refusal}")
            except HivedError as failure:
                outcomes.failed(tool, str(failure))
                continue
            for file, job in jobs.items():
                if job.get("log") == log:
                    file.unlink()


def _ingest(daemon: Rest, job: dict[str, Any]) -> None:
    log = Path(job["log"])
    _wait_for_ending(log, job["ending"])
    with log.open("rb") as file:
        run, _ = read_transcript(file, "utf-8")
    daemon.ingest({"messages": run["messages"], **job["run"]})


def _wait_for_ending(log: Path, ending: str) -> None:
    """A tool may run its hook before it has logged the agent's closing report, which says the most."""
    as_logged = json.dumps(ending, ensure_ascii=False)[1:-1].encode(errors="replace")
    deadline = time.monotonic() + _FLUSH_WAIT_S
    while time.monotonic() < deadline:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - (1 << 20)))
            if as_logged in file.read():
                return
        time.sleep(0.05)


def _erase_old_files() -> None:
    oldest = time.time() - KEPT_DAYS * 86_400
    for folder in state.path("conversations").glob("*"):
        if max(each.stat().st_mtime for each in (folder, *folder.glob("[!.]*"))) < oldest:
            shutil.rmtree(folder, ignore_errors=True)
    for job in state.path("backlog").glob("*/[0-9]*.json"):
        if int(job.name.partition("-")[0]) / 1e9 < oldest:
            job.unlink(missing_ok=True)


if __name__ == "__main__":
    # The terminal may close as soon as the tool has ended.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.nice(5)
    try:
        send_backlog(sys.argv[1])
    except Exception as error:  # noqa: BLE001 (nobody reads this process's output)
        outcomes.failed(sys.argv[1], outcomes.describe(error))
