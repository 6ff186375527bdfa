"""Reads a large run in a short-lived process of low priority, which this module also is.

In a thread, seconds of Python would hold the interpreter's lock against every recall. Only the daemon and its own
child read these pickles.
"""

import contextlib
import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence

from hived.domain.errors import HivedError, Unavailable
from hived.runs import reading

MAX_SECONDS = 120


def start() -> subprocess.Popen[bytes]:
    # No stderr, since a traceback could quote the run. Its own session, so that Ctrl-C lets it finish in the drain.
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)


def read(child: subprocess.Popen[bytes], messages: Sequence[bytes], for_model: bool) -> reading.Reading:
    """Blocks until the child has ended, so call it from a thread."""
    with child:
        assert child.stdin and child.stdout
        with contextlib.suppress(BrokenPipeError), child.stdin:
            pickle.dump((messages, for_model), child.stdin)
        answer = child.stdout.read()
    if child.returncode:
        raise Unavailable(
            f"The process that reads large runs ended with status {child.returncode}. Send a shorter run."
        )
    result: reading.Reading | HivedError = pickle.loads(answer)
    if isinstance(result, HivedError):
        raise result
    return result


def _serve() -> reading.Reading | HivedError:
    messages, for_model = pickle.load(sys.stdin.buffer)
    try:
        return reading.read(map(reading.decode, messages), for_model=for_model)
    except HivedError as error:
        return error


if __name__ == "__main__":
    os.nice(10)
    gc.disable()  # It ends soon, and nearly all that it makes lives until then.
    signal.alarm(MAX_SECONDS)
    pickle.dump(_serve(), sys.stdout.buffer)
