"""A process that calls one system, and the handle that steers it. Orders and replies are lines of JSON.

Every system is called this way, so the peers can have their own interpreter and each can use several processes.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.load import drive
from bench.systems import CALLERS


class Caller:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process
        self.pid = process.pid

    def ask(self, order: str, **arguments: Any) -> Any:
        print(json.dumps([order, arguments]), file=self._process.stdin, flush=True)
        assert self._process.stdout
        reply = self._process.stdout.readline()
        if not reply:
            raise SystemExit(f"A caller failed during {order!r}; its error is above.")
        return json.loads(reply)


@contextmanager
def start_caller(python: Path, system: str, model_dir: Path, model_threads: int | None) -> Iterator[Caller]:
    """Yield a caller that has loaded its libraries and its model, but is not connected yet."""
    command, root = [str(python), "-m", "bench.caller"], Path(__file__).parent.parent
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as process:
        caller = Caller(process)
        caller.ask("start", system=system, model_dir=str(model_dir), model_threads=model_threads)
        yield caller


class _Orders:
    def start(self, system: str, model_dir: str, model_threads: int | None) -> None:
        self._system = CALLERS[system](model_dir, model_threads)

    def connect(self, address: str, api_key: str) -> None:
        self._system.connect(address, api_key)

    def add(self, batches: list[list[str]], callers: int) -> None:
        drive(self._system.add, batches, callers=callers, seconds=float("inf"))

    def finish_import(self) -> None:
        self._system.finish_import()

    def recall(self, questions: list[str], callers: int, seconds: float) -> dict[str, Any]:
        sizes: list[int] = []
        run = drive(lambda q: sizes.append(len(self._system.recall(q))), questions, callers=callers, seconds=seconds)
        return {"run": asdict(run), "payload_chars": sizes}


if __name__ == "__main__":
    # Whatever a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    orders = _Orders()
    for line in sys.stdin:
        order, arguments = json.loads(line)
        print(json.dumps(getattr(orders, order)(**arguments)), file=replies, flush=True)
