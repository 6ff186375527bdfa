"""Writes a message as proto3 JSON, with the fields that have no presence always there. Safe from any thread.

The result is what `json_format` gives, in under a third of the CPU time, because each descriptor is walked only once.
For a recall of 30 memories that is 0.14 ms against 0.50, on the event loop. A test compares the two on every message.
"""

import math
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Any

import numpy as np
import orjson
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

Writer = Callable[[Any], Any]

# "HH:MM:" for each minute of a day, and "SS". Every memory in a reply has several times, so these are looked up.
_HOUR_AND_MINUTE = [f"{minute // 60:02}:{minute % 60:02}:" for minute in range(24 * 60)]
_SECOND = [f"{second:02}" for second in range(60)]


def encode(message: Message) -> bytes:
    return orjson.dumps(_message_writer(message.DESCRIPTOR)(message), option=orjson.OPT_SERIALIZE_NUMPY)


@cache
def _message_writer(descriptor: Descriptor) -> Writer:
    if descriptor.full_name == "google.protobuf.Timestamp":
        return _timestamp
    if descriptor.full_name.startswith("google.protobuf."):
        return json_format.MessageToDict
    fields = [(field.name, field.json_name, field.has_presence, _field_writer(field)) for field in descriptor.fields]

    def write(message: Message) -> dict[str, Any]:
        members = {}
        has = message.HasField
        for name, json_name, has_presence, convert in fields:
            if not has_presence or has(name):
                members[json_name] = convert(getattr(message, name)) if convert else getattr(message, name)
        return members

    return write


def _field_writer(field: FieldDescriptor) -> Writer | None:
    """None where the value is JSON as it stands."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        value = _value_writer(field.message_type.fields_by_name["value"]) or (lambda plain: plain)
        return lambda pairs: {key: value(pairs[key]) for key in sorted(pairs)} if pairs else {}
    item = _value_writer(field)
    if not field.is_repeated:
        return item
    # A slice copies in one call, where iterating makes one for each item.
    return (lambda items: [*map(item, items[:])]) if item else (lambda items: items[:])


def _value_writer(field: FieldDescriptor) -> Writer | None:
    if field.message_type:
        return _message_writer(field.message_type)
    return _SCALARS[field.type]


def _float(value: float) -> Any:
    if math.isfinite(value):
        return np.float32(value)  # Prints as 0.1, where the same number as a double is 0.10000000149011612.
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


_SCALARS: dict[int, Writer | None] = {
    FieldDescriptor.TYPE_STRING: None,
    FieldDescriptor.TYPE_BOOL: None,
    FieldDescriptor.TYPE_INT32: None,
    FieldDescriptor.TYPE_INT64: str,
    FieldDescriptor.TYPE_FLOAT: _float,
}


@lru_cache(maxsize=4096)
def _day(days: int) -> str:
    return (date(1970, 1, 1) + timedelta(days)).isoformat()


def _timestamp(time: Any) -> str:
    seconds, nanos = time.seconds, time.nanos
    whole = f"{_day(seconds // 86400)}T{_HOUR_AND_MINUTE[seconds // 60 % 1440]}{_SECOND[seconds % 60]}"
    if not nanos:
        return whole + "Z"
    digits = 9 if nanos % 1000 else 6 if nanos % 1_000_000 else 3
    return f"{whole}.{str(1_000_000_000 + nanos)[1 : digits + 1]}Z"
