"""What a child process does with a large body. It imports little, so that the process starts quickly."""

import importlib

from google.protobuf.message import DecodeError, Message

from hived.server import json_request


def json_to_wire(module: str, name: str, body: bytes) -> bytes:
    return json_request.from_body(_request_type(module, name), body).SerializeToString()


def parses(module: str, name: str, body: bytes) -> bool:
    """Whether protobuf bytes parse within the process's limit on memory."""
    try:
        _request_type(module, name).FromString(body)
    except (DecodeError, MemoryError):
        return False
    return True


def _request_type(module: str, name: str) -> type[Message]:
    request_type: type[Message] = getattr(importlib.import_module(module), name)
    return request_type
