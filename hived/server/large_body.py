"""Turns a large JSON body into a request in a short-lived process, which this module also is.

A thread would not do: parsing holds the interpreter's lock, and recalls would wait for it. The daemon is left
with protobuf bytes to parse, as for a gRPC call.
"""

import contextlib
import importlib
import subprocess
import sys

from google.protobuf.message import Message

from hived.errors import InvalidArgument, Unavailable
from hived.server import json_request

_REFUSED = 65


def is_large(body: bytes) -> bool:
    """Whether reading it could take more than about 10 ms. The number of values matters more than their size."""
    return len(body) > 1 << 20 or body.count(b",") + body.count(b"{") + body.count(b"[") > 10_000


def read(request_type: type[Message], body: bytes) -> Message:
    """Blocks, so call it from a thread."""
    command = [sys.executable, "-P", "-m", __name__, request_type.__module__, request_type.__name__]
    pipe = subprocess.PIPE
    # No stderr, since a traceback could quote the body. Its own session, so that Ctrl-C lets it finish in the drain.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True) as child:
        assert child.stdin and child.stdout
        with contextlib.suppress(BrokenPipeError), child.stdin:
            child.stdin.write(body)
        output = child.stdout.read()
    if child.returncode == _REFUSED:
        raise InvalidArgument(output.decode())
    if child.returncode:
        raise Unavailable(f"The process that reads large bodies ended with status {child.returncode}. Send less.")
    return request_type.FromString(output)


if __name__ == "__main__":
    try:
        request_type = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
        sys.stdout.buffer.write(json_request.from_body(request_type, sys.stdin.buffer.read()).SerializeToString())
    except InvalidArgument as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(_REFUSED)
