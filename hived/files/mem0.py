"""What mem0's `get_all` returns, as hived's records."""

from typing import Any

_RENAMED = {
    "id": "id",
    "memory": "content",
    "agent_id": "agent",
    "user_id": "user",
    "run_id": "session",
    "session_id": "session",
    "created_at": "create_time",
    "updated_at": "write_time",
    "expiration_date": "expiration_date",
    "metadata": "metadata",
}
# mem0 derives these from the other fields.
_DERIVED = ("hash", "score", "structured_attributes")


def is_from_mem0(item: dict[str, Any]) -> bool:
    return "memory" in item and not item.keys().isdisjoint(("hash", "user_id", "categories"))


def from_mem0(item: dict[str, Any]) -> dict[str, Any]:
    return {
        _RENAMED.get(name, f"metadata.{name}"): value
        for name, value in item.items()
        if name not in _DERIVED and value not in (None, [])
    }
