"""Commands for workspaces. An invite's code is alone on standard output, so that a script can capture it."""

import os
import socket
from datetime import timedelta
from typing import IO

import click

from hived.cli.connection import connected
from hived.cli.options import text_or_input, together
from hived.cli.output import counted, pairs, remark, show, table, when
from hived.files.times import parse_duration
from hived_client import Client
from hived_client.v1.workspace_pb2 import Workspace

_member_options = together(
    click.option(
        "--as",
        "member_name",
        default=socket.gethostname,
        help="The name that others see.  [default: the host's]",
    ),
    click.option("--share-existing", is_flag=True, help="Also share the vaults that are here already."),
)


@click.group()
def workspace() -> None:
    """Share the vault list with other daemons."""


def _details(reply: Workspace) -> str:
    return pairs(
        {
            "name": reply.name,
            "id": reply.id,
            "relay": reply.relay,
            "state": reply.state,
            "member": reply.member_id,
            "role": reply.role,
            "members": len(reply.members) or "",
            "events": reply.events or "",
            "digest": reply.digest,
            "unsent": reply.unsent,
            "rejected": ", ".join(f"{count} {reason}" for reason, count in sorted(reply.rejected.items())) or 0,
            "synced": when(reply.sync_time),
        }
    )


def _show(reply: Workspace, for_people: str) -> None:
    show(reply, for_people)
    if reply.state == "joining":
        remark("Waiting for the daemon of one of the workspace's admins. Joining goes on in the background.")
    if reply.state == "removed":
        remark("The organisation was removed from the workspace. It keeps the vaults that it had.")
    if reply.error:
        remark(f"The last exchange with the relay failed: {reply.error}")


def _show_entered(hive: Client, reply: Workspace) -> None:
    _show(reply, _details(reply))
    local = sum(not vault.shared_by and vault.kind != "folder" for vault in hive.list_vaults().vaults)
    if local and reply.role != "viewer":
        remark(f"{counted(local, 'vault stays', 'vaults stay')} local. To share one, add it again.")


@workspace.command()
@click.argument("name")
@click.option("--relay", required=True, metavar="URL", help="The relay's address.")
@click.option("--relay-key-file", type=click.File(), help="A copy of the relay's relay.key. Or set HIVED_RELAY_KEY.")
@_member_options
@connected
def create(
    hive: Client, name: str, relay: str, relay_key_file: IO[str] | None, member_name: str, share_existing: bool
) -> None:
    """Start a workspace, as its owner."""
    if not (key := relay_key_file.read(1024) if relay_key_file else os.environ.get("HIVED_RELAY_KEY")):
        raise click.UsageError("Give --relay-key-file, or set HIVED_RELAY_KEY. The key is in the relay's relay.key.")
    _show_entered(hive, hive.create_workspace(name, relay, key, member_name=member_name, share_existing=share_existing))


@workspace.command()
@click.option("-r", "--role", required=True, help="viewer, contributor, admin or owner.")
@click.option("--ttl", type=parse_duration, metavar="DURATION", help="How long it works.  [default: 7d]")
@connected
def invite(hive: Client, role: str, ttl: timedelta | None) -> None:
    """Make an invite, and print its code."""
    reply = hive.invite_member(role, ttl=ttl)
    show(reply, reply.code)
    remark(f"It lets one {role} join, until {when(reply.invite.expire_time)}. Pass it on privately.")


@workspace.command()
@click.argument("code", required=False)
@_member_options
@connected
def join(hive: Client, code: str | None, member_name: str, share_existing: bool) -> None:
    """Join with an invite's code.

    Without CODE it is read from standard input, where the machine's other users cannot see it.
    """
    reply = hive.join_workspace(text_or_input(code), member_name=member_name, share_existing=share_existing)
    _show_entered(hive, reply)


@workspace.command()
@connected
def members(hive: Client) -> None:
    """List the members and the open invites."""
    reply = hive.get_workspace()
    rows = [
        (each.id, each.role, when(each.join_time), each.name + (" (this one)" if each.id == reply.member_id else ""))
        for each in reply.members
    ]
    rows += [(each.id, each.role, "", f"(invited until {when(each.expire_time)})") for each in reply.invites]
    _show(reply, table("id role joined name", rows))


@workspace.command()
@click.argument("member")
@connected
def remove(hive: Client, member: str) -> None:
    """Remove a member, by id or name, or cancel an invite.

    Removing a member changes the workspace's key, and cancels every open invite.
    """
    before = hive.get_workspace()
    reply = hive.remove_member(member)
    if reply.key_version == before.key_version:
        _show(reply, "Cancelled the invite.")
    else:
        cancelled = f" Cancelled {counted(len(before.invites), 'open invite', 'open invites')}." * bool(before.invites)
        _show(reply, f"Removed {member}, and changed the key.{cancelled}")


@workspace.command()
@connected
def status(hive: Client) -> None:
    """Describe the workspace, as this daemon last saw it."""
    reply = hive.get_workspace()
    _show(reply, _details(reply))


@workspace.command()
@connected
def sync(hive: Client) -> None:
    """Exchange changes with the relay now."""
    reply = hive.sync_workspace()
    _show(reply, _details(reply))


@workspace.command()
@connected
def leave(hive: Client) -> None:
    """Erase this member's keys, and keep the vaults as local ones."""
    reply = hive.leave_workspace()
    show(reply, f"Left. An admin should now run `hived workspace remove {reply.member_id}`.")
