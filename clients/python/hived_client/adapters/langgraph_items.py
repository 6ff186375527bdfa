"""How a LangGraph item is kept as a memory, and LangGraph's rules for filters and namespaces. Pure."""

import hashlib
import json
import operator
from collections.abc import Iterable, Mapping
from datetime import UTC
from typing import Any

from langgraph.store.base import MatchCondition, PutOp, SearchItem, get_text_at_path

from hived_client.v1.memory_pb2 import Memory

Namespace = tuple[str, ...]

# The pair that items have if a query may rank them.
INDEXED = {"indexed": "yes"}

# What is left for a value of a memory's 8 KB of metadata.
_VALUE_IN_METADATA_BYTES = 6000
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def key_of(namespace: Namespace, key: str) -> str:
    """A digest, since LangGraph's keys have no limit on their length and may end in spaces."""
    return f"langgraph-{_digest([namespace, key])}"


def under(prefix: Namespace) -> dict[str, str]:
    """The pair that every item in that namespace, or below it, has."""
    return {f"langgraph.{len(prefix)}": _digest(prefix)}


def to_memory(put: PutOp, default_fields: list[str] | None) -> dict[str, Any]:
    """The content, which a query searches, is the indexed fields' text if the value fits beside it. Else it is JSON."""
    value = dict(put.value or {})
    content = json.dumps(value, ensure_ascii=False)
    # A label holds no dot. As a list, ["token", "a1"] would be taken for a credential and masked.
    metadata = {"namespace": json.dumps(".".join(put.namespace)), "item": json.dumps(put.key)}
    for depth in range(len(put.namespace) + 1):
        metadata |= under(put.namespace[:depth])
    fields = default_fields if put.index is None else put.index or []
    text = content if fields is None else "\n".join(text for path in fields for text in get_text_at_path(value, path))
    if text.strip():
        metadata |= INDEXED
        if text != content and len(content.encode()) <= _VALUE_IN_METADATA_BYTES:
            metadata["value"], content = content, text
    if put.ttl is not None:
        metadata["ttl_minutes"] = str(put.ttl)
    return {"content": content, "metadata": metadata, "ttl": None if put.ttl is None else put.ttl * 60}


def to_item(memory: Memory) -> SearchItem:
    text = memory.metadata.get("value", memory.content)
    try:
        value = json.loads(text)
    except ValueError:
        value = {"masked": text}  # Masking a credential took a quote with it. One such item must not fail a search.
    created, updated = (time.ToDatetime(UTC) for time in (memory.create_time, memory.update_time))
    score = memory.score if memory.HasField("score") else None
    return SearchItem(namespace_of(memory), json.loads(memory.metadata["item"]), value, created, updated, score)


def oldest_first(memories: Iterable[Memory]) -> list[Memory]:
    """Each namespace's items together, as InMemoryStore gives them. Writing an item again does not move it."""
    namespaces: dict[Namespace, list[Memory]] = {}
    for memory in sorted(memories, key=lambda each: each.create_time.ToNanoseconds()):
        namespaces.setdefault(namespace_of(memory), []).append(memory)
    return [memory for group in namespaces.values() for memory in group]


def namespace_of(memory: Memory) -> Namespace:
    return tuple(json.loads(memory.metadata["namespace"]).split("."))


def passes(value: Any, wanted: Any) -> bool:
    """Whether a value meets a filter. An object in a filter needs only its own fields to match."""
    if isinstance(wanted, Mapping):
        if any(name.startswith("$") for name in wanted):
            return all(_compare(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, Mapping) and all(passes(value.get(name), each) for name, each in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(passes, value, wanted))
    return bool(value == wanted)


def matches(namespace: Namespace, condition: MatchCondition) -> bool:
    length = len(condition.path)
    part = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return len(namespace) >= length and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True)
    )


def _compare(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        # Such as dates in ISO form. An item without the field does not match.
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
