"""Reads proto3 JSON, or a query string, as a request. Safe from any thread.

It takes what `json_format` takes, and a test compares the two on every message. `json_format` itself is not used: its
errors quote the value, which may be a secret, and do not say what the field wants; it silently keeps one of `sourceRef`
and `source_ref`; and it takes four to five times the CPU time (6.5 ms against 1.3 for a batch of 500 memories).
"""

import difflib
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from typing import Any
from urllib.parse import parse_qs

import orjson
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.struct_pb2 import Struct

from hived.domain.errors import InvalidArgument
from hived_client.v1.memory_pb2 import ForgetManyRequest

# Protobuf parses 100 levels, and a level of a free-form object takes three.
MAX_NESTING = 30
# This many take some seconds to read. The largest body, filled with small numbers, would hold twenty times as many.
MAX_VALUES = 1_000_000

# The well-known types that JSON writes as strings, and what to tell someone who got one wrong.
TEXT_TYPES = {
    "google.protobuf.Timestamp": 'an RFC 3339 time with its zone, such as "2026-03-01T09:30:00Z"',
    "google.protobuf.Duration": 'seconds with an s after them, such as "3600s"',
    "google.protobuf.FieldMask": 'camelCase field names with commas between, such as "content,expireTime"',
}

Reader = Callable[[Any], Any]


class _BadValue(Exception):
    """A bad value. Each reader that it passes through adds its step to the path."""

    def __init__(self, problem: str, path: str = "") -> None:
        self.problem, self.path = problem, path

    def under(self, step: str) -> "_BadValue":
        return _BadValue(self.problem, step + self.path)


