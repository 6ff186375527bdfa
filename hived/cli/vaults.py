"""Commands for vaults: pointers to the reference text that `hived context` adds to a recall."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from hived.cli.connection import connected
from hived.cli.output import remark, show, table, when
from hived_client import Client
from hived_client.v1.vault_pb2 import ListVaultEventsResponse, Vault

_agents_option = click.option(
    "-a", "--agent", "agents", multiple=True, help="An agent that gets it. Repeats. With none, everyone does."
)


@click.group()
def vault() -> None:
    """Manage sources of reference text."""


def _audience(source: Vault) -> str:
    return ",".join(source.agents) or "(everyone)"


def _vault_table(sources: Iterable[Vault]) -> str:
    rows = ((v.id, v.kind, v.status, v.characters, _audience(v), v.shared_by, v.reference) for v in sources)
    return table("id kind status characters agents shared-by reference", rows)


def _remark_on_faults(source: Vault) -> None:
    for warning in source.warnings:
        remark(f"{source.label}: {warning}")
    if source.error:
        remark(f"The last fetch of {source.label} failed: {source.error}")


@vault.command()
@click.argument("source", nargs=-1, required=True, metavar="[KIND] REFERENCE")
@_agents_option
@click.option("--label", default="", help="Its heading in a context.")
@click.option("--base-url", default="", help="The address of a self-hosted GitHub, GitLab or S3 server.")
@click.option("--local", is_flag=True, help="Keep it out of the organisation's workspace.")
@connected
def add(hive: Client, source: tuple[str, ...], agents: tuple[str, ...], label: str, base_url: str, local: bool) -> None:
    """Add a source, and print its id. A URL or a directory needs no KIND.

    \b
    github  owner/repo/path[@branch], or a file's URL
    gitlab  group/project:path[@branch], or a file's URL
    https   a URL
    folder  a directory under a root that the operator allowed
    s3      bucket/key or bucket/prefix/, or its URL
    notion  a page's id or URL
    gdrive  a document's or a folder's id or URL
    """
    if len(source) > 2:
        raise click.UsageError("Give one reference. Put it in quotes if it has spaces.")
    kind, reference = ("", *source)[-2:]
    if kind == "folder" or (not kind and os.path.isdir(reference)):  # noqa: PTH112 (Path.is_dir raises for a long URL)
        reference = str(Path(reference).absolute())
    reply = hive.add_vault(kind, reference, agents=agents, label=label, base_url=base_url, local=local)
    show(reply, reply.vault.id)
    _remark_on_faults(reply.vault)


@vault.command("list")
@connected
def list_vaults(hive: Client) -> None:
    """List the sources, in the order added."""
    reply = hive.list_vaults()
    show(reply, _vault_table(reply.vaults))
    for source in reply.vaults:
        _remark_on_faults(source)


@vault.command()
@click.argument("id")
@connected
def preview(hive: Client, id: str) -> None:
    """Fetch a source again, and print its start."""
    reply = hive.preview_vault(id)
    show(reply, reply.text)
    _remark_on_faults(reply.vault)
    if reply.vault.error:
        sys.exit(1)


@vault.command()
@click.argument("id")
@_agents_option
@connected
def retarget(hive: Client, id: str, agents: tuple[str, ...]) -> None:
    """Change which agents get a source."""
    reply = hive.retarget_vault(id, agents)
    show(reply, _vault_table([reply.vault]))


@vault.command()
@click.argument("id")
@connected
def remove(hive: Client, id: str) -> None:
    """Remove a source and its cached text."""
    reply = hive.remove_vault(id)
    show(reply, f"Removed {reply.vault.label}.")


@vault.command()
@connected
def events(hive: Client) -> None:
    """List the changes to the sources, the latest first."""
    changes = [*hive.list_vault_events(page_size=1000)]
    rows = ((when(e.time), e.type, e.actor, _audience(e.vault), e.vault.reference) for e in changes)
    show(ListVaultEventsResponse(events=changes), table("time event key agents reference", rows))
