"""Calls a function in a short-lived process, within limits on time and memory. This module is also that process.

A thread would not do for parsing what callers send: it holds the interpreter's lock against every recall, and it can be
neither stopped nor given a limit. Only the daemon and its own child read these pickles.
"""

import contextlib
import gc
import os
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple, cast

from hived.domain.errors import HivedError, Unavailable

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class ChildFailed(Unavailable):
    """The process ran out of time or memory, crashed, or raised something other than a `HivedError`."""


async def run(
    function: Callable[[*Arguments], Result],
    *arguments: *Arguments,
    seconds: float,
    memory_bytes: int | None = None,
    niceness: int = 0,
) -> Result:
    """Returns `function(*arguments)`, or raises the `HivedError` that it raised. Cancelling this kills the process.

    The function must be defined at the top of a module, which the process imports: keep that module's imports light.
    `memory_bytes` covers the whole heap, with the interpreter and the arguments.
    """
    # The child needs neither, and they would double the time that it takes to start.
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    # The event loop's own way to start a process forks, which is unsafe beside gRPC.
    process = subprocess.Popen(  # noqa: ASYNC220
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A traceback could quote the input.
        env={name: value for name, value in os.environ.items() if not name.upper().startswith("HIVED_")},
        start_new_session=True,  # So that it outlives Ctrl-C, and can finish while the daemon drains.
    )
    # A thread of its own, since a long wait in a shared pool would hold up the store's readers.
    waiter = ThreadPoolExecutor(1, "child")
    try:
        exchange = waiter.submit(_exchange, process, (seconds, memory_bytes, niceness), (function, arguments))
        outcome = await asyncio.shield(asyncio.wrap_future(exchange))
    finally:
        process.kill()
        waiter.shutdown(wait=False)
    if isinstance(outcome, HivedError):
        raise outcome
    return cast(Result, outcome)


def _exchange(process: subprocess.Popen[bytes], limits: object, call: object) -> object:
    with process:
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError), process.stdin:
            pickle.dump(limits, process.stdin)
            pickle.dump(call, process.stdin)
        answer = process.stdout.read()
    if process.returncode:
        cause = "ran out of time" if process.returncode == -signal.SIGALRM else "ran out of memory, or failed"
        return ChildFailed(f"The process that reads large input {cause}. Send less at once.")
    return pickle.loads(answer)


def _serve() -> None:
    seconds, memory_bytes, niceness = pickle.load(sys.stdin.buffer)
    # The process times itself, so it ends even if the daemon is killed.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    os.nice(niceness)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if memory_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    else:
        gc.disable()  # It ends soon, and nearly all that it makes lives until then.
    # What a library prints must not mix with the answer.
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            outcome = function(*arguments)
        except HivedError as error:
            outcome = error
        pickle.dump(outcome, answer)


if __name__ == "__main__":
    _serve()
