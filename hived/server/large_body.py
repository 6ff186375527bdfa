"""Reads a large body in a short-lived process, which this module also is.

A thread would not do: parsing holds the interpreter's lock, and recalls would wait for it. The daemon is left with
protobuf bytes that are known to be cheap to parse.
"""

import contextlib
import importlib
import resource
import subprocess
import sys

from google.protobuf.message import DecodeError, Message

from hived.domain.errors import InvalidArgument, Unavailable
from hived.server import json_request

LARGE_BYTES = 1 << 20
# An empty message is 2 bytes on the wire and 200 when parsed, so a body's size says little about its cost.
MAX_PARSED_BYTES = 384 << 20

_REFUSED = 65


def is_large(body: bytes) -> bool:
    """Whether reading it could take more than about 10 ms. The number of values matters more than their size."""
    return len(body) > LARGE_BYTES or body.count(b",") + body.count(b"{") + body.count(b"[") > 10_000


def read(request_type: type[Message], body: bytes) -> Message:
    """From JSON. Blocks, so call it from a thread."""
    return request_type.FromString(_in_child("json", request_type, body))


def rehearse(request_type: type[Message], body: bytes) -> None:
    """Refuses a protobuf body that cannot be parsed within the limit on memory. Blocks, so call it from a thread."""
    _in_child("protobuf", request_type, body)


def _in_child(encoding: str, request_type: type[Message], body: bytes) -> bytes:
    command = [sys.executable, "-P", "-m", __name__, encoding, request_type.__module__, request_type.__name__]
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
    return output


def _serve(encoding: str, module: str, name: str) -> bytes:
    request_type: type[Message] = getattr(importlib.import_module(module), name)
    body = sys.stdin.buffer.read()
    if encoding == "json":
        return json_request.from_body(request_type, body).SerializeToString()
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_PARSED_BYTES, MAX_PARSED_BYTES))
    try:
        request_type.FromString(body)
    except (DecodeError, MemoryError):
        raise InvalidArgument(
            f"The request holds too many values, or is not a valid {name}. Send it in smaller parts, as UTF-8."
        ) from None
    return b""


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_serve(*sys.argv[1:]))
    except InvalidArgument as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(_REFUSED)
