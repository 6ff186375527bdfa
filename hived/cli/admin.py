"""Commands about an organisation's numbers and settings, and about the store."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import click

from hived.cli.connection import connected
from hived.cli.options import given
from hived.cli.output import counted, key_limits, pairs, remark, show, size, table, when
from hived_client import Client
from hived_client.v1.admin_pb2 import ListAuditEventsResponse


@click.command()
@connected
def status(hive: Client) -> None:
    """Show the daemon, and whose key is in use."""
    reply = hive.get_status()
    daemon = {"address": hive.address, "version": reply.version, "model": reply.model}
    role = reply.key.role + (", operator" if reply.key.operator else "")
    caller = {"organisation": reply.org, "key": reply.key.id, "role": role}
    caller |= {"limits": key_limits(reply.key), "expires": when(reply.key.expire_time)}
    show(reply, pairs(daemon | {"device": f"{reply.device} ({reply.graph})"} | caller))


@click.command()
@connected
def stats(hive: Client) -> None:
    """Count what the organisation holds."""
    reply = hive.get_stats()
    org = reply.org
    allowance = f" of {org.monthly_allowance:,}, until {when(org.reset_time)}"
    values = {
        "organisation": org.name,
        "memories": f"{reply.memories:,}",
        "superseded": f"{reply.superseded:,}",
        "pruned": f"{reply.pruned:,}",
        "kinds": _largest(reply.kinds),
        "agents": _largest(reply.agents),
        "users": f"{reply.user_count:,}" if reply.user_count else "",
        "writes this month": f"{org.writes_this_month:,}{allowance if org.HasField('monthly_allowance') else ''}",
        "cached questions": f"{reply.cached_embeddings:,}",
    }
    show(reply, pairs(values))


def _largest(counts: Mapping[str, int], shown: int = 10) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    more = f", and {len(ranked) - shown:,} more" if len(ranked) > shown else ""
    return ", ".join(f"{name or '(none)'} {count:,}" for name, count in ranked[:shown]) + more


@click.command()
@click.option("--min-importance", type=int, help="Memories below this importance are pruned.")
@click.option("--low-days", type=int, help="Days that a memory of importance 1-3 may go unused. 0 means for ever.")
@click.option("--medium-days", type=int, help="The same for importance 4-6.")
@click.option("--high-days", type=int, help="The same for importance 7-9.")
@click.option("--archive-days", type=int, help="Days after which a pruned memory is erased. 0 means never.")
@connected
def settings(hive: Client, **changes: Any) -> None:
    """Show or change what the organisation prunes."""
    reply = hive.update_settings(**changes) if given(changes) else hive.get_settings()
    show(reply, pairs({field.name.replace("_", "-"): value for field, value in reply.ListFields()}))


@click.command()
@click.option("--action", help="Only this one, such as forget, update, import, prune or create_key.")
@click.option("--key", "key_id", metavar="ID", help="Only what this key did.")
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), default=50, show_default=True, help="The most to list.")
@connected
def audit(hive: Client, limit: int, **filters: Any) -> None:
    """List who changed or removed memories, keys and settings."""
    found = hive.list_audit_events(page_size=limit + 1, **filters)
    events = [*islice(found, limit)]
    rows = ((when(e.time), e.action, e.count, e.key_id or "(hived)", e.key_name, e.target, e.detail) for e in events)
    show(ListAuditEventsResponse(events=events), table("time action count key name target detail", rows))
    if next(found, None):
        remark(f"There are more than these {limit}: raise --limit.")


@click.group()
def cache() -> None:
    """Manage the embedding cache."""


@cache.command()
@connected
def clear(hive: Client) -> None:
    """Empty the organisation's part of the embedding cache."""
    reply = hive.clear_cache()
    show(reply, f"Cleared {counted(reply.cleared, 'entry', 'entries')}.")


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@connected
def backup(hive: Client, path: Path) -> None:
    """Copy the store to a new file, while it serves.

    The daemon writes the file, so PATH is on its machine. Needs the operator's key.
    """
    reply = hive.backup(path.absolute())
    show(reply, f"Wrote {reply.path} ({size(reply.size_bytes)}).")


@click.command()
@connected
def compact(hive: Client) -> None:
    """Rewrite the store, erasing forgotten text from the disk.

    Needs the operator's key.
    """
    reply = hive.compact()
    show(reply, f"Compacted the store from {size(reply.bytes_before)} to {size(reply.bytes_after)}.")