def from_body(request_type: type[Message], body: bytes) -> Message:
    try:
        members = orjson.loads(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except orjson.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InvalidArgument(f"The body is not JSON in UTF-8: {error.msg} ({where}).") from None
    if len(body) > MAX_VALUES and any(count > MAX_VALUES for count in accumulate(_values_by_level(members))):
        raise InvalidArgument(f"The body holds over {MAX_VALUES:,} JSON values. Send it in smaller parts.")
    return from_members(request_type, members)


def from_query(request_type: type[Message], query: bytes) -> Message:
    try:
        parameters = parse_qs(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InvalidArgument("The query string is not percent-encoded UTF-8.") from None
    fields = _fields(request_type.DESCRIPTOR)
    members: dict[str, Any] = {}
    for name, values in parameters.items():
        outer, bracket, label = name.partition("[")
        field = fields[outer][0] if outer in fields else None
        is_pair = field is not None and _is_map(field) and label.endswith("]")
        if field and _is_map(field) and not is_pair:
            raise InvalidArgument(f"{outer} goes in a query string as {outer}[NAME]=VALUE.")
        if field is None or (not is_pair and (bracket or field.is_repeated)):
            members[name] = values
        elif len(values) > 1:
            raise InvalidArgument(f"{name[:64]} is in the query string more than once. Give it one value.")
        elif is_pair:
            members.setdefault(outer, {})[label[:-1]] = values[0]
        elif field.type == FieldDescriptor.TYPE_BOOL:
            members[name] = {"true": True, "false": False}.get(values[0], values[0])
        else:
            members[name] = values[0]
    return from_members(request_type, members)


def from_members(request_type: type[Message], members: Any) -> Message:
    if request_type is ForgetManyRequest and type(members) is dict:
        # Protobuf would take these for absent filters, and so more would be forgotten than was meant.
        for name, empty in (("kinds", []), ("metadata", {}), ("user", None)):
            if name in members and members[name] == empty:
                raise InvalidArgument(f"{name}: is empty. Give it a value, or leave it out.")
    try:
        return request_type(**_read_object(request_type.DESCRIPTOR, members))
    except _BadValue as bad:
        raise InvalidArgument(f"{bad.path.lstrip('.') or 'The body'} {bad.problem}.") from None


@cache
def _fields(descriptor: Descriptor) -> dict[str, tuple[FieldDescriptor, Reader]]:
    return {
        name: (field, _field_reader(field)) for field in descriptor.fields for name in (field.json_name, field.name)
    }


def _read_object(descriptor: Any, members: Any) -> dict[str, Any]:
    fields, values = _fields(descriptor), {}
    for name, value in _expect(dict, "a JSON object", members).items():
        if name not in fields:
            raise _BadValue(
                f"is not a field of {descriptor.name}. {_suggestion(descriptor, name[:64])}", f".{name[:64]}"
            )
        field, read = fields[name]
        if field.name in values:
            raise _BadValue(f"is given twice, as {field.json_name} and as {field.name}", f".{name}")
        try:
            values[field.name] = None if value is None else read(value)
        except _BadValue as bad:
            raise bad.under(f".{name}") from None
    return values


def _suggestion(descriptor: Descriptor, unknown: str) -> str:
    names = [field.json_name for field in descriptor.fields]
    if close := difflib.get_close_matches(unknown, names, n=1, cutoff=0.75):
        return f"The nearest is {close[0]}"
    return f"Its fields are {', '.join(names)}" if names else "It has none"


def _is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def _field_reader(field: FieldDescriptor) -> Reader:
    if field.message_type and _is_map(field):
        value = _value_reader(field.message_type.fields_by_name["value"])
        return lambda pairs: _read_map(value, pairs)
    item = _value_reader(field)
    return (lambda items: _read_list(item, items)) if field.is_repeated else item


def _read_map(read: Reader, pairs: Any) -> dict[str, Any]:
    _expect(dict, "a JSON object", pairs)
    try:
        return {key: read(value) for key, value in pairs.items()}
    except _BadValue as bad:
        raise bad.under(" values") from None


def _read_list(read: Reader, items: Any) -> list[Any]:
    values = []
    for index, item in enumerate(_expect(list, "a JSON array", items)):
        try:
            values.append(read(item))
        except _BadValue as bad:
            raise bad.under(f"[{index}]") from None
    return values


def _value_reader(field: FieldDescriptor) -> Reader:
    descriptor = field.message_type
    if descriptor is None:
        return _SCALARS[field.type]
    if descriptor.full_name in TEXT_TYPES:
        return lambda text: _read_text_type(descriptor, text)
    if descriptor.full_name == "google.protobuf.Struct":
        return _read_struct
    return lambda members: _read_object(descriptor, members)


def _read_text_type(descriptor: Descriptor, text: Any) -> Message:
    wanted = TEXT_TYPES[descriptor.full_name]
    message = GetMessageClass(descriptor)()
    try:
        message.FromJsonString(_expect(str, wanted, text))  # type: ignore[attr-defined]
    except (ValueError, OverflowError):
        raise _BadValue(f"must be {wanted}") from None
    return message


def _read_struct(members: Any) -> Struct:
    if sum(1 for _ in _values_by_level(_expect(dict, "a JSON object", members))) > MAX_NESTING:
        raise _BadValue(f"is nested more than {MAX_NESTING} levels deep")
    struct = Struct()
    struct.update(members)
    return struct


def _values_by_level(root: Any) -> Iterator[int]:
    """How many values lie at each depth, from the top."""
    level = [root] if type(root) in (dict, list) else []
    while level:
        yield sum(map(len, level))
        children = (child for parent in level for child in (parent.values() if type(parent) is dict else parent))
        level = [child for child in children if type(child) in (dict, list)]


def _read_number(value: Any, wanted: str) -> float:
    """proto3 JSON lets any number come as a string."""
    try:
        return float(value if type(value) in (int, float) else _expect(str, wanted, value))
    except ValueError:
        raise _BadValue(f"must be {wanted}") from None


def _read_int32(value: Any) -> int:
    number = _read_number(value, "a whole number")
    if not number.is_integer():
        raise _BadValue("must be a whole number")
    if not -(2**31) <= number < 2**31:
        raise _BadValue("is out of range")
    return int(number)


def _expect(kind: type, wanted: str, value: Any) -> Any:
    if type(value) is not kind:
        raise _BadValue(f"must be {wanted}")
    return value


_SCALARS: dict[int, Reader] = {
    FieldDescriptor.TYPE_STRING: lambda value: _expect(str, "a string", value),
    FieldDescriptor.TYPE_BOOL: lambda value: _expect(bool, "true or false", value),
    FieldDescriptor.TYPE_INT32: _read_int32,
    FieldDescriptor.TYPE_FLOAT: lambda value: _read_number(value, "a number"),
}
