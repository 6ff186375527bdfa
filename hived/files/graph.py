"""The knowledge graph that MCP's reference memory server saves, as hived's records."""

from collections.abc import Iterator
from typing import Any


def is_from_graph(item: dict[str, Any]) -> bool:
    return "entityType" in item or "relationType" in item or item.keys() == {"entities", "relations"}


def from_graph(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A memory for each observation and each relation. An observation is about its entity, so it starts with that."""
    if "entities" in item:  # The whole graph, as the server's `read_graph` returns it.
        for part in (*_listed(item["entities"]), *_listed(item["relations"])):
            yield from from_graph(part) if isinstance(part, dict) and is_from_graph(part) else [{"entities": part}]
    elif "relationType" in item:
        words = (item.get("from"), str(item["relationType"]).replace("_", " "), item.get("to"))
        yield {"content": " ".join(map(str, words)), "metadata.entity": words[0]} if all(words) else item
    elif name := item.get("name"):
        entity = f"{name} ({kind})" if (kind := str(item["entityType"] or "").strip()) else name
        for observation in _listed(item.get("observations")) or [""]:
            yield {"content": f"{entity}: {observation}" if observation else entity, "metadata.entity": name}
    else:
        yield item  # To be refused with its line, as a record with no content.


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
