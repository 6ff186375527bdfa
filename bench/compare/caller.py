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

from bench import CHECKOUT
from bench.compare.systems import CALLERS
from bench.harness.load import drive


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
def start_caller(python: Path, system: str, checkout: Path | None = None, **options: Any) -> Iterator[Caller]:
    """Yield a caller that has loaded its libraries and its model, but is not connected yet.

    Given another release's checkout, it uses that one's client.
    """
    command, root = [str(python), "-m", "bench.compare.caller"], CHECKOUT
    env = os.environ | ({"PYTHONPATH": str(checkout / "clients/python")} if checkout else {})
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=root, env=env) as process:
        caller = Caller(process)
        caller.ask("start", system=system, **options)
        yield caller


class _Orders:
    def start(self, system: str, **options: Any) -> None:
        self._system = CALLERS[system](**options)

    def call(self, action: str, items: list[Any], threads: int, seconds: float) -> dict[str, Any]:
        sizes, act = [], getattr(self._system, action)
        run = drive(lambda item: sizes.append(len(act(item) or "")), items, callers=threads, seconds=seconds)
        return {"run": asdict(run), "payload_chars": sizes}

    def __getattr__(self, order: str) -> Any:
        return getattr(self._system, order)


if __name__ == "__main__":
    # Whatever a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    orders = _Orders()
    for line in sys.stdin:
        order, arguments = json.loads(line)
        print(json.dumps(getattr(orders, order)(**arguments)), file=replies, flush=True)
