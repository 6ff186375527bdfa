"""Logs that wait to be learned from. A hook adds one and ends, and a process that it leaves behind sends them.

A log stays in the backlog until the daemon has taken or refused it, so a daemon that is down loses nothing.
"""

import json
import os
import sys
import time
import zlib
from pathlib import Path

from hived.hooks import state
from hived.hooks.rest import Variables


def folder_for(variables: Variables) -> Path:
    """Each daemon, key and user has its own backlog, so that no log goes to another organisation."""
    return state.path("backlog", f"{zlib.crc32(json.dumps(variables, sort_keys=True).encode()):08x}")


def add(variables: Variables, log: str, run: dict[str, str], last_words: str) -> None:
    """`run` holds fields of the ingest, and `last_words` what the log must come to hold."""
    job = {"log": str(Path(log).expanduser().absolute()), "run": run, "ending": last_words.strip()[-40:]}
    state.save(folder_for(variables) / f"{time.time_ns()}-{os.getpid()}.json", job)


def waiting(variables: Variables) -> list[Path]:
    """The oldest first."""
    return sorted(folder_for(variables).glob("[0-9]*.json"))


def send_in_background(tool: str, variables: Variables) -> None:
    if waiting(variables):
        # A tool waits until its pipes close, and may kill the hook's process group.
        streams = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 1, 2)]
        # Without -P, the project's own files could be imported.
        command = [sys.executable, "-P", "-m", "hived.hooks.learning", tool]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setpgroup=0)
