"""The daemon's RPCs, read from the protos' descriptors, and how Python values become their requests."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from google.protobuf.descriptor import Descriptor, MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from hived_client.errors import InvalidArgument
from hived_client.v1 import admin_pb2, memory_pb2, session_pb2, vault_pb2, workspace_pb2

MAX_REQUEST_BYTES = 40 << 20

Request = Message | Mapping[str, Any]

_PROTO_FILES = (admin_pb2, memory_pb2, session_pb2, vault_pb2, workspace_pb2)


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    path: str
    request_type: type[Message]
    reply_type: type[Message]
    takes_request_id: bool
    idempotent: bool

    def build(self, request: Request) -> Message:
        """The request as a message, from one or from a mapping of its fields. None stands for an absent field."""
        if isinstance(request, self.request_type):
            return request
        if isinstance(request, Message):
            raise TypeError(f"{self.name} takes a {self.request_type.__name__}, not a {type(request).__name__}.")
        return _build(self.request_type, request, "")

    def encode(self, message: Message) -> bytes:
        """The bytes that every attempt sends. A write gets a request_id, so that the daemon does it only once."""
        body = message.SerializeToString()
        if self.takes_request_id and not message.request_id:  # type: ignore[attr-defined]
            # Protobuf parses two serialised messages as their merge, so the id is added without changing the caller's.
            body += self.build({"request_id": os.urandom(16).hex()}).SerializeToString()
        if len(body) > MAX_REQUEST_BYTES:
            raise InvalidArgument(f"The request is {len(body):,} bytes; the limit is {MAX_REQUEST_BYTES:,}. Send less.")
        return body


def _build(kind: type[Message], fields: Mapping[str, Any], path: str) -> Message:
    descriptor: Descriptor = kind.DESCRIPTOR  # type: ignore[assignment]
    values = {name: _value(descriptor, name, value, path) for name, value in fields.items() if value is not None}
    try:
        return kind(**values)
    except (TypeError, ValueError, AttributeError):
        # protobuf's message does not say which field it refused.
        for name, value in values.items():
            try:
                kind(**{name: value})
            except UnicodeError:
                raise InvalidArgument(f"{path}{name}: is not valid Unicode text.") from None
            except (TypeError, ValueError, AttributeError) as error:
                raise InvalidArgument(f"{path}{name}: cannot take this {type(value).__name__} ({error}).") from None
        raise


def _value(descriptor: Descriptor, name: str, value: Any, path: str) -> Any:
    field = descriptor.fields_by_name.get(name)
    if field is None:
        raise InvalidArgument(f"{path}{name}: no such field. The fields are {', '.join(descriptor.fields_by_name)}.")
    inner = field.message_type
    if inner is None:
        # protobuf would make a list of the string's letters.
        return [value] if field.is_repeated and isinstance(value, str) else value
    if isinstance(value, datetime) and value.tzinfo is None:
        raise InvalidArgument(f"{path}{name}: the datetime has no time zone. Give it one, as in datetime.now(UTC).")
    if inner.name == "Duration" and isinstance(value, int | float):
        try:
            return timedelta(seconds=value)
        except (OverflowError, ValueError):
            raise InvalidArgument(f"{path}{name}: {value} seconds is out of range.") from None
    if field.is_repeated and inner.file.package == "hived.v1" and not inner.GetOptions().map_entry:
        kind = GetMessageClass(inner)
        return [
            _build(kind, item, f"{path}{name}[{index}].") if isinstance(item, Mapping) else item
            for index, item in enumerate(value)
        ]
    return value


def _describe(method: MethodDescriptor) -> Method:
    return Method(
        name=method.name,
        path=f"/{method.containing_service.full_name}/{method.name}",
        request_type=GetMessageClass(method.input_type),
        reply_type=GetMessageClass(method.output_type),
        takes_request_id="request_id" in method.input_type.fields_by_name,
        idempotent=bool(method.GetOptions().idempotency_level),
    )


METHODS = {
    method.name: _describe(method)
    for file in _PROTO_FILES
    for service in file.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    if not method.server_streaming
}
