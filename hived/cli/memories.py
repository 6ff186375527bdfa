"""Commands that write, read and change memories."""

from itertools import islice
from typing import Any

import click

from hived.cli.connection import connected
from hived.cli.options import create_time_option, filter_options, given, memory_options, text_or_input
from hived.cli.output import memory_details, memory_table, remark, remark_on_masking, show, table, when
from hived_client import Client
from hived_client.v1.memory_pb2 import ListResponse


def _verification(verified: bool) -> dict[str, str]:
    return {"verification": "verified" if verified else "assumed"}


@click.command()
@click.argument("content", required=False)
@memory_options
@click.option("--supersedes", metavar="ID", help="The memory that this one replaces.")
@create_time_option
@click.option("--request-id", help="Running the command again with the same id, within a day, stores nothing more.")
@connected
def remember(hive: Client, content: str | None, verified: bool | None, **fields: Any) -> None:
    """Store a memory, and print its id.

    CONTENT may come from standard input. The default kind is learning, and the default importance 5.
    """
    if verified is not None:
        fields["metadata"] = (fields["metadata"] or {}) | _verification(verified)
    reply = hive.remember(text_or_input(content), **fields)
    show(reply, reply.memory.id)
    remark_on_masking(reply.masked)
    if reply.duplicate:
        remark("That was stored already.")
    if reply.memory.state == "superseded":
        remark("The current memory under that key is later, so this one is in its history.")
    elif reply.memory.state == "pruned":
        remark("It has expired already, so it will not be recalled.")
    if reply.superseded_ids:
        remark(f"It replaces {', '.join(reply.superseded_ids)}.")
    if reply.similar:
        remark("Close to older memories. If this replaces one, say it again with --supersedes ID:")
        remark(table("id agent content", ((each.id, each.agent, each.content) for each in reply.similar)))


@click.command("list")
@filter_options
@click.option("--state", help="current (the default), superseded or pruned.")
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), default=50, show_default=True, help="The most to list.")
@click.option("--all", "everything", is_flag=True, help="List every match.")
@connected
def list_memories(hive: Client, limit: int, everything: bool, **filters: Any) -> None:
    """List memories, the last stored first."""
    found = hive.list(**filters) if everything else hive.list(page_size=limit + 1, **filters)
    memories = [*islice(found, None if everything else limit)]
    show(ListResponse(memories=memories), memory_table(memories))
    if not memories:
        remark("No memory matches.")
    elif next(found, None):
        remark(f"There are more than these {limit}: raise --limit, or give --all.")


@click.command()
@click.argument("id")
@connected
def get(hive: Client, id: str) -> None:
    """Show one memory."""
    memory = hive.get(id)
    show(memory, memory_details(memory))


@click.command()
@click.argument("id")
@connected
def history(hive: Client, id: str) -> None:
    """List a memory's versions, and the key that wrote each."""
    versions = [*hive.history(id)]
    rows = ((m.id, m.state, when(m.write_time), m.kind, m.importance, m.written_by, m.content) for m in versions)
    show(ListResponse(memories=versions), table("id state written kind imp key content", rows))


@click.command()
@click.argument("id")
@click.option("-c", "--content", help="The statement, or - to read it from standard input.")
@memory_options
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(["expiry", "user", "agent", "source-ref", "session", "key", "metadata"]),
    help="Remove this from the memory. Repeats.",
)
@connected
def update(hive: Client, id: str, verified: bool | None, clear: tuple[str, ...], **fields: Any) -> None:
    """Change a memory in place.

    Content that is replaced goes into its history. --metadata adds to its pairs, unless they are cleared too.
    """
    cleared = ["expire_time" if name == "expiry" else name.replace("-", "_") for name in clear]
    changes: Any = dict.fromkeys(cleared) | given(fields)
    if "content" in changes:
        changes["content"] = text_or_input(changes["content"])
    if added := (fields["metadata"] or {}) | ({} if verified is None else _verification(verified)):
        changes["metadata"] = added
        if "metadata" not in clear:
            held = hive.get(id)
            changes |= {"metadata": dict(held.metadata) | added, "expected_update_time": held.update_time}
    if not changes:
        raise click.UsageError("Give something to change, such as --content or --importance.")
    memory = hive.update(id, **changes)
    show(memory, memory_details(memory))
    remark_on_masking(memory.masked)
