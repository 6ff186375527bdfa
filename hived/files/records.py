"""A file's records as memories, and back. This checks how values are written; what they may be is for the daemon."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import lru_cache
from time import time
from typing import Any

from hived.domain.errors import InvalidArgument
from hived.files.text import Notes
from hived.files.times import TimeReader, parse_duration
from hived_client.v1.memory_pb2 import Memory

# What a reply says about a memory, and that is no part of it.
_TRANSIENT = ("score", "masked", "maybe", "follows")
FIELDS = tuple(name for name in Memory.DESCRIPTOR.fields_by_name if name not in _TRANSIENT)

_SYNONYMS = {
    "content": ("memory", "text", "statement"),
    "user": ("user_id",),
    "agent": ("agent_id",),
    "session": ("session_id", "run_id"),
    "create_time": ("created", "created_at", "date", "timestamp"),
    "write_time": ("written", "updated", "updated_at"),
    "expire_time": ("expires", "expires_at", "expiry"),
}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


_NAMES = {
    _letters(spelling): name
    for name in (*FIELDS, *_TRANSIENT, "ttl", "expiration_date", "verification")
    for spelling in (name, *_SYNONYMS.get(name, ()))
}


@lru_cache(maxsize=1024)
def field_named(name: str) -> str | None:
    """The field that a column or key stands for, however it is cased or spaced."""
    return _NAMES.get(_letters(name))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def to_record(memory: Memory) -> dict[str, Any]:
    """The fields that are set, as JSON values."""
    record = {field.name: value for field, value in memory.ListFields()}
    for name, value in record.items():
        if name == "metadata":
            record[name] = dict(sorted(value.items()))
        elif name.endswith("_time"):
            record[name] = value.ToJsonString()
    return record


class RecordReader:
    def __init__(self, times: TimeReader, defaults: Mapping[str, Any], extra: str | None) -> None:
        """`extra` is for unknown fields: ignore, metadata, or None to refuse the misspelt and remark on the rest."""
        self.notes: Notes = {}
        self._times, self._defaults, self._extra = times, defaults, extra
        self._ignored: set[str] = set()

    def read(self, place: str, record: Mapping[str, Any]) -> Memory:
        memory = Memory(**self._defaults)
        seen: dict[str, str] = {}
        for name, value in record.items():
            field = field_named(name)
            if value is None or value == "" or field in _TRANSIENT:
                continue
            try:
                if field is None:
                    self._set_extra(memory, name, value)
                elif (
                    earlier := seen.setdefault("expire_time" if field in ("ttl", "expiration_date") else field, name)
                ) != name:
                    raise ValueError(f"gives the same field as {earlier!r}. Remove or rename one of them.")
                else:
                    self._set(memory, field, value)
            except UnicodeError:
                raise InvalidArgument(f"{place}: {name}: holds half of a surrogate pair, which is not text.") from None
            except ValueError as error:
                raise InvalidArgument(f"{place}: {name}: {error}") from None
        if not memory.history_id:
            _tidy(memory)
        if memory.HasField("expire_time") and memory.expire_time.seconds < time() and memory.state != "pruned":
            self.notes["Some of these memories have expired already, and will not be listed or recalled."] = None
        if not memory.content:
            others = (
                f" It has only {', '.join(map(repr, record))}." if "content" not in map(field_named, record) else ""
            )
            raise InvalidArgument(f"{place}: content: is missing or empty, and every memory needs it.{others}")
        return memory

    def _set(self, memory: Memory, field: str, value: Any) -> None:
        if field == "metadata":
            memory.metadata.update({name: as_text(each) for name, each in _pairs(value).items() if each is not None})
        elif isinstance(value, list | dict | bool):
            raise ValueError(f"expected one text or number, and found {as_text(value)[:20]}.")
        elif field == "importance":
            memory.importance = _whole_number(as_text(value))
        elif field == "ttl":
            memory.expire_time.FromDatetime(datetime.now(UTC))
            memory.expire_time.seconds += round(parse_duration(as_text(value)).total_seconds())
        elif field == "expiration_date":
            # As in mem0, and on a carton of milk, the day itself is still good.
            whole_day = timedelta(days=":" not in as_text(value))
            memory.expire_time.FromDatetime(self._times.read(as_text(value)) + whole_day)
        elif field.endswith("_time"):
            getattr(memory, field).FromDatetime(self._times.read(as_text(value)))
        elif field == "verification":
            memory.metadata[field] = as_text(value).strip().lower()
        elif field in ("kind", "state"):
            setattr(memory, field, as_text(value).strip().lower())
        else:
            setattr(memory, field, as_text(value))

    def _set_extra(self, memory: Memory, name: str, value: Any) -> None:
        if name.lower().startswith("metadata."):
            memory.metadata[name.partition(".")[2]] = as_text(value)
        elif self._extra == "metadata":
            memory.metadata[name] = as_text(value)
        elif self._extra is None and name not in self._ignored:
            if close := get_close_matches(_letters(name), _NAMES, 1, 0.75):
                meant = f"Did you mean {_NAMES[close[0]]!r}?"
                raise ValueError(f"no such field. {meant} Rename it, or give --extra ignore or --extra metadata.")
            self._ignored.add(name)
            self.notes[f"Ignored {name!r}, which is not a field of a memory. --extra metadata keeps it."] = None


def _tidy(memory: Memory) -> None:
    """For a record that is not from an export, which is taken exactly."""
    for name in ("user", "agent", "source_ref", "session", "key"):
        setattr(memory, name, getattr(memory, name).strip())
    # Row numbers repeat from file to file, and a memory whose id is there already would be skipped.
    if memory.id and not _UUID.fullmatch(memory.id):
        memory.metadata["source_id"], memory.id = memory.id, ""


def _pairs(value: Any) -> dict[str, Any]:
    try:
        pairs = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, dict):
        raise ValueError('expected a JSON object, such as {"verification": "verified"}.')
    return pairs


def _whole_number(text: str) -> int:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = float("nan")
    if not number.is_integer() or abs(number) > 1000:
        raise ValueError(f"expected a whole number from 1 to 10, and found {text[:20]!r}.")
    return int(number)
