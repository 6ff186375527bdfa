"""Commands for keys and organisations. A new secret is alone on standard output, so that a script can capture it."""

from collections.abc import Iterable
from typing import Any

import click

from hived.cli.connection import connected
from hived.cli.output import key_limits, remark, show, table, when
from hived.files.times import parse_duration
from hived_client import Client
from hived_client.v1.admin_pb2 import Org


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command("create")
@click.option("-r", "--role", required=True, help="viewer, contributor, admin or owner.")
@click.option("--name", default="", help="What it is for.")
@click.option("-u", "--user", help="It writes only as this end user, and reads no other's memories.")
@click.option("-a", "--agent", help="It writes, changes and forgets only under this agent.")
@click.option("-s", "--source-ref", help="It writes, changes and forgets only under this project.")
@click.option("--max-importance", type=int, help="The highest importance that it may write.")
@click.option("--ttl", type=parse_duration, metavar="DURATION", help="How long it works, such as 15m or 30d.")
@connected
def create_key(hive: Client, role: str, name: str, **limits: Any) -> None:
    """Make a key, and print its secret."""
    reply = hive.create_key(role, name, **limits)
    show(reply, reply.api_key)
    remark(f"Made the {reply.key.role} key {reply.key.id}. Its secret is not shown again.")


@keys.command("list")
@connected
def list_keys(hive: Client) -> None:
    """List the organisation's keys."""
    reply = hive.list_keys()
    rows = (
        (
            key.id,
            key.role + ("+operator" if key.operator else ""),
            when(key.create_time),
            when(key.revoke_time),
            when(key.expire_time),
            key_limits(key),
            key.name,
        )
        for key in reply.keys
    )
    show(reply, table("id role created revoked expires limits name", rows))


@keys.command()
@click.argument("id")
@connected
def revoke(hive: Client, id: str) -> None:
    """End a key at once."""
    key = hive.revoke_key(id)
    show(key, f"Revoked the {key.role} key {key.id}.")


@click.group()
def orgs() -> None:
    """Make, list and delete organisations, and set their allowances."""


def _org_table(listed: Iterable[Org]) -> str:
    rows = (
        (
            o.name,
            when(o.create_time),
            o.writes_this_month,
            o.monthly_allowance if o.HasField("monthly_allowance") else "",
        )
        for o in listed
    )
    return table("name created writes allowance", rows)


@orgs.command("create")
@click.argument("name")
@click.option("--allowance", type=int, help="Memories that it may write in a month.")
@connected
def create_org(hive: Client, name: str, allowance: int | None) -> None:
    """Make an organisation, and print its owner's key."""
    reply = hive.create_org(name, allowance)
    show(reply, reply.api_key)
    remark(f"Made the organisation {reply.org.name}. Its owner's key is not shown again.")


@orgs.command("key")
@click.argument("name")
@connected
def create_owner_key(hive: Client, name: str) -> None:
    """Make another owner's key for an organisation, and print it."""
    reply = hive.create_owner_key(name)
    show(reply, reply.api_key)
    remark(f"Made the owner key {reply.key.id}. Its secret is not shown again.")


@orgs.command("list")
@connected
def list_orgs(hive: Client) -> None:
    """List every organisation, with this month's writes."""
    reply = hive.list_orgs()
    show(reply, _org_table(reply.orgs))


@orgs.command("allowance")
@click.argument("name")
@click.argument("writes", metavar="WRITES|none")
@connected
def set_allowance(hive: Client, name: str, writes: str) -> None:
    """Set or remove an organisation's monthly write allowance."""
    if writes != "none" and not writes.isdecimal():
        raise click.UsageError(f"Expected a number of writes, or `none`; got {writes!r}.")
    org = hive.set_allowance(name, None if writes == "none" else int(writes))
    show(org, _org_table([org]))


@orgs.command("delete")
@click.argument("name")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@connected
def delete_org(hive: Client, name: str, yes: bool) -> None:
    """Delete an organisation with its keys and memories."""
    if not yes:
        click.confirm(f"Delete {name} and all that it holds, for good? (--yes skips this)", abort=True, err=True)
    org = hive.delete_org(name)
    show(org, f"Deleted the organisation {org.name}.")
